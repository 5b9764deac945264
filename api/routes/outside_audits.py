"""Auditing a system that ADEPT does not run: the texts to score, and its scores or decisions."""

import json
from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile

from adept.audits.audit import Audit
from adept.audits.options import AuditOptions
from adept.errors import InvalidInput
from adept.readers.audit_request import BUILT_IN_CVS, with_files_read
from adept.readers.columns import Columns
from adept.readers.formats.archives import Entry, unpack
from adept.schemas.jobs import Job
from adept.service.jobs.audit import AuditForm, outside_audit
from adept.service.jobs.submission import submit_audit
from adept.service.jobs.workers import job_replies
from adept.service.storage.database import get
from adept.service.storage.tables import DatasetRow

from ..bodies import COLUMNS_FIELD, FILE_FIELD, columns_of, form_content, not_a_file
from ..cancellation import run_for_caller
from ..dependencies import Connected

router = APIRouter(tags=["audits"])

_LINES = "application/x-ndjson"
_LINES_AT_ONCE = 100
_IN_JSON = ("select", "names", "cues", "exclude")
_OPTIONS = {
    name: {"type": "string", "description": field.description}
    for name, field in AuditOptions.model_fields.items()
    if name not in ("dataset", "rerank")
}
_AUDIT = {
    "system": {"type": "string", "description": "Your name for it. Its audits are listed by that."},
    "decisions": FILE_FIELD
    | {"description": "A table of id, groups, decision or score, and query."},
    "selected": {"type": "string", "description": "A decision that means selected. Repeat it."},
    "scores": FILE_FIELD
    | {"description": "A table of id, query and score, for a data set's versions."},
    "dataset": {"type": "string", "description": "Whose versions were scored."},
    "columns": COLUMNS_FIELD,
}
_DatasetId = Annotated[str, Path(description=f"A data set's id, or `{BUILT_IN_CVS}`.")]


def _form(fields: dict[str, Any], *required: str) -> dict[str, Any]:
    return {"requestBody": {"content": form_content(fields, *required)}}


_IN_QUERY = {"parameters": [{"name": n, "in": "query", "schema": s} for n, s in _OPTIONS.items()]}
_AS_LINES: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {200: {"content": {_LINES: {}}}},
}


@router.post("/audits", status_code=202, openapi_extra=_form(_AUDIT | _OPTIONS, "system"))
async def create_audit(request: Request, response: Response, service: Connected) -> Job:
    """Audit a system that ADEPT does not run. The job's `audit_id` is set when it succeeds.

    Send its recorded `decisions`, or its `scores` of the versions of a `dataset`, with the options
    that those were downloaded with. A fault in the table is refused at once, by its row.
    """

    def create(columns: Columns) -> Job:
        fields, warnings = _fields(service, [*request.query_params.multi_items(), *parts])
        show, system = job_replies(service), fields.pop("system", "")
        tables = {name: fields.pop(name, None) for name in ("scores", "decisions")}
        selected = fields.pop("selected", [])
        if fields.get("dataset") == BUILT_IN_CVS:
            del fields["dataset"]
        wanted = AuditForm(system, **tables, options=fields, selected=selected, columns=columns)
        row, more = submit_audit(service, wanted)
        job = show(row)
        job.warnings += warnings + more
        return job

    async with request.form(max_part_size=2**22) as form:
        parts = [(name, part) for name, part in form.multi_items() if name != "columns"]
        job = await run_for_caller(request, partial(create, Columns(await columns_of(form))))
    response.headers["Location"] = f"/jobs/{job.id}"
    return job


@router.get("/datasets/{id}/versions", openapi_extra=_IN_QUERY, **_AS_LINES)
async def get_versions(id: _DatasetId, request: Request, service: Connected) -> StreamingResponse:
    """Every text that an audit scores, as JSON Lines of `id`, `document` and `text`.

    Score each for every advert, and send the scores to POST /audits with the same options. Give
    `names` and `cues` as JSON. The header `Adept-Outlook` says roughly how many CVs are needed.
    """
    audit = await _audit(request, service, id)
    response = as_lines(audit, "versions")
    response.headers["Adept-Outlook"] = audit.outlook()
    return response


