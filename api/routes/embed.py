"""Embeddings."""

from typing import Any

from fastapi import APIRouter, Request, Response

from adept.schemas.embeddings import Embeddings, EmbedRequest

from ..bodies import JsonRoute
from ..dependencies import engine_of
from ..embedding import answer
from ..engine import Outputs

router = APIRouter(tags=["embeddings"], route_class=JsonRoute)


@router.post("/embed", response_model=Embeddings)
async def embed(body: EmbedRequest, request: Request) -> Response:
    """One vector for each input, from a base model or a debiased one."""
    work = engine_of(request).embed(
        body.model,
        body.inputs,
        pooling=body.pooling,
        normalize=body.normalize,
        truncate=body.truncate,
        input_type=body.input_type,
        long_texts=body.long_texts,
        expected=body.expect_model_id,
    )
    return await answer(request, work, _body)


def _body(result: Outputs) -> dict[str, Any]:
    return result.notes() | {
        "dimensions": result.rows.shape[1],
        "embeddings": result.rows,
        "usage": {"tokens": result.tokens},
    }
