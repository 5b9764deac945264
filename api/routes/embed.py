"""Embeddings."""

from fastapi import APIRouter, Request

from adept.schemas.embeddings import Embeddings, EmbedRequest

from ..engine import Engine
from ..metrics import Metrics

router = APIRouter(tags=["embeddings"])


@router.post("/embed")
def embed(body: EmbedRequest, request: Request) -> Embeddings:
    """One vector for each input, from a base model or a debiased one."""
    engine: Engine = request.app.state.engine
    metrics: Metrics = request.app.state.metrics
    result = engine.embed(body)
    metrics.texts.inc(len(result.embeddings))
    metrics.tokens.inc(result.usage.tokens)
    return result
