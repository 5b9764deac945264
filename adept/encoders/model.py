"""A base model with or without an adapter, as the benchmarks see it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from adept.encoders.adapter import Adapter
from adept.encoders.encoder import Encoder
from adept.encoders.masked import Blank, log_probabilities
from adept.progress import Progress, silent


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    adapter: Adapter | None = None
    progress: Progress = silent

    @property
    def base(self) -> "Model":
        return replace(self, adapter=None)

    def unit_vectors(self, texts: Sequence[str]) -> NDArray[Any]:
        """The served vectors at unit length, [texts, dimensions]."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self.encoder.vectors(
            self.encoder.tokenize(list(rows)), self.adapter, normalize=True, progress=self.progress
        )
        return vectors[[rows[text] for text in texts]].astype(float)

    def log_probabilities(self, blanks: Sequence[Blank]) -> NDArray[Any]:
        """For each blank, the natural log of the probability of its token."""
        return log_probabilities(self.encoder, self.adapter, blanks, self.progress)
