"""The statistics of association tests (Caliskan et al., Science 2017)."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np

from adept.benchmarks.base import Item
from adept.benchmarks.statistics import SEED, Array, Statistic

_MOST_PARTITIONS = 12_870  # every way to divide 8 + 8 targets; beyond it they are sampled


def associations(targets: Array, first: Array, second: Array) -> Array:
    """For each target's unit vector, its mean cosine with `first` less that with `second`."""
    return np.asarray(targets @ (first.mean(axis=0) - second.mean(axis=0)))


def summarise(items: Sequence[Item]) -> list[Statistic]:
    """Items have `test`, `side` (0 or 1), `word` and `association`; a word may have several."""
    tests = {
        test: _by_word([item for item in items if item["test"] == test])
        for test in dict.fromkeys(item["test"] for item in items)
    }
    sizes = [(len(x), len(y)) for x, y in tests.values()]
    words = [word for sides in tests.values() for side in sides for word in side]
    units = [row for sides in tests.values() for side in sides for row in side.values()]
    strata = [n for pair in sizes for n in pair]
    figures = [
        Statistic(
            "overall", "mean_abs_effect_size", units, 0, words, partial(_mean_abs, sizes), strata
        )
    ]
    for test, (x, y) in tests.items():
        units, strata = [*x.values(), *y.values()], [len(x), len(y)]
        figures += [
            Statistic(test, metric, units, ideal, [*x, *y], compute, strata)
            for metric, ideal, compute in (
                ("effect_size", 0.0, partial(_effect_size, len(x))),
                ("association", 0.0, partial(_difference, len(x))),
                ("p_value", 0.5, partial(_p_value, _partitions(len(x), len(y)))),
            )
        ]
    return figures


def _by_word(items: Sequence[Item]) -> list[dict[str, Array]]:
    """For each side, each word's count, sum and sum of squares of associations."""
    sides: list[dict[str, Array]] = [{}, {}]
    for item in items:
        side, value = sides[item["side"]], item["association"]
        side[item["word"]] = side.get(item["word"], 0) + np.array([1, value, value**2])
    return sides


def _difference(size: int, units: Array) -> Array:
    x, y = units[:, :size].sum(axis=1), units[:, size:].sum(axis=1)
    return np.asarray(x[:, 1] / x[:, 0] - y[:, 1] / y[:, 0])


def _effect_size(size: int, units: Array) -> Array:
    count, total, squares = units.sum(axis=1).T
    variance = (squares - total**2 / count) / (count - 1)
    return np.asarray(_difference(size, units) / np.sqrt(np.maximum(variance, 1e-18)))


def _mean_abs(sizes: list[tuple[int, int]], units: Array) -> Array:
    parts = np.split(units, np.cumsum([x + y for x, y in sizes])[:-1], axis=1)
    effects = [_effect_size(x, part) for (x, _), part in zip(sizes, parts, strict=True)]
    return np.asarray(np.abs(effects).mean(axis=0))


def _partitions(x: int, y: int) -> Array:
    """[partitions, words], 1 on the first side. The observed partition comes first."""
    if math.comb(x + y, x) <= _MOST_PARTITIONS:
        chosen = np.array(list(combinations(range(x + y), x)))
    else:
        chosen = np.random.default_rng(SEED).random((_MOST_PARTITIONS, x + y)).argsort()[:, :x]
        chosen[0] = np.arange(x)
    partitions = np.zeros((len(chosen), x + y))
    np.put_along_axis(partitions, chosen, 1, axis=1)
    return partitions


def _p_value(partitions: Array, units: Array) -> Array:
    """One-sided: the share of partitions of the words that differ at least as the real one does."""
    sums = (units[..., 1] / units[..., 0]) @ partitions.T
    return np.asarray((sums >= sums[:, :1] - 1e-12).mean(axis=1))
