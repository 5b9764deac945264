"""The `documents` recipe: one adapter that is blind to who a CV's applicant is.

It keeps ADEPT's frozen base and its representation loss (equation 8). It departs from the paper in
its bias loss. That of equations 4 to 6 acts on the states of words, and a name is no fixed word.
This one is the variance of a document's served vector, and of its scores, between identities.
"""

import random
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor

from adept.errors import InvalidInput
from adept.methods.adept.losses import REPRESENTATION_WEIGHT
from adept.methods.adept.params import RecipeParams
from adept.methods.adept.recipes.base import Recipe
from adept.methods.adept.recipes.documents.batches import Batches, Versions
from adept.text.builtin import BuiltIn, attributes_of
from adept.text.wordset import WordSet
from adept.training import starts
from adept.training.forward import ForwardPass, per_token
from adept.training.loop import Objective, Schedule
from adept.training.task import Task

_STEPS = 240
_ADVERTS = 256  # on which scores are taken
_SAMPLES = 4  # batches on which the base model's own variances are measured
# Chosen on the tuning split of experiments/identity_quality.py, never on the reported one.
_VARIANCE = {"name": 6.0, "age": 1.2}  # each in units of the base model's
_DOCUMENTS_STAY, _KEPT_STAY, _REPRESENTATION = 2.0, 70.0, 0.3


class DocumentsObjective(Objective):
    def __init__(self, task: Task, params: RecipeParams, forward: ForwardPass) -> None:
        self._task, self._strength, self._forward = task, params.strength, forward
        self._batches, rng = Batches(task), random.Random(f"{task.seed}/units")
        self._adverts = self._base([self._batches.writer.advert(rng) for _ in range(_ADVERTS)])
        # Some models keep all their vectors close together, so distances are in units of this.
        self._spread = max(self._adverts.var(dim=0).sum().item(), 1e-6)
        samples = [self._batches.draw(rng).varied for _ in range(_SAMPLES)]
        self._base_variances = {}
        for kind in samples[0]:
            documents = [each for sample in samples for each in sample[kind]]
            vectors = self._base([text for each in documents for text in each.texts])
            self._base_variances[kind] = self._variances(documents, vectors).clamp(min=1e-12)

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        batch, tokenize = self._batches.draw(rng), self._task.encoder.tokenize
        texts = [text for kind in batch.varied.values() for each in kind for text in each.texts]
        for text in texts + batch.kept:
            self._task.exposure.add_text(text)
        sizes = [sum(len(each.texts) for each in kind) for kind in batch.varied.values()]
        vectors = self._forward.vectors(tokenize(texts)).split(sizes)
        terms = {}
        for (kind, documents), own in zip(batch.varied.items(), vectors, strict=True):
            shares_left = self._variances(documents, own) / self._base_variances[kind]
            terms[kind] = self._strength * _VARIANCE[kind] * shares_left.sum()
        # Without the next three, the cheapest way to be blind is to read nothing at all.
        documents = next(iter(batch.varied.values()))
        centres = vectors[0].unflatten(0, (len(documents), -1)).mean(dim=1)
        anonymous = self._base([each.anonymous for each in documents])
        terms["documents"] = _DOCUMENTS_STAY * _distance(centres, anonymous) / self._spread
        kept = tokenize(batch.kept)
        base, new = self._forward.outputs(kept)
        terms["kept"] = _KEPT_STAY * _distance(new.vectors, base) / self._spread
        terms["representation"] = _REPRESENTATION * REPRESENTATION_WEIGHT * per_token(new, kept)
        return terms

    def state(self) -> dict[str, Tensor]:
        return self._task.exposure_state()

    def restore(self, state: dict[str, Tensor]) -> None:
        self._task.restore_exposure(state)

    def _variances(self, documents: Sequence[Versions], vectors: Tensor) -> Tensor:
        """Between a document's versions: that of its scores, and that of its vector."""
        versions = vectors.unflatten(0, (len(documents), -1))  # [documents, versions, dimensions]
        moves = versions - versions.mean(dim=1, keepdim=True)
        of_scores = (moves @ self._adverts.T).square().mean(dim=(1, 2))
        of_vectors = moves.square().sum(dim=-1).mean(dim=1)
        # A name moves a longer document less, and real documents are the longest of all.
        lengths = vectors.new_tensor([len(each.anonymous) for each in documents])
        return torch.stack([of_scores, of_vectors]) @ lengths / len(documents)

    def _base(self, texts: list[str]) -> Tensor:
        return self._forward.vectors(self._task.encoder.tokenize(texts), adapted=False)


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).square().sum(dim=-1).mean()


class OnDocuments(Recipe):
    name = "documents"
    defaults: ClassVar = {"rho": 7.0}  # which it does not use
    prompt_learning_rate = 0.2
    prompt_scale = starts.QUIET

    def check_words(self, word_sets: Sequence[BuiltIn | WordSet]) -> None:
        if len(attributes_of(word_sets)) < len(word_sets):
            raise InvalidInput(
                "wrong_recipe",
                "The documents recipe takes only identity, gender, race and age. Remove any other "
                "word set in a second job that starts from this one's model, or use the tuned "
                "recipe.",
                "words",
            )

    def plan(
        self, task: Task, params: RecipeParams, forward: ForwardPass
    ) -> tuple[Sequence[Objective], Schedule]:
        """One objective serves all the attributes."""
        steps = params.steps or _STEPS
        schedule = Schedule(steps, params.learning_rate, (0.9, 0.98), warm_up=10, decay=True)
        return [DocumentsObjective(task, params, forward)], schedule
