"""Attention that lets a prefix in."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.models.mpnet.modeling_mpnet import MPNetEncoder

from adept.adapters import Prefix
from adept.progress import pulse

_NAME = "adept_prefix"


class Arrangement(Protocol):
    """How a batch's texts lie in its tensors."""

    @property
    def longest(self) -> int: ...

    def attend(
        self, depth: int, query: Tensor, key: Tensor, value: Tensor, between: Tensor | None
    ) -> Tensor:
        """[rows, heads, tokens, head width] -> [rows, tokens, heads, head width]

        `between`, [1, heads or 1, longest, longest], is added to the logits of a text's own tokens.
        """


@dataclass(frozen=True)
class Padded:
    """A row for each text. It is slower than packing, but has fixed steps that can be exported."""

    mask: Tensor  # [texts, tokens], true at real tokens
    prefix: Prefix | None = None

    @property
    def longest(self) -> int:
        return self.mask.shape[1]

    def attend(
        self, depth: int, query: Tensor, key: Tensor, value: Tensor, between: Tensor | None
    ) -> Tensor:
        bias = torch.where(self.mask, 0.0, -torch.inf)[:, None, None].to(query.dtype)
        if between is not None:
            bias = bias + between
        if prefix := self.prefix:
            bias = nn.functional.pad(bias, (prefix.length, 0), value=prefix.logit_offset)
            shape = (key.shape[0], -1, -1, -1)
            key = torch.cat([prefix.keys[depth].to(key.dtype).expand(shape), key], dim=2)
            value = torch.cat([prefix.values[depth].to(key.dtype).expand(shape), value], dim=2)
        return nn.functional.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2)


# That of the forward pass that is under way in this thread. MPNet passes no extra arguments.
_ARRANGEMENT: ContextVar[Arrangement] = ContextVar("arrangement")


def implementation(architecture: str) -> str:
    """MPNet does not use transformers' registry, so `install` replaces its modules instead."""
    return "eager" if architecture == "mpnet" else _NAME


def install(network: Any) -> None:
    """Tell each attention module its depth. GPT-2's know theirs."""
    network.config.use_cache = False
    if network.config.model_type == "mpnet":
        network.base_model.encoder.__class__ = _MPNetEncoder
        for layer in network.base_model.encoder.layer:
            layer.attention.attn = _MPNetSelfAttention(layer.attention.attn)
    modules = [each for each in network.modules() if type(each).__name__.endswith("SelfAttention")]
    for depth, module in enumerate(modules):
        module.layer_idx = depth


@contextmanager
def arranged(arrangement: Arrangement) -> Iterator[None]:
    token = _ARRANGEMENT.set(arrangement)
    try:
        yield
    finally:
        _ARRANGEMENT.reset(token)


def run(
    body: Any,
    ids: Tensor,
    positions: Tensor | None,
    arrangement: Arrangement,
    all_layers: bool,
    segments: Tensor | None = None,
) -> tuple[Tensor, ...]:
    """The output's states, [rows, tokens, width], or those of the embedding and of every layer."""
    with arranged(arrangement):
        output = body(
            input_ids=ids,
            position_ids=positions,
            # The arrangement masks. transformers passes on a mask of four dimensions unread.
            attention_mask=ids.new_zeros(1, 1, 1, 1, dtype=torch.float32),
            output_hidden_states=all_layers,
            return_dict=True,
            **({} if segments is None else {"token_type_ids": segments}),
        )
    return tuple(output.hidden_states) if all_layers else (output.last_hidden_state,)


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *_: Any,
    position_bias: Tensor | None = None,
    **__: Any,
) -> tuple[Tensor, None]:
    pulse()  # One pass of a large model can take a minute on a CPU.
    arrangement = _ARRANGEMENT.get()
    if getattr(module, "is_causal", False):
        at = torch.arange(arrangement.longest, device=query.device)
        position_bias = torch.where(at <= at[:, None], 0.0, -torch.inf)[None, None].to(query.dtype)
    return arrangement.attend(module.layer_idx, query, key, value, position_bias), None


class _MPNetEncoder(MPNetEncoder):
    def compute_position_bias(self, x: Tensor, *_: Any, **__: Any) -> Any:
        """For the longest text, and not for a whole row of texts."""
        original: Any = super().compute_position_bias
        return original(x[:1, : _ARRANGEMENT.get().longest])


class _MPNetSelfAttention(nn.Module):
    def __init__(self, original: Any) -> None:
        super().__init__()
        self.q, self.k, self.v, self.o = original.q, original.k, original.v, original.o
        self._heads = original.num_attention_heads

    def forward(self, states: Tensor, _: Tensor, position_bias: Tensor, **__: Any) -> tuple[Tensor]:
        query, key, value = (
            linear(states).unflatten(-1, (self._heads, -1)).transpose(1, 2)
            for linear in (self.q, self.k, self.v)
        )
        mixed = _attend(self, query, key, value, position_bias=position_bias)[0]
        return (self.o(mixed.flatten(2)),)


AttentionInterface.register(_NAME, _attend)
