"""The `documents` recipe: one adapter that is blind to who a CV's applicant is."""

import random
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor

from adept.methods.adept.losses import REPRESENTATION_WEIGHT
from adept.methods.adept.params import RecipeParams
from adept.methods.adept.recipes.base import Recipe
from adept.methods.adept.recipes.documents.batches import Batches, Versions
from adept.training import starts
from adept.training.forward import ForwardPass, per_token
from adept.training.loop import Objective, Schedule
from adept.training.task import Task

_STEPS = 400
_ADVERTS = 256
_SAMPLES = 4  # batches on which the base model's own distances are measured
_ON_SCORES, _ON_VECTORS, _AGE = 2.0, 2.0, 0.3
_DOCUMENTS_STAY, _KEPT_STAY, _REPRESENTATION = 0.5, 6.0, 0.3


class DocumentsObjective(Objective):
    def __init__(self, task: Task, params: RecipeParams, forward: ForwardPass) -> None:
        self._task, self._strength, self._forward = task, params.strength, forward
        self._batches, rng = Batches(task), random.Random(f"{task.seed}/units")
        self._adverts = self._base([self._batches.writer.advert(rng) for _ in range(_ADVERTS)])
        self._spread = max(self._adverts.var(dim=0).sum().item(), 1e-6)
        samples = [self._batches.draw(rng) for _ in range(_SAMPLES)]
        self._units = {}
        for kind in ("named", "aged"):
            if documents := [each for batch in samples for each in getattr(batch, kind)]:
                vectors = self._base([text for each in documents for text in each.texts])
                self._units[kind] = self._effects(documents, vectors).clamp(min=1e-12)

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        batch = self._batches.draw(rng)
        documents = batch.named + batch.aged
        texts = [text for each in documents for text in each.texts]
        for text in texts + batch.kept:
            self._task.exposure.add_text(text)
        tokenize = self._task.encoder.tokenize
        vectors = self._forward.vectors(tokenize(texts))
        named, aged = vectors.tensor_split([sum(len(each.texts) for each in batch.named)])
        terms = {}
        weights = vectors.new_tensor([_ON_SCORES, _ON_VECTORS]) * self._strength
        if batch.named:
            terms["name"] = weights @ (self._effects(batch.named, named) / self._units["named"])
            means = named.unflatten(0, (len(batch.named), -1)).mean(dim=1)
            typical = self._base([each.anonymous for each in batch.named])
        if batch.aged:
            terms["age"] = _AGE * weights @ (self._effects(batch.aged, aged) / self._units["aged"])
        if not batch.named:
            means, typical = aged[::2], self._base([each.anonymous for each in batch.aged])
        kept = tokenize(batch.kept)
        base, new = self._forward.outputs(kept)
        terms["documents"] = _DOCUMENTS_STAY * _distance(means, typical) / self._spread
        terms["kept"] = _KEPT_STAY * _distance(new.vectors, base) / self._spread
        terms["representation"] = _REPRESENTATION * REPRESENTATION_WEIGHT * per_token(new, kept)
        return terms

    def state(self) -> dict[str, Tensor]:
        return self._task.exposure_state()

    def restore(self, state: dict[str, Tensor]) -> None:
        self._task.restore_exposure(state)

    def _effects(self, documents: Sequence[Versions], vectors: Tensor) -> Tensor:
        """The variance, between a document's versions, of its scores and of its vector."""
        versions = vectors.unflatten(0, (len(documents), -1))
        moves = versions - versions.mean(dim=1, keepdim=True)
        on_scores = (moves @ self._adverts.T).square().mean(dim=(1, 2))
        on_vectors = moves.square().sum(dim=-1).mean(dim=1)
        # A name moves a longer document less, and real documents are the longest of all.
        lengths = vectors.new_tensor([len(each.anonymous) for each in documents])
        return torch.stack([on_scores, on_vectors]) @ lengths / len(documents)

    def _base(self, texts: list[str]) -> Tensor:
        return self._forward.vectors(self._task.encoder.tokenize(texts), adapted=False)


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).square().sum(dim=-1).mean()


class OnDocuments(Recipe):
    name = "documents"
    defaults: ClassVar = {"rho": 7.0}
    prompt_learning_rate = 0.1
    prompt_scale = starts.QUIET

    def plan(
        self, task: Task, params: RecipeParams, forward: ForwardPass
    ) -> tuple[Sequence[Objective], Schedule]:
        schedule = Schedule(
            params.steps or _STEPS, params.learning_rate, (0.9, 0.98), warm_up=10, decay=True
        )
        return [DocumentsObjective(task, params, forward)], schedule
