"""Texts laid end to end in one row, so that no linear layer works on padding.

Attention alone needs texts apart. It gathers them into blocks of like length, each text behind its
own prefix, so one pass can mix any number of prompts.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from adept.adapters import Prefix
from adept.encoders.attention import Logits, attend
from adept.encoders.tokens import Tokens, by_length

# The padding that a block may hold. On a CPU this much costs about as much as another block.
_PADDING = {"cpu": 32, "other": 8192}
_BLOCK = 16_384  # padded tokens


class _Block(NamedTuple):
    real: Tensor  # [texts, tokens], true at real tokens
    bias: Tensor  # [texts, 1, 1, prefix + tokens], added to the attention logits


class Packing:
    """Where each text's tokens lie, and what each may attend to."""

    def __init__(
        self, texts: Sequence[Tokens], prefixes: Sequence[Prefix | None], device: torch.device
    ) -> None:
        lengths = np.array([len(text.ids) for text in texts])
        self.starts = starts = lengths.cumsum() - lengths
        self.longest, self._lengths = int(lengths.max()), lengths.tolist()
        self._prefixes = [each for each in dict.fromkeys(prefixes) if each is not None]
        # Keys and values are gathered from a table: the tokens' rows, then each prefix's.
        first_row, rows = {}, int(lengths.sum())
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
            logits = torch.tensor(bias[:, None, None], dtype=torch.float32, device=device)
            self._blocks.append(_Block(torch.tensor(inside, device=device), logits))
            order += members
            queries.append(own.ravel())
            keys.append(seen.ravel())
            real.append(inside.ravel())
        padded, kept = np.concatenate(queries), np.concatenate(real).nonzero()[0]
        self._queries, self._keys, self._back, self.text_order = (
            torch.tensor(index, device=device)
            for index in (
                padded,
                np.concatenate(keys),
                kept[padded[kept].argsort()],
                np.argsort(order),
            )
        )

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
        in_order = self.text_order.new_tensor(numbers)[self.text_order.argsort()]
        return list(in_order.split([len(block.real) for block in self._blocks]))

    def positions(self, given: Tensor) -> Tensor:
        return given

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, logits: Logits
    ) -> Tensor:
        """[1, heads, tokens, head width] -> [1, tokens, heads, head width]"""
        keys = self._seen(key, [prefix.keys[layer] for prefix in self._prefixes])
        values = self._seen(value, [prefix.values[layer] for prefix in self._prefixes])
        queries = self.padded(query[0].transpose(0, 1))
        mixed = [
            attend(q.transpose(1, 2), k, v, block.bias, logits).flatten(0, 1)
            for (q, _), k, v, block in zip(queries, keys, values, self._blocks, strict=True)
        ]
        return torch.cat(mixed).index_select(0, self._back)[None]

    def _seen(self, own: Tensor, prefixed: list[Tensor]) -> list[Tensor]:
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
    ) -> None:
        super().__init__(texts, prefixes, device)
        self._last_layer, self._firsts = last_layer, torch.tensor(self.starts, device=device)
        self._text_of = torch.tensor(np.repeat(np.arange(len(texts)), self._lengths), device=device)

    def narrow(self, states: Tensor) -> Tensor:
        return states.index_select(1, self._firsts)

    def widen(self, states: Tensor) -> Tensor:
        return states.index_select(1, self._text_of)

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, logits: Logits
    ) -> Tensor:
        if layer != self._last_layer:
            return super().attend(layer, query, key, value, logits)
        keys = self._seen(key, [prefix.keys[layer] for prefix in self._prefixes])
        values = self._seen(value, [prefix.values[layer] for prefix in self._prefixes])
        queries = self.padded(query[0].transpose(0, 1))
        mixed = [
            attend(q[:, :1].transpose(1, 2), k, v, block.bias, logits)[:, 0]
            for (q, _), k, v, block in zip(queries, keys, values, self._blocks, strict=True)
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
