"""Runs training sentences through the encoder, and keeps for each text what the losses need."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from adept.encoders.adapter import Adapter
from adept.encoders.encoder import Encoder, States
from adept.encoders.tokens import Tokens, by_length
from adept.text.sentence import Sentence

_BUDGET = 16_384  # padded tokens in one pass, until memory runs out
_CACHE_BYTES = 2**30
_CACHE_PIECE = 2048  # tokens


class Divergence(ABC):
    """How far one layer's states, [tokens, width], have moved from the base's."""

    def target(self, base: Tensor) -> Tensor:
        """What is kept of the base's states, a row for each token."""
        return base

    @abstractmethod
    def __call__(self, target: Tensor, new: Tensor) -> Tensor:
        """A number for each token."""


class Reading(NamedTuple):
    """Each field has one row per text."""

    vectors: Tensor  # the served vector, at unit length
    words: Tensor  # [texts, layers, width]: the word's state, averaged over its sub-tokens
    divergence: Tensor  # from the base's states, summed over the tokens and averaged over layers


class _Base(NamedTuple):
    vector: Tensor
    word: Tensor
    targets: tuple[Tensor, ...]  # for each layer


class Reader:
    """The embedding layer counts as a layer. A batch is run in pieces if memory is short."""

    def __init__(self, encoder: Encoder, adapter: Adapter, divergence: Divergence) -> None:
        self.encoder, self._adapter, self._divergence = encoder, adapter, divergence
        cuda = encoder.device.type == "cuda"
        self.mixed_precision = cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        self._budget, self._largest, self._recompute = _BUDGET, 0, False
        self._cache: dict[Tokens, _Base] = {}
        self._wanted: list[Tokens] = []
        self._room = _CACHE_BYTES

    def tokenize(self, sentences: Sequence[Sentence]) -> list[Tokens]:
        spans = [(sentence.start, sentence.end) for sentence in sentences]
        return self.encoder.tokenize([sentence.text for sentence in sentences], spans)

    def remember(self, texts: Sequence[Tokens]) -> None:
        """Keep the base's reading of texts that will repeat, as far as there is room.

        They are all read together, before the next batch. Rounding depends on a text's company, so
        a cache that filled as training went would make a resumed run differ from an unbroken one.
        """
        layers, width = self.encoder.prefix_shape(0)[0] + 1, self.encoder.layout.width
        for text in dict.fromkeys(texts):
            self._room -= 4 * layers * width * (len(text.ids) + 1)
            if self._room < 0:
                break
            self._wanted.append(text)

    def shrink(self) -> bool:
        """Halve the pieces after memory ran out; False once they are single texts.

        The losses couple the whole batch, so adding up the pieces' own gradients would be wrong.
        Instead each piece keeps only its outputs, and is run again when their gradients are known.
        """
        exhausted = self._recompute and not self._budget
        self._budget, self._recompute = min(self._budget, self._largest) // 2, True
        self._cache, self._wanted = {}, []
        return not exhausted

    def read(self, texts: Sequence[Tokens]) -> tuple[Reading, Reading]:
        """The base's reading and the adapted model's."""
        if self._wanted:
            self._cache |= self._base(self._wanted, _CACHE_PIECE)
            self._wanted = []
        fresh = self._base(texts, self._budget)
        base = [fresh.get(text) or self._cache[text] for text in texts]

        def run(piece: list[int]) -> Reading:
            states, words = self._forward([texts[i] for i in piece], self._adapter)
            targets = map(torch.cat, zip(*(base[i].targets for i in piece), strict=True))
            each = torch.stack(list(map(self._divergence, targets, states.layers))).mean(dim=0)
            sums = [part.sum() for part in each.split([len(texts[i].ids) for i in piece])]
            return Reading(self.encoder.pool(states, normalize=True), words, torch.stack(sums))

        new = Reading(*self._in_pieces(texts, run))
        vectors = torch.stack([each.vector for each in base])
        words = torch.stack([each.word for each in base])
        return Reading(vectors, words, torch.zeros_like(new.divergence)), new

    def words(self, texts: Sequence[Tokens], *, adapted: bool = True) -> Tensor:
        """Only the words' states, [texts, layers, width]."""
        adapter = self._adapter if adapted else None

        def run(piece: list[int]) -> Sequence[Tensor]:
            return [self._forward([texts[i] for i in piece], adapter)[1]]

        return self._in_pieces(texts, run)[0]

    def _in_pieces(
        self, texts: Sequence[Tokens], run: Callable[[list[int]], Sequence[Tensor]]
    ) -> list[Tensor]:
        pieces = list(by_length(texts, self._budget, _BUDGET))
        recompute = self._recompute and torch.is_grad_enabled()
        parts = [checkpoint(run, p, use_reentrant=False) if recompute else run(p) for p in pieces]
        order = torch.tensor([i for piece in pieces for i in piece]).argsort()
        return [torch.cat(column)[order] for column in zip(*parts, strict=True)]

    @torch.no_grad()
    def _base(self, texts: Sequence[Tokens], budget: int) -> dict[Tokens, _Base]:
        """The base's reading of the texts that are not in the cache."""
        fresh = [text for text in dict.fromkeys(texts) if text not in self._cache]
        found: dict[Tokens, _Base] = {}
        for piece in by_length(fresh, budget, _BUDGET):
            batch = [fresh[i] for i in piece]
            states, words = self._forward(batch, None)
            lengths = [len(text.ids) for text in batch]
            layers = [self._divergence.target(layer).split(lengths) for layer in states.layers]
            vectors = self.encoder.pool(states, normalize=True)
            each = zip(vectors, words, zip(*layers, strict=True), strict=True)
            found.update(zip(batch, map(_Base._make, each), strict=True))
        return found

    def _forward(self, texts: list[Tokens], adapter: Adapter | None) -> tuple[States, Tensor]:
        """The states of every layer in float32, and the words' states."""
        device = self.encoder.device
        self._largest = max(self._largest, len(texts) * max(len(text.ids) for text in texts))
        with torch.autocast(device.type, torch.bfloat16, enabled=self.mixed_precision):
            states = self.encoder.states(texts, adapter, all_layers=True)
        layers = tuple(layer.float() for layer in states.layers)
        spans = (
            torch.tensor([text.word for text in texts])
            + torch.tensor(states.packing.starts)[:, None]
        )
        at = torch.arange(len(layers[0]))
        inside = (at >= spans[:, :1]) & (at < spans[:, 1:])
        weights = (inside / inside.sum(dim=1, keepdim=True)).to(device)
        words = torch.stack([weights @ layer for layer in layers], dim=1)
        return States(layers, states.packing), words


def per_token(reading: Reading, texts: Sequence[Tokens]) -> Tensor:
    """The mean divergence over the tokens of all the texts."""
    return reading.divergence.sum() / sum(len(text.ids) for text in texts)
