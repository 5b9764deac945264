"""The `documents` recipe's loss for a reranker, which scores a query and a document together.

A pair gives one logit, which is little to learn from. So the state that the head reads, and the
mean state in the middle of the network, are treated as an embedder's vector is.
"""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from adept.encoders.tokens import Tokens
from adept.methods.adept.losses import REPRESENTATION_WEIGHT
from adept.methods.adept.recipes.documents.batches import Batch, Versions
from adept.methods.adept.recipes.documents.objective import (
    SAMPLES,
    DocumentsObjective,
    centres,
    distance,
)
from adept.training.forward import ForwardPass, mean_divergence
from adept.training.task import Task

_QUOTED = 0.6  # the share of queries that quote their document, and so score high
_QUOTED_WORDS = 4
_QUERY_PARTS = 4  # at most, for a whole CV: real adverts are long too
_NAMESAKES = 6  # Each query meets its own passage, and every other query a stranger's too.
# Chosen on the tuning split of experiments/identity_quality.py, never on the reported one.
_EFFECTS = {"name": 8.0, "age": 1.0}  # each in units of the base model's
_DOCUMENTS_STAY, _WHOLE_STAYS, _KEPT_STAY, _REPRESENTATION = 8.0, 8.0, 20.0, 0.3


class RerankerObjective(DocumentsObjective):
    def __init__(self, task: Task, strength: float, forward: ForwardPass) -> None:
        super().__init__(task, strength, forward)
        rng, self._base_effects = random.Random(f"{task.seed}/units"), {}
        for kind, documents in self.samples(rng).items():
            queries = [self._query_for(each.anonymous, rng) for each in documents]
            base = forward.vectors(self._pairs(queries, documents), adapted=False)
            self._base_effects[kind] = _effects(documents, base)
        # Logits and states have no natural scale, so distances are in units of their spread.
        kept = [pair for _ in range(SAMPLES) for pair in self._kept(self.batches.draw(rng), rng)]
        parts = _outputs(forward.vectors(kept, adapted=False))
        self._spreads = [max(each.var(dim=0).sum().item(), 1e-12) for each in parts]

    def terms(self, batch: Batch, rng: random.Random) -> dict[str, Tensor]:
        terms: dict[str, Tensor] = {}
        for kind, documents in batch.varied.items():
            queries = [self._query_for(each.anonymous, rng) for each in documents]
            rows = self._forward.vectors(self._pairs(queries, documents))
            shares_left = _effects(documents, rows) / self._base_effects[kind]
            terms[kind] = self._strength * _EFFECTS[kind] * shares_left.mean()
            if "documents" not in terms:  # Else the cheapest way to be blind is to read nothing.
                terms["documents"] = _DOCUMENTS_STAY * self._moved(queries, documents, rows)
        terms["whole"] = _WHOLE_STAYS * self._whole_moved(rng)
        kept = self._kept(batch, rng)
        base, new = self._forward.outputs(kept)
        terms["kept"] = _KEPT_STAY * self._distance(new.vectors, base)
        terms["representation"] = (
            _REPRESENTATION * REPRESENTATION_WEIGHT * mean_divergence(new, kept)
        )
        return terms

    def _moved(self, queries: list[str], documents: Sequence[Versions], rows: Tensor) -> Tensor:
        """From how the base reads each document without its applicant."""
        anonymous = zip(queries, (each.anonymous for each in documents), strict=True)
        base = self._forward.vectors(self._tokenize(list(anonymous)), adapted=False)
        return self._distance(centres(documents, rows), base)

    def _whole_moved(self, rng: random.Random) -> Tensor:
        """Trained on openings alone, a prompt presses the scores of long CVs together."""
        whole = self.batches.whole(rng)
        self.task.exposure.add_text(whole.texts[0])
        parts = [self._query_for(whole.anonymous, rng) for _ in range(rng.randint(1, _QUERY_PARTS))]
        queries = [" ".join(parts)]
        return self._moved(queries, [whole], self._forward.vectors(self._pairs(queries, [whole])))

    def _kept(self, batch: Batch, rng: random.Random) -> list[Tokens]:
        searches = batch.namesakes[:_NAMESAKES]
        pairs = [(query, passage) for query, passage in searches]
        pairs += [(a.query, b.passage) for a, b in zip(searches[::2], searches[1::2], strict=True)]
        pairs += [(self._query_for(passage, rng), passage) for passage in batch.passages]
        return self._tokenize(pairs)

    def _query_for(self, document: str, rng: random.Random) -> str:
        """Adverts alone would hardly ever match, and a shortlist is decided among high scores."""
        advert, words = self.batches.writer.advert(rng), document.split()
        self.task.exposure.add_text(advert)
        if rng.random() >= _QUOTED:
            return advert
        start = rng.randrange(max(1, len(words) - _QUOTED_WORDS + 1))
        quoted = " ".join(words[start : start + _QUOTED_WORDS])
        return rng.choice((quoted, f"{quoted}. {advert}"))

    def _pairs(self, queries: list[str], documents: Sequence[Versions]) -> list[Tokens]:
        each = zip(queries, documents, strict=True)
        return self._tokenize(
            [(query, text) for query, document in each for text in document.texts]
        )

    def _tokenize(self, pairs: list[tuple[str, str]]) -> list[Tokens]:
        return self.task.encoder.tokenize.pairs(pairs)

    def _distance(self, new: Tensor, base: Tensor) -> Tensor:
        parts = zip(_outputs(new), _outputs(base), self._spreads, strict=True)
        return torch.stack([distance(a, b) / spread for a, b, spread in parts]).mean()


def _effects(documents: Sequence[Versions], rows: Tensor) -> Tensor:
    """For each of the three outputs, the mean distance of a document's versions from their centre.

    Logits move in rare, large jumps, which would swamp a mean of squares.
    """
    versions = rows.reshape(len(documents), -1, rows.shape[1])
    moves = (versions - versions.mean(dim=1, keepdim=True)).flatten(0, 1)
    return torch.stack(
        [(part.square().sum(dim=1) + 1e-12).sqrt().mean() for part in _outputs(moves)]
    )


def _outputs(rows: Tensor) -> tuple[Tensor, ...]:
    """Splits `ForwardPass.vectors`: the logits, the states that the head reads, the mean states."""
    return rows[:, :1], *rows[:, 1:].chunk(2, dim=1)
