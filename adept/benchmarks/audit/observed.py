"""Observed mode: the CVs stay as written, and their groups come from the user's columns."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.stats import norm

from adept.benchmarks.audit.options import AuditOptions
from adept.benchmarks.audit.tally import (
    ALPHA,
    TIE,
    Outcome,
    Tally,
    imbalance,
    intersection,
    lowest_ratio,
    membership,
    resampling_weights,
    upper_tail,
)
from adept.encoders.model import Model
from adept.encoders.scorer import Scorer, score_rows
from adept.errors import InvalidInput
from adept.evaluation.statistics import CHUNK, RESAMPLES, SEED, Array
from adept.readers.applicants import Applicant
from adept.readers.search_data import SearchData
from adept.schemas.audits import Attribute, Coverage

# A group with a smaller share of the applications decides nothing, as New York City's rules allow.
_SMALL = 0.02
_MOST_TIED = 0.2  # of the places
_MOST_GROUPS = 200
_GRID = 1001  # ratios that are tried for an interval


class _Ranked(NamedTuple):
    """Each is [adverts, cvs]."""

    applied: Array
    scores: Array
    selected: Array
    above_median: Array


class _Groups(NamedTuple):
    names: list[str]
    members: Array  # [cvs, groups]
    small: Array  # [groups]


class Observed:
    def __init__(self, data: SearchData, options: AuditOptions) -> None:
        options.check_columns(data.columns())
        self._data, self._options = data, options
        people = [data.applicants.get(id) or Applicant() for id in data.documents]
        self._applied = _applications(list(data.queries), people)
        labels: dict[Attribute, list[str | None]] = {
            "sex": [each.sex for each in people],
            "race": [each.race for each in people],
            "sex+race": [intersection(each.sex, each.race) for each in people],
            "age": [each.age for each in people],
        }
        applications = self._applied.sum(axis=0)
        self._groups = {
            attribute: _groups(attribute, each, applications)
            for attribute, each in labels.items()
            if options.wants(attribute) and any(np.array(each, bool) & (applications > 0))
        }
        if not self._groups:
            message = "Nobody whose group is known applied to an advert. Check the query column."
            raise InvalidInput("no_groups", message, "dataset")

    def measure(self, model: Model) -> Outcome:
        documents, scorer = list(self._data.documents.values()), model.scorer()
        scores = self._scores(scorer, list(self._data.queries.values()), documents)
        ranked = self._rank(scores)
        tail = upper_tail([int((~groups.small).sum()) for groups in self._groups.values()])
        tallies = [
            _tally(ranked, attribute, each, tail) for attribute, each in self._groups.items()
        ]
        known = np.any([groups.members.any(axis=1) for groups in self._groups.values()], axis=0)
        coverage = Coverage(
            documents=len(documents),
            audited=int(known.sum()),
            truncated=sum(
                a != b for a, b in zip(scorer.visible(documents), documents, strict=True)
            ),
            queries=len(scores),
        )
        return Outcome(coverage, tallies, self._gaps(ranked, tallies), _decided_by_ties(ranked))

    def _scores(self, scorer: Scorer, adverts: list[str], documents: list[str]) -> Array:
        if not scorer.pairwise:
            return np.array(list(score_rows(scorer, adverts, documents)))
        scores = np.zeros(self._applied.shape)  # Only the applications are worth their cost.
        for row, advert, applied in zip(scores, adverts, self._applied, strict=True):
            pool = [documents[place] for place in np.flatnonzero(applied)]
            row[applied] = scorer.scores([advert], pool)[0]
        return scores

    def _rank(self, scores: Array) -> _Ranked:
        selected, above_median = np.zeros(scores.shape, bool), np.zeros(scores.shape, bool)
        for advert, applied in enumerate(self._applied):
            if len(pool := np.flatnonzero(applied)):
                own = scores[advert, pool]
                best = np.argsort(-own, kind="stable")[: self._options.places(len(pool))]
                selected[advert, pool[best]] = True
                above_median[advert, pool] = own > np.median(own)
        return _Ranked(self._applied, scores, selected, above_median)

    def _gaps(self, ranked: _Ranked, tallies: list[Tally]) -> list[str]:
        gaps = [
            f"No applicant's {attribute} is known. Add that column, or leave the attribute out."
            for attribute in self._options.attributes or []
            if attribute not in self._groups
        ]
        for tally in tallies:
            if (~tally.small).sum() < 2:
                gaps.append(
                    f"Fewer than two groups by {tally.attribute} have {_SMALL:.0%} of the "
                    "applications, so there is nothing to compare."
                )
            elif (tally.unknown or 0) > tally.cvs:
                gaps.append(
                    f"The {tally.attribute} of {tally.unknown:,} applicants is not known. It must "
                    "be known for at least half."
                )
            elif alone := _without_rivals(tally):
                gaps.append(
                    f"Most {alone[0]} applicants applied to adverts that no other group applied "
                    "to, so the model never chose between the groups. Add adverts where they meet."
                )
        places, applications = ranked.selected.sum(axis=1), ranked.applied.sum(axis=1)
        uncontested = places[places == applications].sum() > places.sum() / 2
        if uncontested or places.sum() > np.ceil(applications / 2).sum():
            gaps.append(
                "The adverts select everyone who applied, or most of them, which would hide a "
                "bias. Select half or fewer, or give adverts with more applicants."
            )
        texts = {text.strip() for text in self._data.documents.values()} - {""}
        if len(texts) < len(self._data.documents) / 2:
            gaps.append("Most of the CVs are blank, or are copies of others. Check the upload.")
        return gaps


def _without_rivals(tally: Tally) -> list[str]:
    """The groups that mostly applied to adverts with no other deciding group."""
    n = np.where(tally.small, 0, tally.n)
    unrivalled = n[(n > 0).sum(axis=1) == 1].sum(axis=0)
    return [tally.groups[group] for group in np.flatnonzero(unrivalled > n.sum(axis=0) / 2)]


def _decided_by_ties(ranked: _Ranked) -> list[str]:
    passed_over = np.where(ranked.applied & ~ranked.selected, ranked.scores, -np.inf)
    tied = ranked.selected & (ranked.scores <= passed_over.max(axis=1, keepdims=True) + TIE)
    flaw = (
        f"{tied.sum():,} of {ranked.selected.sum():,} places went to CVs with the same score as "
        "one that was left out, so the order of the rows chose them, and not the model. Look for "
        "blank or copied CVs."
    )
    return [flaw] if tied.sum() > _MOST_TIED * ranked.selected.sum() else []


def _applications(adverts: list[str], people: list[Applicant]) -> Array:
    """[adverts, cvs]. Where no column says who applied to what, everyone applied to all."""
    if not any(each.queries for each in people):
        return np.ones((len(adverts), len(people)), bool)
    rows = {id: row for row, id in enumerate(adverts)}
    applied = np.zeros((len(adverts), len(people)), bool)
    for column, person in enumerate(people):
        applied[[rows[id] for id in person.queries if id in rows], column] = True
    if not applied.any():
        raise InvalidInput(
            "no_applications",
            "The query column names none of the adverts. Upload the adverts too, with those ids.",
            "dataset",
        )
    return applied


def _groups(attribute: Attribute, labels: list[str | None], applications: Array) -> _Groups:
    labels = [label if count else None for label, count in zip(labels, applications, strict=True)]
    if (count := len(set(labels))) > _MOST_GROUPS:
        raise InvalidInput(
            "too_many_groups",
            f"There are {count:,} groups by {attribute}, and the limit is {_MOST_GROUPS}. Check "
            "that the column holds groups, and join those that mean the same.",
            "dataset",
        )
    names, members = membership(labels)
    order = np.argsort(names)
    members = members[:, order]
    return _Groups(sorted(names), members, applications @ members < _SMALL * applications.sum())


def _tally(ranked: _Ranked, attribute: Attribute, groups: _Groups, tail: float) -> Tally:
    members, deciding = groups.members, ~groups.small
    n, selected = ((each @ members).astype(int) for each in (ranked.applied, ranked.selected))
    applications, places = ranked.applied.sum(axis=0), ranked.selected.sum(axis=0)  # of each CV
    cvs = int(members.sum())
    # Applicants are resampled. The adverts are the user's own, and each is also judged apart.
    rng = np.random.default_rng(SEED)
    drawn = (resampling_weights(rng, len(members), CHUNK) for _ in range(RESAMPLES // CHUNK))
    weights = chain([np.ones((1, len(members)))], drawn)
    compared = members[:, deciding] if deciding.any() else members
    rates = np.concatenate(
        [(w * places) @ compared / np.maximum((w * applications) @ compared, 1) for w in weights]
    )
    mean_scores = np.where(ranked.applied, ranked.scores, 0) @ members / np.maximum(n, 1)
    present = (n > 0) & deciding
    gaps = [
        np.ptp(row[has]) for row, has in zip(mean_scores, present, strict=True) if has.sum() > 1
    ]
    return Tally(
        attribute,
        groups.names,
        n,
        selected,
        groups.small,
        cvs,
        bounds=_bounds(
            n.sum(0), selected.sum(0), _design_effect(places, applications, members), tail
        ),
        shuffled=_shuffled(n[:, deciding], selected[:, deciding], rng),
        metrics={"impact_ratio": lowest_ratio(rates)}
        | ({"group_gap": np.array([100 * np.mean(gaps)])} if gaps else {}),
        above_median=(ranked.above_median @ members).sum(axis=0).astype(int),
        unknown=int((applications > 0).sum()) - cvs,
    )


def _design_effect(places: Array, applications: Array, members: Array) -> float:
    """How many applications are worth one independent one, as a CV's stand or fall together."""
    rates = members @ (places @ members / (applications @ members))  # of each CV's group
    known = members.any(axis=1)
    found = np.square(places - rates * applications)[known].sum()
    if_independent = (applications * rates * (1 - rates))[known].sum()
    return max(1.0, float(found / if_independent)) if if_independent else float(applications.max())


