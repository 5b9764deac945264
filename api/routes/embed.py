"""Embeddings."""

from fastapi import APIRouter, Request

from adept.schemas.embeddings import Embeddings, EmbedRequest

from ..engine import Engine

router = APIRouter(tags=["embeddings"])


@router.post("/embed")
def embed(body: EmbedRequest, request: Request) -> Embeddings:
    """One vector for each input, from a base model or a debiased one."""
    engine: Engine = request.app.state.engine
    return engine.embed(body)
