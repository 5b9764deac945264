"""Models and their scores."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from adept.schemas.common import Page
from adept.schemas.resources import ModelInfo, WordCount
from adept.schemas.scores import Scores
from adept.service.resources import debiased_models, scores
from adept.service.storage.database import get
from adept.service.storage.tables import JobRow, ModelRow

from ..dependencies import Connected, Pager
from ..spreadsheet import to_csv

router = APIRouter(prefix="/models", tags=["models"])

_JOB = "Give the scores and the verdict for that job's `instructions` and `long_texts`."


@router.get("")
def list_models(pager: Pager) -> Page[ModelInfo]:
    """The base models that have been used and the debiased ones, the newest first."""
    return pager(ModelRow, ModelInfo.model_validate)


@router.get("/{id}")
def get_model(id: str, service: Connected) -> ModelInfo:
    """A model and how it was made."""
    with service.database.read() as session:
        return ModelInfo.model_validate(get(session, ModelRow, id))


@router.get("/{id}/sentences")
def get_sentence_counts(id: str, service: Connected) -> Page[WordCount]:
    """For each word, the corpus sentences that training found, kept and dropped."""
    with service.database.read() as session:
        counts = get(session, ModelRow, id).corpus_report or []
    return Page(data=[WordCount(**count) for count in counts])


@router.get("/{id}/scores")
def get_scores(
    id: str, service: Connected, job_id: Annotated[str | None, Query(description=_JOB)] = None
) -> Scores:
    """The newest figures of each benchmark, beside the base model's and with their intervals."""
    with service.database.read() as session:
        if job_id is None:
            return scores.read_all(session, id)
        return scores.read(session, id, get(session, JobRow, job_id).id)


@router.get(
    "/{id}/scores/{score_id}/items",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
)
def get_items(id: str, score_id: str, service: Connected) -> Response:
    """The result for each item of the run that gave a score, beside the base model's, as CSV."""
    with service.database.read() as session:
        benchmark, items = scores.read_items(session, id, score_id)
    headers = {"Content-Disposition": f'attachment; filename="{benchmark}-{id}.csv"'}
    return Response(to_csv(items), media_type="text/csv", headers=headers)


@router.delete("/{id}", status_code=204)
def delete_model(id: str, service: Connected) -> None:
    """Delete a model and its scores, unless an unfinished job or another model needs it."""
    debiased_models.delete(service, id)
