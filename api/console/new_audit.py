"""The first page, which reads CVs and audits a model on them."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData

from adept.audits.options import AuditOptions
from adept.audits.size import outlook_for
from adept.errors import AdeptError, InvalidInput
from adept.readers.columns import Columns
from adept.readers.dataset import Part
from adept.readers.formats.archives import MOST_FILES
from adept.schemas.cues import STATED
from adept.service.context import Service
from adept.service.jobs.evaluate import EvaluateRequest
from adept.service.jobs.submission import submit
from adept.service.uploads import datasets

from ..cancellation import run_for_caller
from ..dependencies import Connected
from ..pages import go_to
from .audit_settings import AuditSettings, cv_menu
from .columns import columns_asked, columns_read
from .forms import (
    UPLOAD,
    USUAL_MODEL,
    choice_of,
    files_of,
    model_menu,
    number,
    show_form,
    unless_refused,
    validated,
)
from .uploads import Contents

router = APIRouter()

_ROLES = {"cvs": "corpus", "adverts": "queries", "applicants": "applicants"}  # by the form's field


@dataclass
class _Form(AuditSettings):
    model: str = USUAL_MODEL
    reranker: str = ""
    top: str = "20"
    dataset: str = UPLOAD  # Empty means the built-in CVs.
    advert: str = ""
    name: str = ""
    mode: str = ""  # Empty means each that the data allows.
    long_texts: str = ""
    action: str = "read"  # Files are shown as they were read, and then `start` or `store`.

    def audits(
        self, options: dict[str, Any], dataset: str | None, columns: Sequence[str]
    ) -> list[AuditOptions]:
        """`columns` are what is known of the applicants."""
        options = options | {"dataset": dataset}
        if self.reranker:
            options["rerank"] = {"model": self.reranker, "top": number("top", self.top)}
        asked = set(self.attributes or STATED)
        if self.mode or asked.intersection(STATED).isdisjoint(columns):
            return [validated(AuditOptions, options | {"mode": self.mode or "counterfactual"})]
        observed = dict.fromkeys(("cues", "cue_cvs", "names")) | {
            "mode": "observed",
            "attributes": [each for each in self.attributes if each in STATED] or None,
        }
        return [validated(AuditOptions, options | each) for each in ({"exclude": None}, observed)]


@router.get("/")
def audit_page(request: Request, service: Connected) -> Response:
    return _page(request, service, _Form.of(request.query_params))


@router.get("/console")
@router.get("/console/audit")
def back_to_the_start() -> Response:
    return go_to("/")


@router.post("/console/audit")
async def post_audit(request: Request, service: Connected) -> Response:
    async with request.form(max_files=MOST_FILES) as data:
        return await run_for_caller(request, partial(_take, request, service, data))


def _take(request: Request, service: Service, data: FormData) -> Response:
    form, warnings, shown, error = _Form.of(data), list[str](), dict[str, Any](), None
    columns = columns_asked(data, form.columns)
    try:
        options = form.options(data, warnings)
        form.audits(options, UPLOAD, [*STATED])  # A slip is refused before the CVs are read.
        if found := _read(service, form, data, columns):
            shown["contents"] = contents = Contents.of(found.data)
            shown["warnings"] = warnings + found.notes["warnings"]
            sizes = len(contents.data.documents), len(contents.data.queries)
            audits = form.audits(options, UPLOAD, contents.data.columns())
            shown["outlooks"] = {each.mode: outlook_for(each, *sizes) for each in audits}
        if found is None or form.action != "read":
            return go_to(_start(service, form, options, found, warnings))
    except AdeptError as refusal:
        error = refusal
    return _page(request, service, form, error, tables=columns_read(columns, data), **shown)


def _read(service: Service, form: _Form, data: FormData, columns: Columns) -> datasets.Read | None:
    """None if the form has no files."""
    parts = [Part(role, *each) for field, role in _ROLES.items() for each in files_of(data, field)]
    if form.advert:
        pasted = io.BytesIO(form.advert.encode("utf-8-sig", "replace"))
        parts.append(Part("queries", "pasted advert.txt", pasted))
    form.dataset = choice_of(form.dataset, files_of(data, "cvs"), "CVs, or pick CVs from the menu")
    if parts and not form.dataset:
        message = "Adverts and applicants go with your own CVs. Drop some in, or pick stored ones."
        raise InvalidInput("invalid_value", message)
    cvs_of = None if form.dataset == UPLOAD else form.dataset
    return datasets.read(service, parts, columns, form.encoding, cvs_of) if parts else None


def _start(
    service: Service,
    form: _Form,
    options: dict[str, Any],
    found: datasets.Read | None,
    warnings: list[str],
) -> str:
    """The address of what was asked for."""
    with unless_refused(service) as stored:
        row = None
        if found:
            row = datasets.store(service, found)
            stored[row.id] = datasets.delete
        elif form.dataset:
            with service.database.read() as session:
                row = datasets.locked(session, form.dataset)
        if row and form.action == "store":
            return f"/console/data/{row.id}"
        audits = form.audits(options, *((row.id, row.columns) if row else (None, [])))
        fields = {
            "kind": "evaluate",
            "model": form.model,
            "name": form.name or None,
            "long_texts": form.long_texts or None,
            "benchmarks": [{"name": "audit", **a.model_dump(exclude_none=True)} for a in audits],
        }
        job = submit(service, validated(EvaluateRequest, fields), None, warnings)
        return f"/console/jobs/{job.id}"


def _page(
    request: Request, service: Service, form: _Form, error: AdeptError | None = None, **read: Any
) -> Response:
    with service.database.read() as session:
        return show_form(
            request,
            "new_audit",
            error,
            form=form,
            datasets=cv_menu(session, form.dataset),
            models=model_menu(session, service.settings),
            **({"tables": {}, "contents": None, "warnings": [], "outlooks": {}} | read),
        )
