"""Serves embeddings: any number of adapters on one copy of each base model."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from adept.encoders.adapter import Adapter
from adept.encoders.encoder import Encoder
from adept.encoders.tokens import Tokens
from adept.errors import Corrupt, InvalidInput
from adept.service import catalogue, limits, models
from adept.service.context import Service
from adept.service.tables import ModelRow

from .batcher import Batcher
from .cache import Cache
from .room import Room

T = TypeVar("T")

_SLICE = 64  # texts
_SHORT = 1000  # characters; so many are tokenised in about the time that it takes to change threads


class Embedded(NamedTuple):
    model_id: str
    vectors: NDArray[Any]
    truncated: list[int]
    tokens: int


class Engine:
    def __init__(self, service: Service) -> None:
        self._service, settings = service, service.settings
        self.batcher = Batcher(settings.device, half_precision=settings.half_precision)
        self.room = Room(settings.max_queued_texts, lambda: self.batcher.seconds_per_text)
        # Rows are not kept, so that a model that any process has deleted is no longer served.
        self._rows: Cache[ModelRow | None] = Cache(0)
        self._new_bases: Cache[ModelRow] = Cache(0)
        self._tokenizing = ThreadPoolExecutor(2, "tokenize")
        self._encoders: Cache[Encoder] = Cache(settings.max_loaded_bases)
        self._adapters: Cache[Adapter] = Cache(
            settings.max_loaded_adapter_bytes, lambda adapter: adapter.nbytes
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
        with self.room.holding(len(texts)):
            model = await self.resolve(wanted)
            _check_dimensions(model, dimensions)
            encoder = await _result(self.encoder(model))
            tokens = await self._tokenize(encoder, texts)
            truncated = _truncated(encoder, tokens, allowed=truncate)
            if model.seq is None:
                await asyncio.to_thread(self._register, model, wanted)
            adapter = await _result(self._adapter(model, encoder)) if model.base_model_id else None
            vectors = await asyncio.wrap_future(
                self.batcher.submit(encoder, adapter, tokens, pooling, normalize)
            )
        if not np.isfinite(vectors).all():
            raise Corrupt(
                "not_finite",
                f"{model.id} gave a vector that is not finite. Turn ADEPT_HALF_PRECISION off if it "
                "is on, and otherwise use another model.",
            )
        return Embedded(model.id, vectors, truncated, sum(len(text.ids) for text in tokens))

    async def resolve(self, wanted: str) -> ModelRow:
        service = self._service
        model = await _result(self._rows.get(wanted, lambda: catalogue.stored(service, wanted)))
        return model or await _result(
            self._new_bases.get(wanted, lambda: catalogue.discover(service.settings, wanted))
        )

    async def _tokenize(self, encoder: Encoder, texts: list[str]) -> list[Tokens]:
        """A slice at a time, so that large requests take turns here too."""
        if len(texts) <= _SLICE and sum(map(len, texts)) <= _SHORT:
            return encoder.tokenize(texts)
        tokens = []
        for start in range(0, len(texts), _SLICE):
            part = texts[start : start + _SLICE]
            tokens += await _result(self._tokenizing.submit(encoder.tokenize, part))
        return tokens

    def encoder(self, model: ModelRow) -> Future[Encoder]:
        """The one copy of a model's base."""
        settings = self._service.settings
        source = catalogue.source_of(settings, model)
        return self._encoders.get(source, lambda: Encoder(source, device=settings.device))

    def _adapter(self, model: ModelRow, encoder: Encoder) -> Future[Adapter]:
        def load() -> Adapter:
            adapter = models.load_adapter(self._service, model.id)
            assert adapter is not None
            # One that does not fit fails here, and not in a batch that others share.
            return encoder.adapted(adapter)[1] or adapter

        return self._adapters.get(model.id, load)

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
