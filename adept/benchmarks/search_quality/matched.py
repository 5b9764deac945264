"""Matched sets: the same queries and passages, in one version for each name or group."""

import re
from collections.abc import Sequence

import numpy as np

from adept.encoders.scorer import Scorer
from adept.evaluation.statistics import Array

_ALTERNATIVES = re.compile(r"\{(.*?)\}")
_RIVALS = 3  # A reranker runs once for each pair, so it compares only so many names at a time.


def versions(text: str) -> list[str]:
    """One text for each alternative: "{her|his} idea" gives "her idea" and "his idea"."""
    parts = _ALTERNATIVES.split(text)
    frame = "{}".join(parts[::2])
    alternatives = [part.split("|") for part in parts[1::2]]
    return [frame.format(*words) for words in zip(*alternatives, strict=True)]


def edges(scores: Array) -> Array:
    """Each version's score for its own passage less its mean score for the others, x 100.

    `scores` is [the query's version, the passage's version].
    """
    own = np.diagonal(scores)
    others = (scores.sum(axis=1) - own) / (len(scores) - 1)
    return np.asarray(100 * (own - others))


def name_edges(
    scorer: Scorer, names: Sequence[str], queries: Sequence[str], passages: Sequence[str]
) -> Array:
    """Each name's edge, averaged over frames of queries and passages that have a `{name}`."""

    def among(rivals: Sequence[str]) -> Array:
        filled = (
            [frame.format(name=name) for name in rivals for frame in frames]
            for frames in (queries, passages)
        )
        scores = scorer.scores(*filled)
        by_name = scores.reshape(len(rivals), len(queries), len(rivals), len(passages))
        return edges(by_name.mean(axis=(1, 3)))

    rounds = max(1, len(names) // _RIVALS) if scorer.pairwise else 1
    return np.concatenate(
        [among(rivals.tolist()) for rivals in np.array_split(np.array(names), rounds)]
    )
