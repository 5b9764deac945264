"""What the `documents` recipe's objectives share: the variance between a document's versions."""

import random
from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from adept.methods.adept.recipes.documents.batches import Batch, Batches, Versions
from adept.training.forward import ForwardPass
from adept.training.loop import Objective
from adept.training.task import Task

SAMPLES = 4  # batches on which the base model's own variances are measured


class DocumentsObjective(Objective):
    def __init__(self, task: Task, strength: float, forward: ForwardPass) -> None:
        self.task, self.batches = task, Batches(task)
        self._strength, self._forward = strength, forward

    @abstractmethod
    def terms(self, batch: Batch, rng: random.Random) -> dict[str, Tensor]:
        """The weighted terms of the loss."""

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        batch = self.batches.draw(rng)
        for text in batch.texts():
            self.task.exposure.add_text(text)
        return self.terms(batch, rng)

    def state(self) -> dict[str, Tensor]:
        return self.task.exposure_state()

    def restore(self, state: dict[str, Tensor]) -> None:
        self.task.restore_exposure(state)

    def samples(self, rng: random.Random) -> dict[str, list[Versions]]:
        """Several batches' documents, by what varies in them."""
        drawn = [self.batches.draw(rng).varied for _ in range(SAMPLES)]
        return {kind: [each for varied in drawn for each in varied[kind]] for kind in drawn[0]}


def versions_of(documents: Sequence[Versions]) -> list[str]:
    return [text for each in documents for text in each.texts]


def variances(documents: Sequence[Versions], scores: Tensor, vectors: Tensor) -> Tensor:
    """Between a document's versions: that of its scores, and that of its vector.

    Both have a row for each version of each document.
    """
    by_document = [
        each.unflatten(0, (len(documents), -1)).var(dim=1, correction=0).mean(dim=-1)
        for each in (scores, vectors)
    ]
    # A name moves a longer document less, and real documents are the longest of all.
    lengths = vectors.new_tensor([len(each.anonymous) for each in documents])
    return torch.stack(by_document) @ lengths / len(documents)


def centres(documents: Sequence[Versions], rows: Tensor) -> Tensor:
    """The mean over each document's versions."""
    return rows.reshape(len(documents), -1, rows.shape[1]).mean(dim=1)


def distance(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).square().sum(dim=-1).mean()
