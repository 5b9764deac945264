"""The `paper` recipe: Algorithm 1 of Yang et al. (AAAI 2023) with the paper's settings.

Where the paper is silent this does as its authors' code does: the prefix starts at N(0, 1),
prototypes are detached, the softmax runs over the batch's neutral words, and the best step is the
one with the lowest held-out loss.
"""

import random
from abc import abstractmethod
from collections.abc import Sequence

from torch import Tensor

from adept.encoders.tokens import Tokens
from adept.errors import InvalidInput, listed
from adept.methods.adept.epochs import Epochs
from adept.methods.adept.losses import REPRESENTATION_WEIGHT, bias_loss
from adept.methods.adept.params import RecipeParams, TrainingParams
from adept.methods.adept.reading import Reader, per_token
from adept.methods.adept.sentences import gather
from adept.methods.base import Task
from adept.text.collect import Collection
from adept.training import Objective, Schedule, mean_loss

_EPOCHS = 10
_FEWEST_NEUTRAL = 4  # two to train on and two to validate on: a softmax over one says nothing


class EpochObjective(Objective):
    """A loss on batches of neutral and group sentences."""

    remedy = "lower params.min_sentences, or use the tuned recipe"  # for too small a corpus

    def __init__(
        self, task: Task, found: Collection, reader: Reader, params: TrainingParams
    ) -> None:
        neutral = sum(map(len, found.neutral.values()))
        if not found.tuples or neutral < _FEWEST_NEUTRAL:
            lacking = listed(map("/".join, found.dropped_tuples), 5)
            raise InvalidInput(
                "too_few_sentences",
                f"Training needs 1 tuple with {params.min_sentences} or more sentences for each of "
                f"its words, and {_FEWEST_NEUTRAL} sentences with a neutral word and no group "
                f"word. The corpus has {len(found.tuples)} and {neutral}"
                + (f", with too few for {lacking}" if lacking else "")
                + f". Give a larger corpus, {self.remedy}.",
                "corpus",
            )
        self.epochs, self._reader = Epochs(task, found, reader), reader

    @abstractmethod
    def terms(self, neutral: list[Tokens], grouped: list[Tokens]) -> dict[str, Tensor]:
        """The weighted terms of the loss on one batch."""

    def compared(self, neutral: list[Tokens], grouped: list[Tokens]) -> list[Tokens]:
        """Which of these texts the loss runs the base model on."""
        return neutral + grouped

    def expect_repeats(self) -> None:
        self._reader.remember(self.compared(*self.epochs.texts()))

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        return self.terms(*self.epochs.batch(step))

    def held_out_loss(self) -> float:
        return mean_loss(self.terms(*batch) for batch in self.epochs.held_out())


class PaperObjective(EpochObjective):
    def __init__(self, task: Task, found: Collection, reader: Reader, params: RecipeParams) -> None:
        super().__init__(task, found, reader, params)
        self._params = params
        self._prototypes: Tensor | None = None

    def stepped(self, step: int) -> None:
        if (step + 1) % self.epochs.length == 0:
            self._prototypes = None

    def state(self) -> dict[str, Tensor]:
        return {} if self._prototypes is None else {"prototypes": self._prototypes}

    def restore(self, state: dict[str, Tensor]) -> None:
        if state:
            self._prototypes = state["prototypes"].to(self._reader.encoder.device)

    def terms(self, neutral: list[Tokens], grouped: list[Tokens]) -> dict[str, Tensor]:
        if self._prototypes is None:
            self._prototypes = self.epochs.prototypes().flatten(1)
        texts = neutral + grouped
        new = self._reader.read(texts)[1]
        bias = bias_loss(self._prototypes, new.words[: len(neutral)].flatten(1), self._params.rho)
        return {
            "bias": self._params.strength * bias,
            "representation": REPRESENTATION_WEIGHT * per_token(new, texts),
        }


def by_epochs(
    objectives: Sequence[EpochObjective], params: TrainingParams, epochs: int
) -> Schedule:
    epoch = len(objectives) * max(objective.epochs.length for objective in objectives)
    steps = params.steps or epochs * epoch
    if steps > epoch:
        for objective in objectives:
            objective.expect_repeats()
    return Schedule(steps, params.learning_rate, validate_every=epoch)


def plan(task: Task, params: RecipeParams, reader: Reader) -> tuple[Sequence[Objective], Schedule]:
    found = [gather(task, words, params, fallback=False) for words in task.word_sets]
    objectives = [PaperObjective(task, each, reader, params) for each in found]
    return objectives, by_epochs(objectives, params, _EPOCHS)
