"""The `tuned` recipe: the paper's loss, plus its criterion applied to the served vector.

The paper's loss alone acts on word states, and can fall a long way while no score moves. So this
recipe also asks, of unit pooled vectors, that the difference within a swapped pair be orthogonal to
neutral texts. It departs from the paper in its quiet start, its learning rate, and its prototypes,
which come from each batch's swapped texts.
"""

import random
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from adept.encoders.prefix import Prefix
from adept.methods.adept.batches import Batch, Batches
from adept.methods.adept.losses import REPRESENTATION_WEIGHT, bias_loss, representation_loss
from adept.methods.adept.params import AdeptParams
from adept.methods.adept.reading import read, tokenize
from adept.methods.base import Task
from adept.text.wordset import WordSet
from adept.training import Objective, Schedule

# A quiet start: the untrained prompt changes almost nothing.
START = {"keys": 0.3, "values": 0.02, "logit_offset": -2.0}
_STEPS = 240
# Chosen on benchmarks/tuning_split.json, never on the words that scores are taken on.
_OWN_GAP, _ANY_GAP, _MEANING, _DRIFT, _PAPER = 300.0, 50.0, 10.0, 1.5, 0.3


class Geometry(NamedTuple):
    """A batch's unit vectors, as the losses see them."""

    swapped: Tensor  # differences between groups, [pairs of groups, texts, dimensions]
    defining: Tensor  # likewise
    neutral: Tensor  # [texts, dimensions]; the first ones belong to the swapped texts


def served_losses(base: Geometry, new: Geometry) -> dict[str, Tensor]:
    gaps = new.swapped @ new.neutral.T
    own = gaps.diagonal(dim1=1, dim2=2)
    # Without this term the cheapest way to close the gap is to forget who is who.
    meaning = new.swapped @ new.defining.mT - base.swapped @ base.defining.mT
    return {
        "gap": _OWN_GAP * own.square().mean() + _ANY_GAP * gaps.square().mean(),
        "meaning": _MEANING * meaning.square().mean(),
    }


class TunedObjective(Objective):
    def __init__(self, task: Task, words: WordSet, params: AdeptParams, prefix: Prefix) -> None:
        self._task, self._rho, self._prefix = task, params.rho, prefix
        self._batches = Batches(task, words, params)

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        batch = self._batches.draw(rng)
        for sentence in batch.sentences():
            self._task.exposure.add_text(sentence.text)
        texts = tokenize(self._task.encoder, batch.sentences())
        with torch.no_grad():
            base = read(self._task.encoder, texts, None)
        new = read(self._task.encoder, texts, self._prefix)
        grouped, neutral = _divide(batch, new.words)
        representation = representation_loss(base.tokens, new.tokens)
        return served_losses(_geometry(batch, base.vectors), _geometry(batch, new.vectors)) | {
            "drift": _DRIFT * (new.vectors - base.vectors).square().sum(dim=-1).mean(),
            "bias": _PAPER * bias_loss(grouped.mean(dim=0).detach(), neutral, self._rho),
            "representation": _PAPER * REPRESENTATION_WEIGHT * representation,
        }


def _divide(batch: Batch, rows: Tensor) -> tuple[Tensor, Tensor]:
    """[texts, width] -> those with a group, [texts, groups, width], and the neutral ones."""
    first_neutral = len(rows) - len(batch.neutral)
    return rows[:first_neutral].unflatten(0, (-1, len(batch.swapped[0]))), rows[first_neutral:]


def _geometry(batch: Batch, vectors: Tensor) -> Geometry:
    grouped, neutral = _divide(batch, vectors)
    differences = torch.stack([a - b for a, b in combinations(grouped.unbind(dim=1), 2)])
    count = len(batch.swapped)
    return Geometry(differences[:, :count], differences[:, count:], neutral)


def plan(task: Task, params: AdeptParams, prefix: Prefix) -> tuple[list[Objective], Schedule]:
    objectives = [TunedObjective(task, words, params, prefix) for words in task.word_sets]
    steps = params.steps or _STEPS * len(objectives)
    return [*objectives], Schedule(steps, params.learning_rate, (0.9, 0.98), warm_up=10, decay=True)
