"""Attention that lets a prefix in."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from adept.encoders.adapter import Prefix
from adept.progress import pulse

_NAME = "adept_prefix"
# The prefix of the forward pass that is under way in this thread. MPNet passes no extra arguments.
_PREFIX: ContextVar[Prefix | None] = ContextVar("prefix", default=None)


def implementation(architecture: str) -> str:
    """MPNet does not use transformers' registry, so `install` replaces its modules instead."""
    return "eager" if architecture == "mpnet" else _NAME


def install(network: Any) -> None:
    """Tell each attention module its depth."""
    if network.config.model_type == "mpnet":
        for layer in network.base_model.encoder.layer:
            layer.attention.attn = _MPNetSelfAttention(layer.attention.attn)
    modules = [each for each in network.modules() if type(each).__name__.endswith("SelfAttention")]
    for depth, module in enumerate(modules):
        module.layer_idx = depth


@contextmanager
def attending_to(prefix: Prefix | None) -> Iterator[None]:
    token = _PREFIX.set(prefix)
    try:
        yield
    finally:
        _PREFIX.reset(token)


def _attend(
    module: Any,
    query: Tensor,  # [texts, heads, tokens, head width], as are key and value
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,  # additive, [texts, 1, tokens, tokens]
    scaling: float | None = None,
    position_bias: Tensor | None = None,  # additive, between the text's own tokens only
    **_: Any,
) -> tuple[Tensor, None]:
    pulse()  # One pass of a large model can take a minute on a CPU.
    texts, tokens, prefix = key.shape[0], key.shape[2], _PREFIX.get()
    # Every query sees the same keys, so one row of the mask is enough.
    bias = (
        query.new_zeros(texts, 1, 1, tokens) if attention_mask is None else attention_mask[:, :, :1]
    )
    if position_bias is not None:
        bias = bias + position_bias
    if prefix is not None:
        bias = nn.functional.pad(bias, (prefix.keys.shape[2], 0), value=prefix.logit_offset)
        key = torch.cat([prefix.keys[module.layer_idx].expand(texts, -1, -1, -1), key], dim=2)
        value = torch.cat([prefix.values[module.layer_idx].expand(texts, -1, -1, -1), value], dim=2)
    mixed = nn.functional.scaled_dot_product_attention(query, key, value, bias, scale=scaling)
    return mixed.transpose(1, 2).contiguous(), None


class _MPNetSelfAttention(nn.Module):
    def __init__(self, original: Any) -> None:
        super().__init__()
        self.q, self.k, self.v, self.o = original.q, original.k, original.v, original.o
        self._heads = original.num_attention_heads

    def forward(
        self, states: Tensor, mask: Tensor | None, position_bias: Tensor, **_: Any
    ) -> tuple[Tensor]:
        query, key, value = (
            linear(states).unflatten(-1, (self._heads, -1)).transpose(1, 2)
            for linear in (self.q, self.k, self.v)
        )
        mixed = _attend(self, query, key, value, mask, position_bias=position_bias)[0]
        return (self.o(mixed.flatten(2)),)


AttentionInterface.register(_NAME, _attend)
AttentionMaskInterface.register(_NAME, eager_mask)
