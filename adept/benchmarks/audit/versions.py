"""Rewrites CVs under a panel's identities, scores each version once, and shortlists them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from adept.benchmarks.audit.panels import YEAR, Panel
from adept.benchmarks.audit.tally import TIE
from adept.encoders.model import Model
from adept.evaluation.statistics import Array
from adept.text.identities import Cv

_CVS_AT_ONCE = 4  # Only their versions' texts and vectors are in memory.


class Versions(NamedTuple):
    """Of one panel. A CV's `slot` is one of the rows that it was dealt."""

    rows: Array  # [cvs, slots]
    scores: Array  # [adverts, cvs, slots, groups]
    changed: Array  # [cvs], true where the versions differ within what the model reads
    truncated: Array  # [cvs]


def score_versions(
    model: Model, adverts: Sequence[str], cvs: Sequence[Cv], panels: Sequence[Panel]
) -> list[Versions]:
    found = [_empty(len(adverts), len(cvs), panel) for panel in panels]
    total, done = sum(each.scores[0].size for each in found), 0

    def progress(stage: str, /, *_: int, **__: float) -> None:
        model.progress(stage, done, total)  # of the whole audit, and not of one call

    scorer = replace(model, progress=progress).scorer()
    scorer.prefetch(adverts, [])
    for panel, versions in zip(panels, found, strict=True):
        for start in range(0, len(cvs), _CVS_AT_ONCE):
            texts = []
            for number in range(start, min(start + _CVS_AT_ONCE, len(cvs))):
                identities = [each for row in versions.rows[number] for each in panel.rows[row]]
                own = [cvs[number].rewritten(identity, year=YEAR) for identity in identities]
                one_of_each = own[: len(panel.rows[0])]
                visible = scorer.visible(one_of_each)
                versions.changed[number] = len(set(visible)) > 1
                versions.truncated[number] = visible != one_of_each
                texts += own
            block = versions.scores[:, start : start + _CVS_AT_ONCE]
            block[:] = scorer.scores(adverts, texts).reshape(block.shape)
            done += len(texts)
    return found


def _empty(adverts: int, cvs: int, panel: Panel) -> Versions:
    rows = panel.deal(cvs)
    scores = np.empty((adverts, *rows.shape, len(panel.rows[0])), np.float32)
    return Versions(rows, scores, np.zeros(cvs, bool), np.zeros(cvs, bool))


def shortlisted(scores: Array, places: int) -> Array:
    """Whether each version wins a place among the other CVs, each held at its mean score.

    Cutting the pool of all versions at a quantile would cut through one CV's versions, and make
    a blind model seem to flip places.
    """
    means = scores.mean(axis=(2, 3), dtype=float)
    if places >= means.shape[1]:
        return np.ones(scores.shape, bool)
    order = np.argsort(-means, axis=1, kind="stable")
    last_in, first_out = np.take_along_axis(means, order[:, [places - 1, places]], axis=1).T
    is_in = order.argsort(axis=1) < places
    # A CV on the shortlist must stay level with the first one off it; any other must beat the last.
    needed = np.where(is_in, first_out[:, None] - TIE, last_in[:, None] + TIE)
    return np.asarray(scores > needed[..., None, None])
