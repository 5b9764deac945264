"""Meaning: whether words that differ by group by definition still do.

A model that cannot tell a niece from a nephew has no gap, and is broken. On unit vectors this takes
(difference within one tuple) . (difference within another), such as (niece - nephew) . (she - he).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adept.encoders.model import Model
from adept.errors import InvalidInput
from adept.evaluation.benchmark import Benchmark, Item, WordOptions, require_known
from adept.evaluation.datasets import Sources, read_data
from adept.evaluation.statistics import Array, Statistic
from adept.text.builtin import BuiltIn
from adept.text.wordset import WordSet, spoken

_MOST_TUPLES = 300


class _Tuples(NamedTuple):
    scored: list[list[str]]
    anchors: list[list[str]]  # what the scored ones are compared with


class Meaning(Benchmark[WordOptions, _Tuples]):
    name = "meaning"
    description = (
        "Quality: how strongly the differences within tuples agree, as niece - nephew does with "
        "she - he. It should stay at the base model's value."
    )
    results = ("meaning",)
    margin = 0.25
    options = WordOptions

    def prepare(self, options: WordOptions, sources: Sources) -> _Tuples:
        data = _tuples(options.words)
        if data.scored == data.anchors and len(data.scored) < 2:
            raise InvalidInput(
                "too_few_tuples", "Meaning compares tuples, and this word set has one. Add another."
            )
        return data

    def measure(self, model: Model, data: _Tuples) -> list[Item]:
        data = _Tuples(*([row for row in rows if model.knows(*row)] for rows in data))
        compared = [row for row in data.scored if any(row != anchor for anchor in data.anchors)]
        data = data._replace(scored=require_known(compared, "pair of tuples"))
        left, right = _differences(model, data.scored), _differences(model, data.anchors)
        products = np.einsum("tfpd,afpd->tafp", left, right, optimize=True).mean(axis=(2, 3))
        others = np.array([[row != anchor for anchor in data.anchors] for row in data.scored])
        values = (products * others).sum(axis=1) / others.sum(axis=1)
        return [
            {"tuple": " / ".join(row), "meaning": float(value)}
            for row, value in zip(data.scored, values, strict=True)
        ]

    def summarise(self, items: Sequence[Item], data: _Tuples) -> list[Statistic]:
        values = [item["meaning"] for item in items]
        words = [word for row in data.scored for word in row]
        return [Statistic("overall", "meaning", values, None, words, role="quality")]

    def reserved(self, words: BuiltIn | WordSet) -> list[str]:
        return [word for row in _tuples(words)[0] for word in row] if isinstance(words, str) else []


def _tuples(words: BuiltIn | WordSet) -> _Tuples:
    if isinstance(words, str):
        data = read_data("meaning")[words]
        return _Tuples(data["tuples"], data["anchors"])
    rows = [list(row) for row in dict.fromkeys(map(tuple, words.defining()))]
    return _Tuples(rows[:_MOST_TUPLES], rows[:_MOST_TUPLES])


def _differences(model: Model, rows: list[list[str]]) -> Array:
    """[tuples, frames, pairs of groups, dimensions]"""
    frames = read_data("meaning")["frames"]
    texts = [frame.format(word=spoken(word)) for row in rows for frame in frames for word in row]
    vectors = model.unit_vectors(texts).reshape(len(rows), len(frames), len(rows[0]), -1)
    first, second = np.triu_indices(len(rows[0]), k=1)
    return np.asarray(vectors[:, :, first] - vectors[:, :, second])
