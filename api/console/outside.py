"""The forms that audit a system which ADEPT does not run, by its scores or by its records."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from sqlalchemy import select
from starlette.datastructures import FormData

from adept.errors import AdeptError, InvalidInput
from adept.readers.decisions import Decisions
from adept.service.context import Service
from adept.service.jobs.audit import AuditForm, outside_audit
from adept.service.jobs.submission import submit_audit
from adept.service.storage.tables import AuditRow

from ..cancellation import run_for_caller
from ..dependencies import Connected
from ..pages import go_to
from ..routes.outside_audits import as_lines, one_table
from .audit_settings import AuditSettings, cv_menu
from .columns import columns_asked, columns_read
from .forms import LISTED, show_form

router = APIRouter(prefix="/console/outside")

_Kind = Literal["scores", "decisions"]


@dataclass
class _Form(AuditSettings):
    system: str = ""
    dataset: str = ""  # Empty means the built-in CVs.
    selected: str = ""  # the values of a decision that mean selected, a line for each
    action: str = "read"  # or `start`, or what to download


@router.get("/{kind}")
def outside_page(kind: _Kind, request: Request, service: Connected) -> Response:
    return _page(request, service, kind, _Form.of(request.query_params))


@router.post("/{kind}")
async def post_outside(kind: _Kind, request: Request, service: Connected) -> Response:
    async with request.form(max_files=3) as data:
        return await run_for_caller(request, partial(_take, request, service, kind, data))


def _take(request: Request, service: Service, kind: _Kind, data: FormData) -> Response:
    form, warnings, shown, error = _Form.of(data), list[str](), dict[str, Any](), None
    columns = columns_asked(data, form.columns)
    try:
        options = form.options(data, warnings) | ({"dataset": form.dataset} if form.dataset else {})
        if form.action in ("versions", "adverts"):
            return _download(service, options, form.action)
        wanted = replace(_table(service, kind, form, data), options=options, columns=columns)
        if form.action == "start":
            return go_to(f"/console/jobs/{submit_audit(service, wanted)[0].id}")
        checked = wanted.check(service)
        shown = {"checked": checked, "warnings": warnings + checked.warnings}
        if kind == "decisions":
            shown["decisions"] = Decisions.model_validate_json(checked.content)
    except AdeptError as refusal:
        error = refusal
    return _page(request, service, kind, form, error, tables=columns_read(columns, data), **shown)


def _table(service: Service, kind: _Kind, form: _Form, data: FormData) -> AuditForm:
    file = data.get(kind)
    if not form.system or file is None or isinstance(file, str) or not file.filename:
        raise InvalidInput("invalid_value", f"Name the system, and choose the table of its {kind}.")
    table = one_table(service, kind, file, form.encoding)
    if kind == "scores":
        return AuditForm(form.system, scores=table)
    selected = [line.strip() for line in form.selected.splitlines() if line.strip()]
    return AuditForm(form.system, decisions=table, selected=selected)


def _download(service: Service, options: dict[str, Any], what: str) -> Response:
    response = as_lines(outside_audit(service, options), what)
    response.headers["Content-Disposition"] = f'attachment; filename="{what}.jsonl"'
    return response


def _page(
    request: Request,
    service: Service,
    kind: _Kind,
    form: _Form,
    error: AdeptError | None = None,
    **read: Any,
) -> Response:
    systems = select(AuditRow.system).where(AuditRow.model_id.is_(None)).distinct().limit(LISTED)
    with service.database.read() as session:
        return show_form(
            request,
            "outside",
            error,
            kind=kind,
            form=form,
            datasets=cv_menu(session, form.dataset),
            systems=session.scalars(systems).all(),
            **({"tables": {}, "checked": None, "decisions": None, "warnings": []} | read),
        )
