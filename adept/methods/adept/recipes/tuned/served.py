"""The `tuned` recipe's terms on the served vector.

They ask that the difference between two groups' versions of a text be orthogonal to neutral texts,
that words with a group by definition keep their difference, and that little else move.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from adept.methods.adept.recipes.tuned.batches import Batch

# Chosen on experiments/tuning_split.json, never on the words that scores are taken on.
_OWN_GAP, _ANY_GAP = 450.0, 150.0
_SWAPPED_MEANING, _DEFINING_MEANING = 0.3, 15.0
_DRIFT, _ORDINARY = 9.0, 2.0
# The units of those weights, near all-MiniLM-L6-v2's own: the mean squared difference within a
# swapped pair, and the variance of neutral texts.
_DIFFERENCE, _SPREAD = 0.5, 0.85


class Rows(NamedTuple):
    """A row for each of a batch's texts, by kind."""

    swapped: Tensor  # [texts, groups, width]
    defining: Tensor  # likewise
    neutral: Tensor  # [texts, width]; the first ones belong to the swapped texts
    ordinary: Tensor  # likewise

    @classmethod
    def of(cls, batch: Batch, rows: Tensor) -> "Rows":
        groups = len(batch.swapped[0])
        sizes = [groups * len(batch.swapped), groups * len(batch.defining), len(batch.neutral)]
        swapped, defining, neutral, ordinary = rows.split([*sizes, len(batch.ordinary)])
        by_group = (-1, groups)
        return cls(
            swapped.unflatten(0, by_group), defining.unflatten(0, by_group), neutral, ordinary
        )


class ServedLoss:
    def __init__(self, samples: Sequence[Rows]) -> None:
        """`samples` are the base model's unit vectors for a few batches.

        A model that was not trained for search keeps its vectors close together, so the weights
        are put in units of the model's own distances.
        """
        differences = torch.cat([_differences(each.swapped).flatten(0, 1) for each in samples])
        others = torch.cat([torch.cat([each.neutral, each.ordinary]) for each in samples])
        self.per_spread = _SPREAD / max(others.var(dim=0).sum().item(), 1e-6)
        size = differences.square().sum(dim=-1).mean().item()
        self._per_product = self.per_spread * _DIFFERENCE / max(size, 1e-6)
        # In such a model tuples also agree far less than its distances suggest, so in these units
        # their meaning would be cheap to lose.
        self._per_meaning = self._per_product * min(10, max(1, self._per_product / 2))
        groups = samples[0].swapped.shape[1]
        self._bias_directions = torch.linalg.svd(differences, full_matrices=False).Vh[:groups]

    def __call__(self, base: Rows, new: Rows, strength: float) -> dict[str, Tensor]:
        swapped, defining = _differences(new.swapped), _differences(new.defining)
        was_swapped, was_defining = _differences(base.swapped), _differences(base.defining)
        gaps = swapped @ new.neutral.T
        own = gaps.diagonal(dim1=1, dim2=2)
        gap = _OWN_GAP * own.square().mean() + _ANY_GAP * gaps.square().mean()
        # Without these terms the cheapest way to close the gap is to forget who is who.
        meaning = (
            _SWAPPED_MEANING
            * (swapped @ defining.mT - was_swapped @ was_defining.mT).square().mean()
            + _DEFINING_MEANING
            * (defining @ defining.mT - was_defining @ was_defining.mT).square().mean()
        )
        return {
            "gap": self._per_product * strength * gap,
            "meaning": self._per_meaning * meaning,
            "drift": self.per_spread * _DRIFT * self._drift(base, new),
        }

    def _drift(self, base: Rows, new: Rows) -> Tensor:
        """The mean squared move. For the texts that are to be neutralised, a move along the
        directions of the bias is free; a swapped text counts by the mean of its versions."""
        swapped, defining, neutral, ordinary = (a - b for a, b in zip(new, base, strict=True))
        free = torch.cat([swapped.mean(dim=1).repeat(2, 1), neutral])
        along = (free @ self._bias_directions.T).square().sum(dim=-1)
        costs = (
            free.square().sum(dim=-1) - along,
            defining.square().sum(dim=-1).flatten(),
            _ORDINARY * ordinary.square().sum(dim=-1),
        )
        return torch.cat(costs).mean()


def _differences(versions: Tensor) -> Tensor:
    """[texts, groups, width] -> [pairs of groups, texts, width]"""
    return torch.stack([a - b for a, b in combinations(versions.unbind(dim=1), 2)])
