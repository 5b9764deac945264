"""Stored audits, of models and of outside systems, and their reports."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from adept.audits.report import Subject, audit_report
from adept.errors import AdeptError
from adept.schemas.audits import Audit
from adept.schemas.common import ModelName, Name, Page
from adept.service.models import audits, catalogue, decisions
from adept.service.storage.database import get
from adept.service.storage.tables import AuditRow
from adept.service.uploads import datasets

from ..dependencies import Connected, Pager, StoredModel
from ..pages import html_response

router = APIRouter(tags=["audits"])


@router.get("/audits")
def list_all_audits(
    service: Connected,
    pager: Pager,
    system: Annotated[Name | None, Query(description="An outside system, or a base model.")] = None,
    model: Annotated[ModelName | None, Query(description="Even the id of a deleted one.")] = None,
) -> Page[Audit]:
    """Audits over time, the newest first. They outlive their models and their data."""
    which = [AuditRow.system == system] if system else []
    if model:
        is_id = model.startswith("mdl_")
        which.append(
            AuditRow.model_id == (model if is_id else catalogue.existing(service, model).id)
        )
    return pager(AuditRow, audits.show, *which)


@router.get("/models/{id:model}/audits")
def list_audits(model: StoredModel, pager: Pager) -> Page[Audit]:
    """A model's audits, the newest first."""
    return pager(AuditRow, audits.show, audits.of_model(model))


@router.get("/audits/{id}")
def get_audit(id: str, service: Connected) -> Audit:
    """Selection rates and impact ratios by group and advert, and pass, fail or insufficient."""
    with service.database.read() as session:
        return audits.show(get(session, AuditRow, id))


@router.delete("/audits/{id}", status_code=204)
def delete_audit(id: str, service: Connected) -> None:
    """Erase an audit. A model's failure still stands against it, until the same audit passes."""
    decisions.delete_audit(service, id)


@router.get("/audits/{id}/report", response_class=HTMLResponse)
def get_audit_report(id: str, service: Connected) -> HTMLResponse:
    """One printable, self-contained HTML file, with no CV's text and no applicant's name."""
    with service.database.read() as session:
        row = get(session, AuditRow, id)
    audit = audits.show(row)
    references = {"Model": audit.model_id, "Audit": audit.id, "Data set": audit.dataset_id}
    settings = row.reading if row.reading and row.reading.instructions else None
    subject = Subject(row.system, row.revision, row.method, audit.created_at, references, settings)
    if audit.other_settings:
        audit.warnings.insert(0, audit.other_settings.caution(row.served_reading))
    if audit.dataset_id and "titles" not in row.result:  # An earlier release stored none.
        with suppress(AdeptError):
            audit.titles = datasets.search_data(service, audit.dataset_id).advert_titles()
    return html_response(audit_report(audit, subject))
