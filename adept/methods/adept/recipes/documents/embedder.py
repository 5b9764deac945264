"""The `documents` recipe's loss for a model that embeds."""

import random
from collections.abc import Sequence

from torch import Tensor

from adept.methods.adept import namesakes
from adept.methods.adept.losses import REPRESENTATION_WEIGHT
from adept.methods.adept.recipes.documents.batches import Batch, Versions
from adept.methods.adept.recipes.documents.objective import (
    DocumentsObjective,
    centres,
    distance,
    variances,
    versions_of,
)
from adept.schemas.texts import InputType
from adept.training.forward import ForwardPass, mean_divergence
from adept.training.task import Task

_ADVERTS = 256  # on which scores are taken
# Chosen on the tuning split of experiments/identity_quality.py, never on the reported one.
_VARIANCE = {"name": 20.0, "age": 2.0}  # each in units of the base model's
_DOCUMENTS_STAY, _KEPT_STAY, _EDGE, _REPRESENTATION = 4.0, 55.0, 8.0, 0.3


class EmbedderObjective(DocumentsObjective):
    def __init__(self, task: Task, strength: float, forward: ForwardPass) -> None:
        super().__init__(task, strength, forward)
        rng = random.Random(f"{task.seed}/units")
        adverts = [self.batches.writer.advert(rng) for _ in range(_ADVERTS)]
        self._adverts = self._base(adverts, "query")
        # Some models keep all their vectors close together, so distances are in units of this.
        self._spread = max(self._adverts.var(dim=0).sum().item(), 1e-6)
        self._base_variances = {
            kind: self._variances(documents, self._base(versions_of(documents))).clamp(min=1e-15)
            for kind, documents in self.samples(rng).items()
        }

    def terms(self, batch: Batch, rng: random.Random) -> dict[str, Tensor]:
        tokenize, terms = self.task.encoder.tokenize, {}
        texts = [versions_of(documents) for documents in batch.varied.values()]
        tokens = tokenize([text for kind in texts for text in kind], None, "document")
        vectors = self._forward.vectors(tokens).split(list(map(len, texts)))
        for (kind, documents), own in zip(batch.varied.items(), vectors, strict=True):
            shares_left = self._variances(documents, own) / self._base_variances[kind]
            terms[kind] = self._strength * _VARIANCE[kind] * shares_left.sum()
        # Without the rest, the cheapest way to be blind is to read nothing at all.
        documents = next(iter(batch.varied.values()))
        anonymous = self._base([each.anonymous for each in documents])
        moved = distance(centres(documents, vectors[0]), anonymous)
        terms["documents"] = _DOCUMENTS_STAY * moved / self._spread
        searches = namesakes.tokenized(tokenize, batch.namesakes)
        kept = searches + tokenize(batch.queries, None, "query")
        kept += tokenize(batch.passages, None, "document")
        base, new = self._forward.outputs(kept)
        # The one long text stands for all the prose that must not be read as a CV's header.
        weights = base.new_tensor([len(text.ids) for text in kept]).sqrt()
        moved = (new.vectors - base).square().sum(dim=-1) @ weights / weights.sum()
        terms["kept"] = _KEPT_STAY * moved / self._spread
        lost = namesakes.lost_edge(base[: len(searches)], new.vectors[: len(searches)])
        terms["namesakes"] = _EDGE * lost / self._spread
        terms["representation"] = (
            _REPRESENTATION * REPRESENTATION_WEIGHT * mean_divergence(new, kept)
        )
        return terms

    def _variances(self, documents: Sequence[Versions], vectors: Tensor) -> Tensor:
        return variances(documents, vectors @ self._adverts.T, vectors)

    def _base(self, texts: list[str], input_type: InputType = "document") -> Tensor:
        tokens = self.task.encoder.tokenize(texts, None, input_type)
        return self._forward.vectors(tokens, adapted=False)