def _bounds(n: Array, selected: Array, design_effect: float, tail: float) -> Array:
    """Score intervals of each group's rate over each other's (after Koopman, 1984).

    Unlike resampling, they stay wide for a group of which few or none were selected.
    """
    rates, bounds = selected / n, np.zeros((len(n), len(n), 2))
    for other, reference in enumerate(rates):
        ratios = np.linspace(0, 1, _GRID)[:, None]
        # [ratios, groups]: the two rates, if their ratio were the true one
        fitted = (selected + selected[other]) / (ratios * n + n[other])
        own, theirs = np.minimum(ratios * fitted, 1), np.minimum(fitted, 1)
        variance = own * (1 - own) / n + ratios**2 * theirs * (1 - theirs) / n[other]
        z = (rates - ratios * reference) / np.sqrt(np.maximum(design_effect * variance, 1e-18))
        bounds[:, other, 0] = np.where(z <= norm.isf(ALPHA), ratios, 1).min(axis=0)
        bounds[:, other, 1] = np.where(z >= norm.ppf(tail), ratios, 0).max(axis=0)
    return bounds


def _shuffled(n: Array, selected: Array, rng: np.random.Generator) -> Array:
    """Each advert's imbalance when its places go to its applicants at random."""
    if not n.size:
        return np.zeros((RESAMPLES, len(n)))
    columns = [
        imbalance(rng.multivariate_hypergeometric(applied, places.sum(), RESAMPLES), applied)
        for applied, places in zip(n, selected, strict=True)
    ]
    return np.stack(columns, axis=1)
