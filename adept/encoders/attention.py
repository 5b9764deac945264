"""Runs a network on a batch, with attention that lets a prefix in."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from adept.adapters import Prefix


class Arrangement(Protocol):
    """How a batch's texts lie in its tensors."""

    @property
    def longest(self) -> int: ...

    def attend(
        self,
        layer: int,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        own_bias: Tensor | None,
        scale: float | None,
    ) -> Tensor:
        """[rows, heads, tokens, head width] -> [rows, tokens, heads, head width]

        `own_bias`, [1, heads or 1, longest, longest], is added to the logits between a text's own
        tokens. `scale` multiplies the logits; None is 1 / sqrt(head width).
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
        self,
        layer: int,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        own_bias: Tensor | None,
        scale: float | None,
    ) -> Tensor:
        bias = torch.where(self.mask, 0.0, -torch.inf)[:, None, None].to(query.dtype)
        if own_bias is not None:
            bias = bias + own_bias.to(query.dtype)
        if prefix := self.prefix:
            bias = nn.functional.pad(bias, (prefix.length, 0), value=prefix.logit_offset)
            shape = (key.shape[0], -1, -1, -1)
            key = torch.cat([prefix.keys[layer].to(key.dtype).expand(shape), key], dim=2)
            value = torch.cat([prefix.values[layer].to(key.dtype).expand(shape), value], dim=2)
        heads = nn.functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)
        return heads.transpose(1, 2)


# That of the forward pass that is under way in this thread. Not every network passes extra
# arguments on to its attention modules.
_ARRANGEMENT: ContextVar[Arrangement] = ContextVar("arrangement")


def current_arrangement() -> Arrangement:
    return _ARRANGEMENT.get()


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
