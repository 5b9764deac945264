"""Turns every failure into the one error body or, for a browser, a page."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from adept import errors
from adept.errors import describe
from adept.faults import disk_full

from .pages import show, wants_page

log = logging.getLogger(__name__)

_NO_DATABASE = "The database is down, busy or full. Try again shortly."
_STATUSES = (
    (errors.TooLarge, 413),
    (errors.InvalidInput, 422),
    (errors.NotFound, 404),
    (errors.Conflict, 409),
    (errors.Busy, 429),
    (errors.Unavailable, 503),
    (errors.AdeptError, 500),
)
_TYPES = {
    401: "authentication",
    403: "permission",
    404: "not_found",
    409: "conflict",
    429: "rate_limit",
    500: "internal",
    503: "unavailable",
}


def status_of(error: errors.AdeptError) -> int:
    return next(status for kind, status in _STATUSES if isinstance(error, kind))


def error_response(
    request: Request,
    status: int,
    code: str,
    message: str,
    param: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    if wants_page(request):
        return show(request, "error", status, message=message, missing=status == 404)
    kind = _TYPES.get(status, "invalid_request")
    # ASCII only: a message may quote half a surrogate pair, which UTF-8 cannot hold.
    body = json.dumps({"error": {"type": kind, "code": code, "message": message, "param": param}})
    return Response(body, status, headers, "application/json")


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(errors.AdeptError)
    def expected(request: Request, error: errors.AdeptError) -> Response:
        status = status_of(error)
        if status >= 500:
            log.error("a request failed: %s", error.code)
        headers = {"Retry-After": str(error.retry_after)} if isinstance(error, errors.Busy) else {}
        code = error.code
        # OpenAI's and Cohere's clients choose their exception by the status.
        if status == 422 and request.scope["path"].startswith(("/v1/", "/v2/")):
            status, code = (404, "model_not_found") if code == "unknown_model" else (400, code)
        if code == "unexpected_model":  # OpenAI's clients would send it twice more.
            headers["X-Should-Retry"] = "false"
        return error_response(request, status, code, error.message, error.param, headers)

    @app.exception_handler(OSError)
    def no_space(request: Request, error: OSError) -> Response:
        if full := disk_full(error):
            return expected(request, full)
        raise error

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if wants_page(request):
            message = "The address or the form is not one that this page takes."
            return expected(request, errors.InvalidInput("invalid_value", message))
        if first["type"] == "json_invalid":
            message = f"The body is not JSON: {first['ctx']['error']} at byte {first['loc'][1]}."
            return expected(request, errors.InvalidInput("invalid_json", message))
        if first["loc"] == ("body",) and first["type"] != "value_error":
            message = "Send a JSON object, with the header Content-Type: application/json."
            return expected(request, errors.InvalidInput("invalid_json", message))
        findings = [each | {"loc": each["loc"][1:]} for each in error.errors()[:3]]
        return expected(request, errors.invalid(findings))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, UnicodeDecodeError | RecursionError):
            message = "Send JSON in UTF-8, not too deeply nested."
            return expected(request, errors.InvalidInput("invalid_json", message))
        code = "too_large" if error.status_code == 413 else HTTPStatus(error.status_code).name
        hint = ". /docs lists the routes." if error.status_code in (404, 405) else ""
        message = f"{error.detail}{hint}"
        if hint and wants_page(request):
            message = "There is no page at this address."
        return error_response(
            request, error.status_code, code.lower(), message, headers=error.headers
        )

    @app.exception_handler(OperationalError)
    def no_database(request: Request, error: OperationalError) -> Response:
        log.warning("the database failed: %s", type(error.orig).__name__)
        return error_response(request, 503, "database_unavailable", _NO_DATABASE)


class Unhandled:
    """Starlette's own last resort logs the exception's message, which may quote a user's text."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            if scope["type"] != "http":
                raise
            log.error("a request met %s", describe(error))
            message = f"The service met an unexpected {type(error).__name__}. See its log."
            await error_response(Request(scope), 500, "internal_error", message)(
                scope, receive, send
            )
