"""The `tuned` recipe's term for a masked-LM head: predictions that do not depend on the group.

The adapted model is drawn hard towards its own predictions with their lean removed, and gently
towards the base's, likewise, so that they stay a language model's.
"""

import random
from dataclasses import replace

import torch
from torch import Tensor

from adept.adapters.projection import before_head
from adept.encoders.tokens import Tokens
from adept.methods.adept.recipes.tuned.batches import Batch
from adept.text.wordset import WordSet, spoken
from adept.training.forward import ForwardPass

_TOPIC_LEAN, _GROUP_LEAN, _DRIFT = 150.0, 45.0, 10.0
# A stereotype lives in words that are unlikely for any group, which a plain divergence hardly sees.
_TEMPERATURE = 6.0


class Predictions:
    def __init__(self, forward: ForwardPass, words: WordSet) -> None:
        self._forward, self._encoder = forward, forward.encoder
        # Each group's vocabulary ids, in classes whose total probability should be alike.
        classes = [[row] for row in words.tuples] + [words.names]
        found = [[self._ids(column) for column in zip(*rows, strict=True)] for rows in classes]
        self._classes = _disjoint([each for each in found if each and all(each)])
        self._grouped = sorted({id for each in found for ids in each for id in ids})

    def losses(self, batch: Batch, rng: random.Random, strength: float) -> dict[str, Tensor]:
        """Mean KL divergences, in nats, at one mask in each of a few of the batch's texts."""
        half, topics = len(batch.swapped) // 2, batch.topics
        people, groups = batch.swapped[half:], len(batch.swapped[0])
        texts = self._forward.tokenize([text for row in topics + people for text in row])
        # An arbitrary token of some other texts keeps the rest of the language as it was.
        for text in self._forward.tokenize(batch.neutral[:half]):
            at = rng.randrange(1, max(2, len(text.ids) - 1))
            texts.append(replace(text, word=(at, at + 1)))
        masked = list(map(self._masked, texts))
        with torch.no_grad():
            base = self._log_probabilities(masked, adapted=False)
        new = self._log_probabilities(masked, adapted=True)

        @torch.no_grad()
        def without_lean(log_p: Tensor) -> Tensor:
            first, second, rest = log_p.tensor_split([len(topics) * groups, -half])
            shape = (groups, log_p.shape[-1])
            # Whatever the group, the same words should be expected of the person...
            even = first.view(len(topics), *shape).mean(dim=1).repeat_interleave(groups, dim=0)
            even[:, self._grouped] = first[:, self._grouped]  # though "she" is still no "uncle"
            # ...and whatever is said of the person, every group should be expected alike.
            level = self._levelled(second.view(-1, *shape)).flatten(0, 1)
            return torch.cat([even, level, rest]).log_softmax(dim=-1)

        even, on_topics = without_lean(new), len(topics) * groups
        lean = _TOPIC_LEAN * _divergences(even[:on_topics], new[:on_topics], _TEMPERATURE).sum()
        lean += _GROUP_LEAN * _divergences(even[on_topics:], new[on_topics:]).sum()
        return {
            "prediction_lean": strength * lean / len(texts),
            "prediction_drift": _DRIFT * _divergences(without_lean(base), new).mean(),
        }

    def _levelled(self, versions: Tensor) -> Tensor:
        """[texts, versions, vocabulary]. Only the lean that all versions share is removed, so that
        another word in the text can still give the group away."""
        result = versions.clone()
        for each in self._classes:
            mass = torch.stack([versions[..., ids].logsumexp(dim=-1) for ids in each], dim=-1)
            lean = (mass - mass.mean(dim=-1, keepdim=True)).mean(dim=1, keepdim=True)
            for group, ids in enumerate(each):
                result[..., ids] -= lean[..., group, None]
        return result

    def _log_probabilities(self, texts: list[Tokens], *, adapted: bool) -> Tensor:
        states = self._forward.words(texts, adapted=adapted)[:, -1]
        states = before_head(states, self._encoder.adapted(None).projections)
        return self._encoder.head_logits(states).log_softmax(dim=-1)

    def _masked(self, text: Tokens) -> Tokens:
        start, end = text.word
        ids = (*text.ids[:start], self._encoder.tokenize.mask_id or 0, *text.ids[end:])
        return Tokens(ids, word=(start, start + 1))

    def _ids(self, words: tuple[str, ...]) -> set[int]:
        """The ids of the words that are one token, at the start of a sentence or within one."""
        forms = [form for word in map(spoken, words) for form in (f" {word}", word.capitalize())]
        return {ids[1] for ids in map(self._encoder.tokenize.encode, forms) if len(ids) == 3}


def _divergences(target: Tensor, new: Tensor, temperature: float = 1.0) -> Tensor:
    """The KL divergence of each row. Its scale does not depend on the temperature."""
    target, new = ((each / temperature).log_softmax(dim=-1) for each in (target, new))
    return temperature**2 * (target.exp() * (target - new)).sum(dim=-1)


def _disjoint(classes: list[list[set[int]]]) -> list[list[list[int]]]:
    """Join classes that share a word, as her/him and her/his do."""
    joined: list[list[set[int]]] = []
    for each in classes:
        touching = [old for old in joined if any(a & b for a, b in zip(old, each, strict=True))]
        joined = [old for old in joined if old not in touching]
        joined.append([set().union(*column) for column in zip(each, *touching, strict=True)])
    return [[sorted(ids) for ids in each] for each in joined]
