"""Pages on models."""

from typing import Annotated

from fastapi import Query, Request, Response

from adept.errors import InvalidInput
from adept.evaluation.comparison import with_scores
from adept.schemas.comparisons import Compared
from adept.schemas.resources import ModelInfo
from adept.service.resources import catalogue, evidence, scores
from adept.service.storage.tables import ModelRow

from ..dependencies import Connected, Pager, StoredModel
from ..pages import charts
from .routing import console_router, show

router = console_router()

_MOST_COMPARED = 8


@router.get("/console/models")
def models_page(request: Request, service: Connected, pager: Pager) -> Response:
    found = pager(ModelRow, ModelInfo.model_validate)
    with service.database.read() as session:
        verdicts = {model.id: scores.read(session, model.id).verdict for model in found.data}
    return show(request, "models", models=found, verdicts=verdicts)


@router.get("/console/models/{id:model}")
def model_page(model: StoredModel, request: Request, service: Connected) -> Response:
    with service.database.read() as session:
        return show(request, "model", **vars(evidence.gather(session, model.id)), charts=charts)


@router.get("/console/compare")
def compare_page(
    request: Request, service: Connected, id: Annotated[list[str] | None, Query()] = None
) -> Response:
    if not 2 <= len(ids := list(dict.fromkeys(id or []))) <= _MOST_COMPARED:
        raise InvalidInput("invalid_value", f"Tick 2 to {_MOST_COMPARED} models to compare.")
    models = [catalogue.existing(service, each) for each in ids]
    with service.database.read() as session:
        found = [scores.read(session, model.id) for model in models]
    rows = [
        with_scores(Compared(method=model.method or "base", model_id=model.id), s.scores, s.verdict)
        for model, s in zip(models, found, strict=True)
    ]
    bases = {model.base_id: model.name for model in models}
    return show(request, "compare", rows=rows, bases=list(bases.values()))
