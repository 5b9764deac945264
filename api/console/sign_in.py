"""Signing in with an API key."""

from typing import Annotated

from fastapi import Form, Request, Response

from ..access import COOKIE, is_among, ticket
from ..dependencies import Connected
from .routing import console_router, go_to, show

router = console_router()


@router.get("/console/sign-in")
def sign_in_page(request: Request, service: Connected) -> Response:
    return show(request, "sign_in", error=None) if service.settings.api_keys else go_to("/")


@router.post("/console/sign-in")
def sign_in(request: Request, service: Connected, key: Annotated[str, Form()] = "") -> Response:
    if not is_among(key := key.strip(), service.settings.api_keys):
        return show(request, "sign_in", 401, error="That is not one of this service's keys.")
    response, secure = go_to("/"), request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, ticket(key), httponly=True, samesite="strict", secure=secure)
    return response


@router.post("/console/sign-out")
def sign_out() -> Response:
    response = go_to("/console/sign-in")
    response.delete_cookie(COOKIE)
    return response
