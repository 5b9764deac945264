"""A word set's sentences, dealt out in epochs of batches: 16 neutral and 16 group sentences."""

import math
import random
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from adept.encoders.device import batch_tokens
from adept.encoders.tokens import Tokens, by_length
from adept.progress import pulse
from adept.text.collect import Collection
from adept.text.sentence import Sentence
from adept.training.forward import ForwardPass
from adept.training.task import Task

_HALF_BATCH = 16
_MOST_HELD_OUT = 128
_SORTED_BATCHES = 16  # So many batches are drawn together, and then formed by length.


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
            for batch in by_length(group, batch_tokens(self._forward.encoder.device)):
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
