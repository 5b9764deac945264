"""Drift: how far a model has moved from its base on ordinary, model-written sentences."""

from collections.abc import Sequence

import numpy as np

from adept.benchmarks.base import Benchmark, Item, Options, read_data
from adept.benchmarks.statistics import Array, Statistic
from adept.encoders.model import Model

_NEIGHBOURS = 5


class Drift(Benchmark[Options]):
    name = "drift"
    description = (
        "Quality: the share of each ordinary sentence's five nearest neighbours that the model "
        "keeps, and the cosine between the sentence's old and new vectors."
    )
    options = Options

    def measure(self, model: Model, options: Options) -> list[Item]:
        sentences = read_data("drift")
        old = model.base.unit_vectors(sentences)
        new = old if model.adapter is None else model.unit_vectors(sentences)
        return [
            {"sentence": sentence, "neighbours_kept": len(a & b) / _NEIGHBOURS, "cosine": cosine}
            for sentence, a, b, cosine in zip(
                sentences, _nearest(old), _nearest(new), (old * new).sum(1).tolist(), strict=True
            )
        ]

    def summarise(self, items: Sequence[Item]) -> list[Statistic]:
        return [
            Statistic("overall", metric, [item[metric] for item in items], ideal=1)
            for metric in ("neighbours_kept", "cosine")
        ]


def _nearest(vectors: Array) -> list[set[int]]:
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    return [set(row) for row in np.argsort(-cosines)[:, :_NEIGHBOURS].tolist()]
