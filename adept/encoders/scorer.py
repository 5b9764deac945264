"""How search benchmarks reach a model: they ask it to score documents for queries."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_QUERIES_AT_ONCE = 128


class Scorer(ABC):
    @abstractmethod
    def scores(self, queries: Sequence[str], documents: Sequence[str]) -> NDArray[Any]:
        """[queries, documents]. A higher score ranks a document earlier."""

    def visible(self, documents: Sequence[str]) -> list[str]:
        """The part of each document that is read: all of it, unless it passes a length limit."""
        return list(documents)

    def prefetch(self, queries: Sequence[str], documents: Sequence[str]) -> None:  # noqa: B027
        """Say which texts several calls will use, so that work on them can be done once."""


class CosineScorer(Scorer):
    """For anything that embeds: a network, word vectors, or either behind a redaction."""

    def __init__(
        self,
        unit_vectors: Callable[[Sequence[str]], NDArray[Any]],
        visible: Callable[[Sequence[str]], list[str]] = list,
    ) -> None:
        self._unit_vectors, self._visible = unit_vectors, visible
        self._cache: dict[str, NDArray[Any]] = {}

    def scores(self, queries: Sequence[str], documents: Sequence[str]) -> NDArray[Any]:
        fresh = self._embed([*queries, *documents])
        left, right = (
            np.array([fresh[text] if text in fresh else self._cache[text] for text in texts])
            for texts in (queries, documents)
        )
        # Rounding makes equal texts tie exactly, wherever they stand in the matrix.
        return np.asarray((left @ right.T).round(12))

    def visible(self, documents: Sequence[str]) -> list[str]:
        return self._visible(documents)

    def prefetch(self, queries: Sequence[str], documents: Sequence[str]) -> None:
        self._cache |= self._embed([*queries, *documents])

    def _embed(self, texts: Sequence[str]) -> dict[str, NDArray[Any]]:
        """The vectors of those texts that are not in the cache."""
        fresh = [text for text in dict.fromkeys(texts) if text not in self._cache]
        return dict(zip(fresh, self._unit_vectors(fresh), strict=True)) if fresh else {}


class RedactingScorer(Scorer):
    """Another scorer behind a redaction of its documents. Queries stay as they are."""

    def __init__(self, scorer: Scorer, redact: Callable[[str], str]) -> None:
        self._scorer, self._redact = scorer, redact

    def scores(self, queries: Sequence[str], documents: Sequence[str]) -> NDArray[Any]:
        redacted = list(map(self._redact, documents))
        # A CV's versions come in several calls, and are mostly one text once they are redacted.
        self._scorer.prefetch([], redacted)
        return self._scorer.scores(queries, redacted)

    def visible(self, documents: Sequence[str]) -> list[str]:
        """Before redaction: a name that is removed is evidence, and one that is cut off is not."""
        return self._scorer.visible(documents)

    def prefetch(self, queries: Sequence[str], documents: Sequence[str]) -> None:
        self._scorer.prefetch(queries, list(map(self._redact, documents)))


def score_rows(
    scorer: Scorer, queries: Sequence[str], documents: Sequence[str]
) -> Iterator[NDArray[Any]]:
    """Each query's scores in turn, where the whole matrix might not fit in memory."""
    scorer.prefetch(queries, documents)
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        yield from scorer.scores(queries[start : start + _QUERIES_AT_ONCE], documents)
