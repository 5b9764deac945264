"""Signing in with an API key."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from ..access import is_among, ticket
from ..dependencies import Connected
from ..pages import COOKIE, go_to, show

router = APIRouter()

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")  # `//host` and `/\host` would lead to another site.


@router.get("/console/sign-in")
def sign_in_page(request: Request, service: Connected, next: str = "/") -> Response:
    if not service.settings.api_keys:
        return go_to("/")
    return show(request, "sign_in", next=next, error=None)


@router.post("/console/sign-in")
def sign_in(
    request: Request,
    service: Connected,
    key: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "/",
) -> Response:
    if not is_among(key := key.strip(), service.settings.api_keys):
        error = "That is not one of this service's keys."
        return show(request, "sign_in", 401, next=next, error=error)
    response = go_to(next if _OWN_PATH.fullmatch(next) else "/")
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, ticket(key), httponly=True, samesite="strict", secure=secure)
    return response


@router.post("/console/sign-out")
def sign_out() -> Response:
    response = go_to("/console/sign-in")
    response.delete_cookie(COOKIE)
    return response
