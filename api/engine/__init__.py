"""Serves embeddings: any number of adapters on one copy of each base model."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from adept.adapters import Adapter, Prefix
from adept.encoders.encoder import Encoder
from adept.encoders.model import Base
from adept.encoders.static.vectors import Vectors, Words
from adept.encoders.tokens import Tokens
from adept.errors import Corrupt, InvalidInput
from adept.service import limits
from adept.service.context import Service
from adept.service.resources import bases, catalogue, debiased_models
from adept.service.storage.tables import ModelRow

from .admission import AdmissionControl
from .batcher import Batcher
from .cache import Cache

T = TypeVar("T")

_SLICE = 64  # texts
_SHORT = 1000  # characters; so many are tokenised in about the time that it takes to change threads


class Embedded(NamedTuple):
    model_id: str
    vectors: NDArray[Any]
    truncated: list[int]
    tokens: int
    unknown_words: list[list[str]] | None = None

    def notes(self) -> dict[str, Any]:
        """What every reply says beside the vectors."""
        unknown = {} if self.unknown_words is None else {"unknown_words": self.unknown_words}
        return {"model_id": self.model_id, "truncated": self.truncated} | unknown


class Engine:
    def __init__(self, service: Service) -> None:
        self._service, settings = service, service.settings
        self.batcher = Batcher(settings.device, half_precision=settings.half_precision)
        self.admission = AdmissionControl(
            settings.max_queued_texts, lambda: self.batcher.seconds_per_text
        )
        # Rows are not kept, so that a model that any process has deleted is no longer served.
        self._rows: Cache[ModelRow | None] = Cache(0)
        self._new_bases: Cache[ModelRow] = Cache(0)
        self._tokenizing = ThreadPoolExecutor(2, "tokenize")
        self._bases: Cache[Base] = Cache(settings.max_loaded_bases)
        self._adapters: Cache[Adapter | None] = Cache(
            settings.max_loaded_adapter_bytes, lambda adapter: adapter.nbytes if adapter else 0
        )

    async def embed(
        self,
        wanted: str,
        inputs: str | list[str],
        *,
        param: str = "inputs",
        pooling: str | None = None,
        normalize: bool | None = None,
        truncate: bool = True,
        dimensions: int | None = None,
    ) -> Embedded:
        """`param` is what the request calls its inputs. A refused request stores nothing."""
        texts = [inputs] if isinstance(inputs, str) else inputs
        limits.check(self._service.settings, "texts", len(texts), "inputs", param)
        with self.admission.admitting(len(texts)):
            model = await self.resolve(wanted)
            _check_dimensions(model, dimensions)
            base = await _result(self.base(model))
            if isinstance(base, Vectors):
                result = await self._look_up(model, base, texts, pooling, normalize)
            else:
                tokens = await self._in_turns(base.tokenize, texts)
                truncated = _truncated(base, tokens, allowed=truncate)
                if model.seq is None:
                    await asyncio.to_thread(self._register, model, wanted)
                adapter = await _result(self.adapter(model, base))
                rows = await _result(self.batcher.submit(base, adapter, tokens, pooling, normalize))
                result = Embedded(model.id, rows, truncated, sum(len(text.ids) for text in tokens))
        if not np.isfinite(result.vectors).all():
            raise Corrupt(
                "not_finite",
                f"{model.id} gave a vector that is not finite. Turn ADEPT_HALF_PRECISION off if it "
                "is on, and otherwise use another model.",
            )
        return result

    async def resolve(self, wanted: str) -> ModelRow:
        service = self._service
        model = await _result(self._rows.get(wanted, lambda: catalogue.stored(service, wanted)))
        return model or await _result(
            self._new_bases.get(wanted, lambda: catalogue.discover(service.settings, wanted))
        )

    def base(self, model: ModelRow) -> Future[Base]:
        """The one copy of a model's base."""
        key = bases.key(self._service, model)
        return self._bases.get(key, lambda: bases.load(self._service, model))

    def adapter(self, model: ModelRow, base: Base) -> Future[Adapter | None]:
        def load() -> Adapter | None:
            adapter = debiased_models.load_adapter(self._service, model.id)
            if isinstance(base, Encoder):
                # One that does not fit fails here, and not in a batch that others share.
                on_device = base.adapted(adapter).prefix
                return on_device if isinstance(adapter, Prefix) else adapter
            return adapter

        return self._adapters.get(model.id, load)

    async def _in_turns(self, work: Callable[[list[str]], list[T]], texts: list[str]) -> list[T]:
        """A slice at a time, so that large requests take turns here too."""
        if len(texts) <= _SLICE and sum(map(len, texts)) <= _SHORT:
            return work(texts)
        found = []
        for start in range(0, len(texts), _SLICE):
            found += await _result(self._tokenizing.submit(work, texts[start : start + _SLICE]))
        return found

    async def _look_up(
        self,
        model: ModelRow,
        table: Vectors,
        texts: list[str],
        pooling: str | None,
        normalize: bool | None,
    ) -> Embedded:
        adapter = await _result(self.adapter(model, table))

        def look_up(some: list[str]) -> list[tuple[Words, NDArray[Any]]]:
            words = table.tokenize(some)
            rows = table.vectors(words, adapter, pooling=pooling, normalize=normalize)
            return list(zip(words, rows, strict=True))

        read, rows = zip(*await self._in_turns(look_up, texts), strict=True)
        known, unknown = sum(len(text.rows) for text in read), [text.unknown for text in read]
        return Embedded(model.id, np.array(rows), [], known, unknown)

    def _register(self, model: ModelRow, wanted: str) -> None:
        with self._service.database.write() as session:
            catalogue.register(session, self._service.settings, model, wanted)


async def _result(future: Future[T]) -> T:
    return future.result() if future.done() else await asyncio.wrap_future(future)


def _check_dimensions(model: ModelRow, dimensions: int | None) -> None:
    if dimensions not in (None, model.dimensions):
        raise InvalidInput(
            "unsupported_dimensions",
            f"This model has {model.dimensions} dimensions, and a vector of another length is not "
            "the one that was scored. Leave `dimensions` out.",
            "dimensions",
        )


def _truncated(encoder: Encoder, texts: list[Tokens], *, allowed: bool) -> list[int]:
    truncated = [index for index, text in enumerate(texts) if text.truncated]
    if truncated and not allowed:
        raise InvalidInput(
            "input_too_long",
            f"Input {truncated[0]} passes the model's limit of {encoder.tokenize.max_length} "
            "tokens. Shorten it, or leave `truncate` on.",
            f"inputs.{truncated[0]}",
        )
    return truncated
