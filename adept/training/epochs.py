"""A word set's sentences, dealt out in epochs of batches: 16 neutral and 16 group sentences.

The `paper` recipe and DPCE train on them.
"""

import math
import random
from abc import abstractmethod
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from adept.encoders.batching import by_length
from adept.encoders.lanes import LANES
from adept.encoders.tokens import Tokens
from adept.errors import InvalidInput
from adept.progress import pulse
from adept.text.sentences.collect import Collection
from adept.text.sentences.sentence import Sentence
from adept.training.forward import ForwardPass
from adept.training.loop import Objective, Schedule, mean_loss
from adept.training.params import TrainingParams
from adept.training.task import Task

_HALF_BATCH = 16
_MOST_HELD_OUT = 128
_SORTED_BATCHES = 16  # So many batches are drawn together, and then formed by length.
_FEWEST_NEUTRAL = 4  # two to train on and two to validate on: a softmax over one says nothing


class Epochs:
    """A tenth of each kind of sentence is held out, to choose the best step."""

    def __init__(self, task: Task, found: Collection, forward: ForwardPass) -> None:
        self._task, self._forward, self._rng = task, forward, random.Random(task.seed)
        neutral = [sentence for each in found.neutral.values() for sentence in each]
        self._neutral, self._held_neutral = self._divide(neutral, fewest_held=2)
        parts = [
            self._divide([sentence for each in group for sentence in each], fewest_held=0)
            for group in zip(*found.tuples.values(), strict=True)
        ]
        self._groups = [train for train, _ in parts]
        self._grouped = [text for group in self._groups for text in group]
        self._held_grouped = [text for _, held in parts for text in held]
        self.length = math.ceil((len(self._neutral) + len(self._grouped)) / (2 * _HALF_BATCH))

    def texts(self) -> tuple[list[Tokens], list[Tokens]]:
        """All the neutral texts, and all the group texts."""
        return self._held_neutral + self._neutral, self._held_grouped + self._grouped

    def batch(self, step: int) -> tuple[list[Tokens], list[Tokens]]:
        return self._draw(self._neutral, step), self._draw(self._grouped, step)

    def held_out(self) -> Iterator[tuple[list[Tokens], list[Tokens]]]:
        count = max(1, len(self._held_neutral) // _HALF_BATCH)
        for i in range(count):
            yield self._held_neutral[i::count], self._held_grouped[i::count] or self._grouped[:1]

    @torch.no_grad()
    def prototypes(self, *, adapted: bool = True) -> Tensor:
        """Each group's mean word state, [groups, layers, width]."""
        means, done = [], 0
        for group in self._groups:
            total = torch.zeros(())
            for batch in by_length(group, LANES * self._forward.encoder.batch_tokens):
                self._task.progress("prototypes", done, len(self._grouped))
                words = self._forward.words([group[i] for i in batch], adapted=adapted)
                total = total + words.sum(dim=0)
                done += len(batch)
            means.append(total / len(group))
        return torch.stack(means)

    def _divide(
        self, sentences: Sequence[Sentence], fewest_held: int
    ) -> tuple[list[Tokens], list[Tokens]]:
        held = min(_MOST_HELD_OUT, max(fewest_held, len(sentences) // 10))
        shuffled, texts = self._rng.sample(sentences, len(sentences)), []
        for start in range(0, len(shuffled), 1000):
            pulse()
            texts += self._forward.tokenize(some := shuffled[start : start + 1000])
            for sentence in some:
                self._task.exposure.add_text(sentence.text)
        return texts[held:], texts[:held]

    def _draw(self, texts: list[Tokens], step: int) -> list[Tokens]:
        """Each pass over `texts` takes them in a new order, without replacement."""
        batches = max(1, len(texts) // _HALF_BATCH)
        lap, batch = divmod(step, batches)
        run, place = divmod(batch, _SORTED_BATCHES)
        rng = random.Random(f"{self._task.seed}/{lap}")
        order = rng.sample(texts, len(texts))[: batches * _HALF_BATCH]
        size = _SORTED_BATCHES * _HALF_BATCH
        drawn = sorted(order[run * size : (run + 1) * size], key=lambda text: len(text.ids))
        starts = range(0, len(drawn), _HALF_BATCH)
        start = rng.sample(starts, len(starts))[place]
        return drawn[start : start + _HALF_BATCH]


class EpochObjective(Objective):
    """A loss on batches of neutral and group sentences."""

    remedy = "lower params.min_sentences, or use the tuned recipe"  # for too small a corpus

    def __init__(
        self, task: Task, found: Collection, forward: ForwardPass, params: TrainingParams
    ) -> None:
        neutral = sum(map(len, found.neutral.values()))
        if not found.tuples or neutral < _FEWEST_NEUTRAL:
            raise InvalidInput(
                "too_few_sentences",
                f"Training needs 1 tuple with {params.min_sentences} or more sentences for each of "
                f"its words, and {_FEWEST_NEUTRAL} sentences with a neutral word and no group "
                f"word. The corpus has {len(found.tuples)} and {neutral}. Give a larger corpus, "
                f"{self.remedy}.",
                "corpus",
            )
        self.epochs, self._forward = Epochs(task, found, forward), forward

    @abstractmethod
    def terms(self, neutral: list[Tokens], grouped: list[Tokens]) -> dict[str, Tensor]:
        """The weighted terms of the loss on one batch."""

    def compared(self, neutral: list[Tokens], grouped: list[Tokens]) -> list[Tokens]:
        """Which of these texts the loss runs the base model on."""
        return neutral + grouped

    def cache_base_outputs(self) -> None:
        self._forward.cache_base(self.compared(*self.epochs.texts()))

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        return self.terms(*self.epochs.batch(step))

    def held_out_loss(self) -> float:
        return mean_loss(self.terms(*batch) for batch in self.epochs.held_out())


def by_epochs(
    objectives: Sequence[EpochObjective], params: TrainingParams, epochs: int
) -> Schedule:
    epoch = len(objectives) * max(objective.epochs.length for objective in objectives)
    steps = params.steps or epochs * epoch
    if steps > epoch:
        for objective in objectives:
            objective.cache_base_outputs()
    return Schedule(steps, params.learning_rate, validate_every=epoch)
