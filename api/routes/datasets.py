"""Users' own evaluation data."""

from typing import IO

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from adept.schemas.common import Page
from adept.schemas.resources import Dataset
from adept.service.resources import datasets
from adept.service.storage.database import get
from adept.service.storage.tables import DatasetRow

from ..dependencies import Connected, Pager

router = APIRouter(prefix="/datasets", tags=["datasets"])

_PARTS = ("corpus", "queries", "qrels", "file")
_FORM = {
    "type": "object",
    "properties": {p: {"type": "string", "format": "binary"} for p in _PARTS},
}
_BODY = {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}


@router.post("", status_code=201, openapi_extra={"requestBody": _BODY})
async def create_dataset(request: Request, service: Connected) -> Dataset:
    """Upload BEIR's corpus.jsonl, queries.jsonl and qrels.tsv, a zip of them, or a labelled CSV.

    Either the name of a form part or the name of its file says which it is. Only `retrieval` needs
    the judgements.
    """
    async with request.form(max_files=8) as form:
        files: list[tuple[str, IO[bytes]]] = [
            (f"{name}:{part.filename}" if name in _PARTS[:3] else part.filename or name, part.file)
            for name, part in form.multi_items()
            if isinstance(part, UploadFile)
        ]
        return Dataset.model_validate(await run_in_threadpool(datasets.upload, service, files))


@router.get("")
def list_datasets(pager: Pager) -> Page[Dataset]:
    """The newest first."""
    return pager(DatasetRow, Dataset.model_validate)


@router.get("/{id}")
def get_dataset(id: str, service: Connected) -> Dataset:
    """A data set's size and checksum. Its text is never sent back."""
    with service.database.read() as session:
        return Dataset.model_validate(get(session, DatasetRow, id))


@router.delete("/{id}", status_code=204)
def delete_dataset(id: str, service: Connected) -> None:
    """Erase a data set, unless an unfinished job needs it. Its scores stay; they hold no text."""
    datasets.delete(service, id)
