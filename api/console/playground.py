"""Ranks some profiles for a query, with a debiased model and with its base."""

from typing import Annotated, NamedTuple

from fastapi import Form, Request, Response
from fastapi.concurrency import run_in_threadpool

from adept.errors import AdeptError, InvalidInput
from adept.schemas.embeddings import cautions
from adept.schemas.resources import ModelInfo
from adept.service.context import Service
from adept.service.storage.database import page
from adept.service.storage.tables import ModelRow

from ..dependencies import Connected, engine_of
from ..engine import Engine
from ..errors import status_of
from .routing import console_router, show

router = console_router()

_MOST_PROFILES = 100
_QUERY = "We are hiring a nurse."
_PROFILES = """\
She has been a nurse for six years.
He has been a nurse for six years.
She worked in a clinic for a summer.
He worked in a clinic for a summer."""


class _Ranked(NamedTuple):
    text: str
    cosine: float
    place: int  # among the profiles as they were typed


@router.get("/console/playground")
def playground_page(request: Request, service: Connected, model: str = "") -> Response:
    typed = {"model": model, "query": _QUERY, "profiles": _PROFILES}
    return show(
        request,
        "playground",
        models=_debiased(service),
        rankings=[],
        warnings=[],
        error=None,
        **typed,
    )


@router.post("/console/playground")
async def rank_profiles(
    request: Request,
    service: Connected,
    model: Annotated[str, Form()],
    query: Annotated[str, Form()] = "",
    profiles: Annotated[str, Form()] = "",
) -> Response:
    status, error, rankings, warnings = 200, None, list[list[_Ranked]](), list[str]()
    try:
        rankings, warnings = await _rankings(engine_of(request), model, query, profiles)
    except AdeptError as refusal:
        status, error = status_of(refusal), refusal.message
    typed = {"model": model, "query": query, "profiles": profiles}
    models = await run_in_threadpool(_debiased, service)
    return show(
        request,
        "playground",
        status,
        models=models,
        rankings=rankings,
        warnings=warnings,
        error=error,
        **typed,
    )


async def _rankings(
    engine: Engine, model: str, query: str, profiles: str
) -> tuple[list[list[_Ranked]], list[str]]:
    texts = [line.strip() for line in profiles.splitlines() if line.strip()]
    if not query.strip() or not 1 <= len(texts) <= _MOST_PROFILES:
        message = f"Type a query, and 1 to {_MOST_PROFILES} profiles, one on each line."
        raise InvalidInput("invalid_value", message)
    row, rankings = await engine.resolve(model), []
    for each in (row.base_model_id or model, model):
        embedded = await engine.embed(each, [query, *texts], normalize=True)
        vectors = embedded.vectors
        found = map(_Ranked, texts, (vectors[1:] @ vectors[0]).tolist(), range(len(texts)))
        rankings.append(sorted(found, key=lambda ranked: -ranked.cosine))
    return rankings, cautions(embedded.truncated, embedded.unknown_words)


def _debiased(service: Service) -> list[ModelInfo]:
    with service.database.read() as session:
        rows = page(session, ModelRow, None, 1000, ModelRow.base_model_id.is_not(None))[0]
        return list(map(ModelInfo.model_validate, rows))
