"""A base model with or without an adapter, as the benchmarks see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from adept.adapters import Adapter
from adept.encoders.causal import Ending, ending_log_probabilities
from adept.encoders.encoder import Encoder
from adept.encoders.masked import Blank, log_probabilities
from adept.encoders.scorer import CosineScorer, RedactingScorer, Scorer
from adept.encoders.static.vectors import Vectors
from adept.progress import Progress, silent

Base = Encoder | Vectors


@dataclass(frozen=True)
class Model:
    """A benchmark that declares what it needs can ask for `encoder` or `vectors`."""

    source: Base
    adapter: Adapter | None = None
    progress: Progress = silent
    rewrite: Callable[[str], str] | None = None  # applied to each text before it is embedded
    rewrite_document: Callable[[str], str] | None = None  # only to those that a scorer ranks

    @property
    def base(self) -> "Model":
        return replace(self, adapter=None, rewrite=None, rewrite_document=None)

    @property
    def encoder(self) -> Encoder:
        assert isinstance(self.source, Encoder)
        return self.source

    @property
    def vectors(self) -> Vectors:
        assert isinstance(self.source, Vectors)
        return self.source

    def knows(self, *terms: str) -> bool:
        """Word vectors lack some words. A network can spell anything."""
        return isinstance(self.source, Encoder) or all(map(self.source.knows, terms))

    def unit_vectors(self, texts: Sequence[str]) -> NDArray[Any]:
        """The served vectors at unit length, [texts, dimensions]."""
        texts = list(map(self.rewrite, texts)) if self.rewrite else texts
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self.source.unit_vectors(list(rows), self.adapter, self.progress)
        return vectors[[rows[text] for text in texts]].astype(float)

    def scorer(self) -> Scorer:
        if isinstance(self.source, Vectors):
            scorer = CosineScorer(self.unit_vectors)
        else:
            scorer = CosineScorer(self.unit_vectors, self.source.tokenize.visible)
        return RedactingScorer(scorer, self.rewrite_document) if self.rewrite_document else scorer

    def log_probabilities(self, blanks: Sequence[Blank]) -> NDArray[Any]:
        """For each blank, the natural log of the probability of its token."""
        return log_probabilities(self.encoder, self.adapter, blanks, self.progress)

    def ending_log_probabilities(self, endings: Sequence[Ending]) -> NDArray[Any]:
        return ending_log_probabilities(self.encoder, self.adapter, endings, self.progress)
