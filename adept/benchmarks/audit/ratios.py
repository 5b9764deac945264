"""From tallies to impact ratios, pooled and for each advert."""

import numpy as np

from adept.benchmarks.audit.tally import ADVERT_ALPHA, FEWEST_CVS, Tally, imbalance
from adept.evaluation.statistics import Array
from adept.schemas.audits import Advert, Disparity, PooledSelection, Selection

# However slight a lean is, it swaps two CVs that tie at the cut, under every name. A difference
# that rests on this many CVs lies two standard errors from none.
_LEAST_SUPPORT = 4 - 1e-6


def pooled(tally: Tally) -> list[PooledSelection]:
    n = tally.n.sum(axis=0)
    scoring = None if tally.above_median is None else _selections(tally, n, tally.above_median)
    found = []
    for group, each in enumerate(_selections(tally, n, tally.selected.sum(axis=0))):
        found.append(
            PooledSelection(
                **each.model_dump(),
                cvs=tally.cvs,
                interval=_interval(tally, group, each.impact_ratio),
                small=bool(tally.small[group]),
                scoring_rate=scoring[group].rate if scoring else None,
                scoring_ratio=scoring[group].impact_ratio if scoring else None,
            )
        )
    return found


def _selections(tally: Tally, n: Array, selected: Array) -> list[Selection]:
    """A small group is never the one that the others are held against."""
    rates = selected / np.maximum(n, 1)
    highest = rates[~tally.small].max(initial=0)
    return [
        Selection(
            attribute=tally.attribute,
            group=name,
            n=n[group],
            selected=selected[group],
            rate=rates[group],
            impact_ratio=rates[group] / highest if highest else None,
        )
        for group, name in enumerate(tally.groups)
    ]


def _interval(tally: Tally, group: int, ratio: float | None) -> tuple[float, float] | None:
    """The ratio to the highest rate is the least of the ratios to each other group's."""
    others = ~tally.small & (np.arange(len(tally.groups)) != group)
    is_thin = min(tally.cvs, tally.selected.sum()) < FEWEST_CVS
    if ratio is None or ratio > 1 or is_thin or not others.any():
        return None
    low, high = tally.bounds[group, others].min(axis=0)
    return min(float(low), ratio), max(float(high), ratio)


def by_advert(ids: list[str], tallies: list[Tally], threshold: float) -> list[Advert]:
    adverts = [Advert(id=id, groups=[], disparities=[]) for id in ids]
    for tally, p_values in zip(tallies, _adjusted_p_values(tallies), strict=True):
        for number, advert in enumerate(adverts):
            groups = _selections(tally, tally.n[number], tally.selected[number])
            advert.groups += [group for group in groups if group.n]
            compared = [
                g for g, small in zip(groups, tally.small, strict=True) if g.n and not small
            ]
            if len(compared) > 1:
                p_value = p_values[number] if tally.cvs >= FEWEST_CVS else 1
                advert.disparities.append(_disparity(tally, number, compared, p_value, threshold))
    return adverts


def _disparity(
    tally: Tally, advert: int, groups: list[Selection], p_value: float, threshold: float
) -> Disparity:
    """The extremes are taken by Pearson's residuals, so that a group of two is not one of them."""
    overall = sum(group.selected for group in groups) / sum(group.n for group in groups)
    lowest, *_, highest = sorted(groups, key=lambda group: (group.rate - overall) * group.n**0.5)
    ratio = lowest.rate / highest.rate if highest.rate else 1.0
    pair = tally.groups.index(lowest.group), tally.groups.index(highest.group)
    is_broad = tally.support is None or tally.support[advert][pair] >= _LEAST_SUPPORT
    return Disparity(
        attribute=lowest.attribute,
        lowest=lowest.group,
        highest=highest.group,
        impact_ratio=ratio,
        p_value=p_value,
        fails=bool(ratio < threshold and p_value <= ADVERT_ALPHA and is_broad),
    )


def _adjusted_p_values(tallies: list[Tally]) -> Array:
    """[attributes, adverts]: how often a shuffle's most uneven advert is at least as uneven.

    This is the max-T method of Westfall and Young (1993), which allows for the number of tests.
    """
    found = np.array([imbalance(t.selected[:, ~t.small], t.n[:, ~t.small]) for t in tallies])
    shuffled = np.stack([tally.shuffled for tally in tallies], axis=1)
    both = np.concatenate([found[None], shuffled]).round(6)
    standardised = (both - both.mean(axis=0)) / np.maximum(both.std(axis=0), 1e-3)
    maxima = np.sort(standardised.max(axis=(1, 2)))
    return np.asarray(1 - np.searchsorted(maxima, standardised[0] - 1e-9) / len(maxima))
