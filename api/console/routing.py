"""Routes whose failures are pages, and not JSON."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from adept.errors import AdeptError

from ..access import COOKIE
from ..errors import NO_DATABASE, status_of
from ..pages import page


def show(request: Request, name: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    return page(name, status, signed_in=COOKIE in request.cookies, **values)


def go_to(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handled(request: Request) -> Response:
            try:
                return await handle(request)
            except AdeptError as error:
                status, message = status_of(error), error.message
            except HTTPException as error:
                status, message = error.status_code, error.detail
            except RequestValidationError:
                status, message = 422, "The address or the form is not one that this page takes."
            except OperationalError:
                status, message = 503, NO_DATABASE
            return show(request, "error", status, message=message, missing=status == 404)

        return handled


def console_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute)
