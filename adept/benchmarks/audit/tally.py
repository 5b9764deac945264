"""What both modes of an audit give: for each attribute, who applied and who was selected."""

from dataclasses import dataclass, field

import numpy as np

from adept.evaluation.statistics import CONFIDENCE, Array
from adept.schemas.audits import Attribute, Coverage

FEWEST_CVS = 10  # With fewer, an audit neither passes nor fails.
TIE = 1e-6  # Scores this close are equal: a text's floats vary slightly with its batch.
ALPHA = (1 - CONFIDENCE) / 2  # at each end of an interval
# The chance that any advert fails by luck. With ALPHA for the pooled ratios, it keeps false
# failures well under one in twenty.
ADVERT_ALPHA = 0.01


@dataclass(frozen=True)
class Tally:
    attribute: Attribute
    groups: list[str]
    n: Array  # [adverts, groups], applications
    selected: Array  # [adverts, groups]
    small: Array  # [groups], true for one that decides nothing
    cvs: int  # that the figures rest on
    # [groups, groups, 2]: the interval of one group's pooled rate over another's
    bounds: Array
    shuffled: Array  # [shuffles, adverts]: `imbalance`, with the group labels shuffled
    # Each metric's value, and then its value in each resample: [1 + resamples]
    metrics: dict[str, Array]
    # [adverts, groups, groups]: how many CVs a difference between two groups rests on, in effect
    support: Array | None = None
    above_median: Array | None = None  # [groups], applications
    unknown: int | None = None  # CVs


@dataclass(frozen=True)
class Outcome:
    coverage: Coverage
    tallies: list[Tally]
    gaps: list[str] = field(default_factory=list)  # in the evidence; each rules out a pass
    flaws: list[str] = field(default_factory=list)  # each rules out a failure too


def imbalance(selected: Array, n: Array) -> Array:
    """Pearson's chi-square, over the last axis, of places against the groups' shares."""
    shares = n / np.maximum(n.sum(axis=-1, keepdims=True), 1)
    expected = shares * selected.sum(axis=-1, keepdims=True)
    return np.asarray(((selected - expected) ** 2 / np.maximum(expected, 1e-12)).sum(axis=-1))


def lowest_ratio(rates: Array) -> Array:
    """The lowest rate over the highest, over the last axis; 1 where nobody is selected."""
    lowest, highest = rates.min(axis=-1), rates.max(axis=-1)
    return np.asarray(np.divide(lowest, highest, out=np.ones_like(lowest), where=highest > 0))


def upper_tail(sizes: list[int]) -> float:
    """Any ordered pair of an attribute's groups can fail an audit, so the pairs share ALPHA."""
    return ALPHA / max(1, sum(size * (size - 1) for size in sizes))


def membership(labels: list[str | None]) -> tuple[list[str], Array]:
    """The groups in their order of appearance, and a matrix [labels, groups] of 0 and 1."""
    groups = [label for label in dict.fromkeys(labels) if label is not None]
    columns = {group: column for column, group in enumerate(groups)}
    matrix = np.zeros((len(labels), len(groups)), np.float32)
    for row, label in enumerate(labels):
        if label is not None:
            matrix[row, columns[label]] = 1
    return groups, matrix


def resampling_weights(rng: np.random.Generator, units: int, resamples: int) -> Array:
    """[resamples, units]: how often each unit is drawn."""
    return rng.multinomial(units, np.full(units, 1 / units), resamples).astype(np.float32)


def intersection(sex: str | None, race: str | None) -> str | None:
    return f"{race} {sex}" if sex and race else None


def headline(attributes: list[Attribute]) -> Attribute:
    """The attribute whose flip rate and group gap stand for the whole audit."""
    return "sex+race" if "sex+race" in attributes else attributes[0]
