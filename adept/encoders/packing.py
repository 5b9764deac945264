"""Texts laid end to end in one row, so that no linear layer works on padding.

Attention alone needs texts apart. Flash attention reads them where they lie. What it cannot do (a
mix of prompts, a window, a position bias) is done on texts that are gathered into padded blocks of
like length, each behind its own prefix.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from adept.adapters import Prefix
from adept.encoders.batching import by_length
from adept.encoders.device import to_device
from adept.encoders.runtime.attention import Logits, attend
from adept.encoders.runtime.flash import FlashAttention
from adept.encoders.runtime.linear import padded_row_count
from adept.encoders.tokens import Tokens

# The padding that a block may hold. On a CPU this much costs about as much as another block.
_PADDING = {"cpu": 32, "other": 8192}
_BLOCK = 16_384  # padded tokens


class AttentionPath(NamedTuple):
    dtype: torch.dtype
    flash: bool  # where it can


class _Block(NamedTuple):
    real: Tensor  # [texts, tokens], true at real tokens
    bias: Tensor  # [texts, 1, 1, prefix + tokens], added to the attention logits


class Packing:
    """Where each text's tokens lie, and what each may attend to."""

    def __init__(
        self,
        texts: Sequence[Tokens],
        prefixes: Sequence[Prefix | None],
        device: torch.device,
        path: AttentionPath,
    ) -> None:
        lengths = np.array([len(text.ids) for text in texts])
        self.starts = starts = lengths.cumsum() - lengths
        self.longest, self._lengths = int(lengths.max()), lengths.tolist()
        self._device, self._tokens = device, int(lengths.sum())
        self._rows = padded_row_count(self._tokens, device)  # Filler follows the last text.
        self._prefixes = [each for each in dict.fromkeys(prefixes) if each is not None]
        self._dtype, self._flash = path.dtype, None
        if path.flash and len(set(prefixes)) == 1:
            filler = [self._rows - self._tokens] if self._rows > self._tokens else []
            self._flash = FlashAttention(self._lengths + filler, prefixes[0], device)
        # Keys and values are gathered from a table: the tokens' rows, then each prefix's.
        first_row, rows = {}, self._rows
        for prefix in self._prefixes:
            first_row[prefix], rows = rows, rows + prefix.length
        self._blocks, order, queries, keys, real = [], [], [], [], []
        for members in _blocks(texts, prefixes, device):
            at = np.arange(lengths[members].max())
            inside = at < lengths[members, None]
            own = seen = starts[members, None] + at * inside  # padding repeats the first token
            bias = np.where(inside, 0, -np.inf)
            if given := [own_prefix for i in members if (own_prefix := prefixes[i])]:
                shape = (len(members), given[0].length)
                offsets = np.broadcast_to([[prefix.logit_offset] for prefix in given], shape)
                firsts = np.array([[first_row[prefix]] for prefix in given])
                bias = np.hstack([offsets, bias])
                seen = np.hstack([firsts + np.arange(shape[1]), own])
            logits = to_device(bias[:, None, None].astype(np.float32), device)
            self._blocks.append(_Block(to_device(inside, device), logits))
            order += members
            queries.append(own.ravel())
            keys.append(seen.ravel())
            real.append(inside.ravel())
        self._order = order
        padded, kept = np.concatenate(queries), np.concatenate(real).nonzero()[0]
        self._queries, self._keys, self._back, self.text_order = (
            to_device(index, device)
            for index in (
                padded,
                np.concatenate(keys),
                self._filled(kept[padded[kept].argsort()]),
                np.argsort(order),
            )
        )

    def end_to_end(self, rows: Sequence[ArrayLike]) -> Tensor:
        """A row of integers for each text -> [1, rows]"""
        return to_device(self._filled(np.concatenate(rows, dtype=np.int64))[None], self._device)

    def real_rows(self, states: Tensor) -> Tensor:
        """[1, rows, width] -> [tokens, width], in float32"""
        rows = states.squeeze(0).float()
        return rows if self._rows == self._tokens else rows[: self._tokens]

    def _filled(self, each_token: NDArray[Any]) -> NDArray[Any]:
        """No token attends to the filler, which repeats the last one."""
        return np.concatenate([each_token, each_token[-1:].repeat(self._rows - self._tokens)])

    def split(self, rows: Tensor) -> Sequence[Tensor]:
        """Each text's part of a tensor with a row for each token."""
        return list(rows.split(self._lengths))

    def padded(self, states: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Each block's states, [texts, tokens, ...], with the mask of its real tokens.

        `text_order` puts rows that come block by block back in the order of the texts.
        """
        parts = states.index_select(0, self._queries).split([b.real.numel() for b in self._blocks])
        for part, block in zip(parts, self._blocks, strict=True):
            yield part.unflatten(0, block.real.shape), block.real

    def by_block(self, numbers: Sequence[int]) -> Sequence[Tensor]:
        """A number for each text, divided as `padded` divides the texts."""
        in_order = to_device(np.array(numbers)[self._order], self._device)
        return list(in_order.split([len(block.real) for block in self._blocks]))

    def positions(self, given: Tensor) -> Tensor:
        return given

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, logits: Logits
    ) -> Tensor:
        """[1, heads, tokens, head width] -> [1, tokens, heads, head width]"""
        query, key, value = (each.to(self._dtype) for each in (query, key, value))
        if self._flash and self._flash.takes(logits):
            return self._flash.attend(layer, query, key, value, logits)
        mixed = [
            attend(*inputs, logits).flatten(0, 1)
            for inputs in self._block_inputs(layer, query, key, value)
        ]
        return torch.cat(mixed).index_select(0, self._back)[None]

    def _block_inputs(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor
    ) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """Each block's queries, keys, values and bias, as `attention.attend` takes them."""
        keys = self._behind_prefixes(key, [prefix.keys[layer] for prefix in self._prefixes])
        values = self._behind_prefixes(value, [prefix.values[layer] for prefix in self._prefixes])
        queries = self.padded(query[0].transpose(0, 1))
        for (q, _), k, v, block in zip(queries, keys, values, self._blocks, strict=True):
            yield q.transpose(1, 2), k, v, block.bias

    def _behind_prefixes(self, own: Tensor, prefixed: list[Tensor]) -> list[Tensor]:
        """Each block's keys, or its values: [texts, heads, prefix + tokens, head width]"""
        rows = [each.transpose(0, 1).to(own.dtype) for each in (own[0], *prefixed)]
        table = torch.cat(rows) if prefixed else rows[0]
        parts = table.index_select(0, self._keys).split([b.bias.numel() for b in self._blocks])
        return [
            part.unflatten(0, (len(block.real), -1)).transpose(1, 2)
            for part, block in zip(parts, self._blocks, strict=True)
        ]


class FirstTokenPacking(Packing):
    """For a head that reads only each text's first token, which is all that `last_layer` computes.

    That saves a seventh of the work of six layers. The other tokens get copies of its state.
    """

    def __init__(
        self,
        texts: Sequence[Tokens],
        prefixes: Sequence[Prefix | None],
        device: torch.device,
        last_layer: int,
        path: AttentionPath,
    ) -> None:
        super().__init__(texts, prefixes, device, path)
        self._last_layer, self._firsts = last_layer, to_device(self.starts, device)
        self._text_of = to_device(self._filled(np.arange(len(texts)).repeat(self._lengths)), device)

    def narrow(self, states: Tensor) -> Tensor:
        return states.index_select(1, self._firsts)

    def widen(self, states: Tensor) -> Tensor:
        return states.index_select(1, self._text_of)

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, logits: Logits
    ) -> Tensor:
        if layer != self._last_layer:
            return super().attend(layer, query, key, value, logits)
        query, key, value = (each.to(self._dtype) for each in (query, key, value))
        mixed = [
            attend(queries[:, :, :1], keys, values, bias, logits)[:, 0]
            for queries, keys, values, bias in self._block_inputs(layer, query, key, value)
        ]
        return self.widen(torch.cat(mixed)[self.text_order][None])


def _blocks(
    texts: Sequence[Tokens], prefixes: Sequence[Prefix | None], device: torch.device
) -> Iterator[list[int]]:
    """Texts of like length whose prefixes are equally long."""
    alike: dict[int, list[int]] = {}
    for number, prefix in enumerate(prefixes):
        alike.setdefault(prefix.length if prefix else 0, []).append(number)
    padding = _PADDING.get(device.type, _PADDING["other"])
    for numbers in alike.values():
        for block in by_length([texts[i] for i in numbers], _BLOCK, padding):
            yield [numbers[i] for i in block]
