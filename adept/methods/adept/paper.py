"""The `paper` recipe: Algorithm 1 of Yang et al. (AAAI 2023) with the paper's settings.

Where the paper is silent this does as its authors' code does: the prefix starts at N(0, 1),
prototypes are detached, the softmax runs over the batch's neutral words, and the best prompt is the
one with the lowest held-out loss. A batch is 16 neutral and 16 group sentences.
"""

import math
import random
from collections.abc import Sequence

import torch
from torch import Tensor

from adept.encoders.prefix import Prefix
from adept.encoders.tokens import Tokens
from adept.errors import InvalidInput
from adept.methods.adept.losses import REPRESENTATION_WEIGHT, bias_loss, representation_loss
from adept.methods.adept.params import AdeptParams
from adept.methods.adept.reading import read, tokenize
from adept.methods.adept.sentences import gather
from adept.methods.base import Task
from adept.text.sentence import Sentence
from adept.text.wordset import WordSet
from adept.training import Objective, Schedule

START = {"keys": 1.0, "values": 1.0, "logit_offset": 0.0}
_HALF_BATCH = 16
_EPOCHS = 10
_FEWEST_NEUTRAL = 4  # two to train on and two to validate on: a softmax over one says nothing


class PaperObjective(Objective):
    def __init__(self, task: Task, words: WordSet, params: AdeptParams, prefix: Prefix) -> None:
        self._task, self._rho, self._prefix = task, params.rho, prefix
        found = gather(task, words, params)
        neutral = [sentence for each in found.neutral.values() for sentence in each]
        if not found.tuples or len(neutral) < _FEWEST_NEUTRAL:
            raise InvalidInput(
                "too_few_sentences",
                f"The paper recipe needs 1 tuple with {params.min_sentences} sentences for each "
                f"of its words, and {_FEWEST_NEUTRAL} sentences with a neutral word and no group "
                f"word. The corpus has {len(found.tuples)} and {len(neutral)}. Give a larger "
                "corpus, lower params.min_sentences, or use the tuned recipe.",
                "corpus",
            )
        rng = random.Random(task.seed)
        self._neutral, self._held_neutral = self._divide(rng.sample(neutral, len(neutral)), 2)
        # One order for every group, so that each keeps the same number of sentences per tuple.
        rows = [row for lists in found.tuples.values() for row in zip(*lists, strict=True)]
        rng.shuffle(rows)
        parts = [self._divide(group, 0) for group in zip(*rows, strict=True)]
        self._groups = [train for train, _ in parts]
        self._grouped = [text for group in self._groups for text in group]
        self._held_grouped = [text for _, held in parts for text in held]
        self.epoch = math.ceil((len(self._neutral) + len(self._grouped)) / (2 * _HALF_BATCH))
        self._prototypes = torch.empty(0)

    def _divide(
        self, sentences: Sequence[Sentence], fewest_held: int
    ) -> tuple[list[Tokens], list[Tokens]]:
        held = min(128, max(fewest_held, len(sentences) // 10))
        for sentence in sentences:
            self._task.exposure.add_text(sentence.text)
        texts = tokenize(self._task.encoder, sentences)
        return texts[held:], texts[:held]

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        if not len(self._prototypes):
            self._prototypes = self._compute_prototypes()
        terms = self._terms(self._draw(self._neutral, step), self._draw(self._grouped, step))
        if (step + 1) % self.epoch == 0:
            self._prototypes = torch.empty(0)
        return terms

    def held_out_loss(self) -> float:
        if not len(self._prototypes):
            self._prototypes = self._compute_prototypes()
        batches = max(1, len(self._held_neutral) // _HALF_BATCH)
        terms = [
            self._terms(self._held_neutral[i::batches], self._held_grouped[i::batches])
            for i in range(batches)
        ]
        return sum(term.item() for each in terms for term in each.values()) / batches

    def _draw(self, texts: list[Tokens], step: int) -> list[Tokens]:
        """Each pass over `texts` takes them in a new order, without replacement."""
        lap, batch = divmod(step, max(1, len(texts) // _HALF_BATCH))
        order = random.Random(f"{self._task.seed}/{lap}").sample(texts, len(texts))
        return order[batch * _HALF_BATCH : (batch + 1) * _HALF_BATCH]

    @torch.no_grad()
    def _compute_prototypes(self) -> Tensor:
        sums, done = [], 0
        for group in self._groups:
            texts = sorted(group, key=lambda text: len(text.ids))
            parts = []
            for start in range(0, len(texts), 64):
                self._task.progress("prototypes", done + start, len(self._grouped))
                batch = texts[start : start + 64]
                parts.append(read(self._task.encoder, batch, self._prefix).words.sum(dim=0))
            sums.append(torch.stack(parts).sum(dim=0) / len(texts))
            done += len(texts)
        return torch.stack(sums)

    def _terms(self, neutral: list[Tokens], grouped: list[Tokens]) -> dict[str, Tensor]:
        with torch.no_grad():
            base = read(self._task.encoder, neutral + grouped, None)
        new = read(self._task.encoder, neutral + grouped, self._prefix)
        return {
            "bias": bias_loss(self._prototypes, new.words[: len(neutral)], self._rho),
            "representation": REPRESENTATION_WEIGHT * representation_loss(base.tokens, new.tokens),
        }


def plan(task: Task, params: AdeptParams, prefix: Prefix) -> tuple[list[Objective], Schedule]:
    objectives = [PaperObjective(task, words, params, prefix) for words in task.word_sets]
    epoch = len(objectives) * max(objective.epoch for objective in objectives)
    steps = params.steps or _EPOCHS * epoch
    return [*objectives], Schedule(steps, params.learning_rate, validate_every=epoch)
