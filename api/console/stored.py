"""Renaming and deleting anything that is stored."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Form, Request, Response

from adept.errors import NotFound, listed
from adept.schemas.resources import Renaming
from adept.service.aliases import moves
from adept.service.context import Service
from adept.service.jobs import deletion
from adept.service.models import audits, debiased, decisions, forgetting
from adept.service.models.summary import summarise
from adept.service.storage.database import get
from adept.service.storage.tables import (
    AuditRow,
    CorpusRow,
    DatasetRow,
    JobRow,
    ModelRow,
    WordSetRow,
)
from adept.service.uploads import datasets, names, word_sets

from ..dependencies import Connected
from ..pages import go_to, show
from .forms import validated
from .job_titles import job_title

router = APIRouter()


class _Kind(NamedTuple):
    noun: str
    table: Any
    delete: Callable[[Service, str], None]
    list_page: str
    consequence: str


_DATA = "/console/data"
_ALIAS = _Kind(
    "alias",
    None,
    moves.delete,
    "/console/aliases",
    "Requests for this alias will fail. Its policy and history are erased; its models stay.",
)
_KINDS = {  # by the start of an id
    "mdl": _Kind(
        "model",
        ModelRow,
        debiased.delete,
        "/console/models",
        "The model is erased with its scores, and its audits stay. Requests for it will fail.",
    ),
    "job": _Kind(
        "job", JobRow, deletion.delete, "/console/jobs", "Its models and their scores stay."
    ),
    "aud": _Kind(
        "audit of",
        AuditRow,
        decisions.delete_audit,
        "/console/audits",
        "Its report goes too. A failure still stands against its model.",
    ),
    "dat": _Kind(
        "data set",
        DatasetRow,
        datasets.delete,
        _DATA,
        "Its texts, its applicants and any vectors of them are erased. Its audits stay, but an "
        "alias that requires an audit on it will need another policy.",
    ),
    "cor": _Kind(
        "corpus",
        CorpusRow,
        forgetting.delete_corpus,
        _DATA,
        "Its texts are erased. Its models stay.",
    ),
    "wds": _Kind(
        "word set", WordSetRow, word_sets.delete, _DATA, "Jobs and models keep their own copies."
    ),
}


@router.post("/console/rename/{id}")
def rename_page(id: str, service: Connected, name: Annotated[str, Form()] = "") -> Response:
    kind = _kind_of(id, named=True)
    names.rename(service, kind.table, id, validated(Renaming, {"name": name.strip() or None}).name)
    return go_to(_DATA if kind.list_page == _DATA else f"{kind.list_page}/{id}")


@router.get("/console/delete/{id}")
def confirm_deletion(id: str, request: Request, service: Connected) -> Response:
    kind = _kind_of(id)
    shown: dict[str, Any] = {"id": id, "kind": kind, "made": None, "audit": None}
    with service.database.read() as session:
        if kind is _ALIAS:
            name = f"@{moves.read(session, service.settings, id).name}"
            return show(request, "delete", name=name, **shown)
        row = get(session, kind.table, id)
        if isinstance(row, ModelRow):
            name = summarise(session, service.settings, row).name
        elif isinstance(row, JobRow):
            name = job_title(session, row).title
        elif isinstance(row, AuditRow):
            name, shown["audit"] = row.system, audits.show(row)
        else:
            name = row.name
        return show(request, "delete", name=name, **shown | {"made": row.created_at})


@router.post("/console/delete/{id}")
def delete_page(id: str, service: Connected) -> Response:
    kind = _kind_of(id)
    kind.delete(service, id)
    return go_to(kind.list_page)


def _kind_of(id: str, *, named: bool = False) -> _Kind:
    """`named` is for the kinds that a user can name."""
    kind = _ALIAS if id.startswith("@") else _KINDS.get(id.partition("_")[0])
    if kind and not (named and kind.table in (None, AuditRow)):
        return kind
    raise NotFound("not_found", f"Nothing is stored under the id {listed([id])}.")
