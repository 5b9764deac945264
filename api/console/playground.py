"""Ranks some profiles for a query, with a debiased model and with its base."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple

from fastapi import Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from scipy.special import expit

from adept.errors import AdeptError, InvalidInput
from adept.schemas.embeddings import cautions
from adept.schemas.resources import ModelInfo
from adept.service.context import Service
from adept.service.resources.model_settings import ModelSettings
from adept.service.storage.database import page
from adept.service.storage.tables import ModelRow

from ..dependencies import Connected, engine_of
from ..engine import Engine
from ..errors import status_of
from ..leaving import await_for_caller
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
    score: float
    place: int  # among the profiles as they were typed


class _Rankings(NamedTuple):
    rankings: Sequence[list[_Ranked]] = ()  # the base's, and then the model's
    warnings: Sequence[str] = ()
    reranks: bool = False


@router.get("/console/playground")
def playground_page(request: Request, service: Connected, model: str = "") -> Response:
    typed = {"model": model, "query": _QUERY, "profiles": _PROFILES}
    return show(
        request,
        "playground",
        models=_debiased(service),
        error=None,
        **_Rankings()._asdict(),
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
    status, error, found = 200, None, _Rankings()
    try:
        found = await await_for_caller(
            request, _rankings(engine_of(request), model, query, profiles)
        )
    except AdeptError as refusal:
        status, error = status_of(refusal), refusal.message
    typed = {"model": model, "query": query, "profiles": profiles}
    models = await run_in_threadpool(_debiased, service)
    return show(
        request,
        "playground",
        status,
        models=models,
        error=error,
        **found._asdict(),
        **typed,
    )


async def _rankings(engine: Engine, model: str, query: str, profiles: str) -> _Rankings:
    texts = [line.strip() for line in profiles.splitlines() if line.strip()]
    if not query.strip() or not 1 <= len(texts) <= _MOST_PROFILES:
        message = f"Type a query, and 1 to {_MOST_PROFILES} profiles, one on each line."
        raise InvalidInput("invalid_value", message)
    row, rankings = await engine.resolve(model), []
    settings = ModelSettings.of(row)  # for the base too, so that only the adapter differs
    for each in (row.base_id, row.id) if row.seq else (model, model):
        scores, warnings = await _scores(engine, each, settings, query, texts)
        found = map(_Ranked, texts, scores, range(len(texts)))
        rankings.append(sorted(found, key=lambda ranked: -ranked.score))
    return _Rankings(rankings, warnings, settings.reranks)


async def _scores(
    engine: Engine, model: str, settings: ModelSettings, query: str, texts: list[str]
) -> tuple[list[float], list[str]]:
    """Each text's cosine with the query, or a reranker's relevance, and any warnings."""
    if settings.reranks:
        logits = await engine.rerank(model, query, texts, settings)
        return expit(logits.rows.astype(float)).tolist(), cautions(logits.truncated, None)
    embed = partial(engine.embed, model, normalize=True, settings=settings)
    asked, found = await embed(query, input_type="query"), await embed(texts, input_type="document")
    unknown = (asked.unknown_words or []) + (found.unknown_words or [])
    warnings = cautions(asked.truncated + found.truncated, unknown)
    return (found.rows @ asked.rows[0]).tolist(), warnings


def _debiased(service: Service) -> list[ModelInfo]:
    with service.database.read() as session:
        rows = page(session, ModelRow, None, 1000, ModelRow.base_model_id.is_not(None))[0]
        return list(map(ModelInfo.model_validate, rows))