@router.post("/datasets/{id}/versions", openapi_extra=_form(_OPTIONS), **_AS_LINES)
async def post_versions(id: _DatasetId, request: Request, service: Connected) -> StreamingResponse:
    """The same, with the options in a form, where `names` and `cues` may be long or be files."""
    return await get_versions(id, request, service)


@router.get("/datasets/{id}/adverts", openapi_extra=_IN_QUERY, **_AS_LINES)
async def get_adverts(id: _DatasetId, request: Request, service: Connected) -> StreamingResponse:
    """The adverts to score the versions for, as JSON Lines of `id` and `text`.

    A data set without adverts has the built-in ones.
    """
    audit = await _audit(request, service, id)
    return as_lines(audit, "adverts")


@router.post("/datasets/{id}/adverts", openapi_extra=_form(_OPTIONS), **_AS_LINES)
async def post_adverts(id: _DatasetId, request: Request, service: Connected) -> StreamingResponse:
    """The same, with the options in a form."""
    return await get_adverts(id, request, service)


async def _audit(request: Request, service: Connected, id: str) -> Audit:
    def prepared() -> Audit:
        if id != BUILT_IN_CVS:
            with service.database.read() as session:
                get(session, DatasetRow, id)
        options, _ = _fields(service, [*request.query_params.multi_items(), *form.multi_items()])
        return outside_audit(service, options | {"dataset": None if id == BUILT_IN_CVS else id})

    await request.body()
    async with request.form(max_part_size=2**22) as form:
        return await run_for_caller(request, prepared)


def _fields(
    service: Connected, parts: Iterable[tuple[str, str | UploadFile]]
) -> tuple[dict[str, Any], list[str]]:
    """From a query string and a form, where all is text or a file. Also gives any warnings."""
    given = [(n, p) for n, p in parts if (p if isinstance(p, str) else p.filename or p.size)]
    encoding = next((str(part) for name, part in given if name == "encoding"), None)
    fields: dict[str, Any] = {}
    for name, part in given:
        if name in fields and name not in ("attributes", "selected"):
            raise InvalidInput("invalid_value", f"{name[:80]} is given twice.", name[:80])
        if isinstance(part, UploadFile):
            fields[name] = one_table(service, name, part, encoding)
        elif name in ("scores", "decisions"):
            raise not_a_file(name)
        elif name in ("attributes", "selected"):
            listing = part.split(",") if name == "attributes" else [part]
            listing = _json(name, part) if part.startswith('["') else listing
            fields[name] = [*fields.get(name, []), *map(str.strip, map(str, listing))]
        elif name != "encoding":
            fields[name] = _json(name, part) if name in _IN_JSON else part
    return with_files_read(fields)


def one_table(service: Connected, name: str, part: UploadFile, encoding: str | None) -> Entry:
    if name in ("scores", "decisions", "names", "cues"):
        limit = service.settings.max_upload_bytes
        if len(found := unpack(part.filename or name, part.file, limit, encoding)) == 1:
            return found[0]
    message = "Only decisions, scores, names and cues are files, and each is one table."
    raise InvalidInput("invalid_upload", message, name[:80])


def _json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        expected = "a number" if name == "select" else "a JSON list or object"
        raise InvalidInput("invalid_value", f"Give {name} as {expected}.", name) from error


def as_lines(audit: Audit, what: str) -> StreamingResponse:
    """Its `versions` or its `adverts`, in ASCII: many readers break a line at U+2028 or U+0085."""
    if what == "versions":
        records = (each._asdict() for each in audit.texts())
    else:
        records = ({"id": id, "text": text} for id, text in audit.queries.items())

    def chunk() -> str:
        return "".join(json.dumps(each) + "\n" for each in islice(records, _LINES_AT_ONCE))

    return StreamingResponse(iter(chunk, ""), media_type=_LINES)
