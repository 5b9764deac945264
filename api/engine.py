"""Serves embeddings: any number of adapters on one copy of each base model."""

import threading
from functools import lru_cache, partial

from adept.encoders.encoder import Encoder
from adept.encoders.source import Source
from adept.errors import InvalidInput
from adept.schemas.embeddings import Embeddings, EmbedRequest, Usage
from adept.service import catalogue, limits, models
from adept.service.context import Service

_BASES = 4
_PROMPTS = 128
_WHOLE_NETWORKS = 2


class Engine:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._encoder = lru_cache(_BASES)(self._load_encoder)
        load_adapter = partial(models.load_adapter, service)
        self._prompt = lru_cache(_PROMPTS)(load_adapter)
        self._weights = lru_cache(_WHOLE_NETWORKS)(load_adapter)
        self._loading: dict[Source, threading.Lock] = {}

    def embed(self, request: EmbedRequest) -> Embeddings:
        settings = self._service.settings
        texts = [request.inputs] if isinstance(request.inputs, str) else request.inputs
        limits.check(settings, "texts", len(texts), "inputs", "inputs")
        model = catalogue.resolve(self._service, request.model)
        source = catalogue.source_of(settings, model)
        with self._loading.setdefault(source, threading.Lock()):
            encoder = self._encoder(source)
        tokens = encoder.tokenize(texts)
        truncated = [index for index, text in enumerate(tokens) if text.truncated]
        if truncated and not request.truncate:
            raise InvalidInput(
                "input_too_long",
                f"Input {truncated[0]} passes the model's limit of {encoder.tokenize.max_length} "
                "tokens. Shorten it, or leave `truncate` on.",
                f"inputs.{truncated[0]}",
            )
        if model.seq is None:
            with self._service.database.write() as session:
                catalogue.register(session, settings, model, request.model)
        adapter = (self._weights if model.adapter_key else self._prompt)(model.id)
        vectors = encoder.vectors(
            tokens, adapter, pooling=request.pooling, normalize=request.normalize
        )
        return Embeddings(
            model_id=model.id,
            dimensions=vectors.shape[1],
            embeddings=vectors.tolist(),
            truncated=truncated,
            usage=Usage(tokens=sum(len(text.ids) for text in tokens)),
        )

    def _load_encoder(self, source: Source) -> Encoder:
        return Encoder(source, device=self._service.settings.device)
