"""Who may call: the holders of a key or, where there are no keys, this machine's own programs."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from adept.service.loopback import is_loopback
from adept.service.settings import Settings

from .errors import error_response

_OPEN = ("/healthz", "/readyz")


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._keys = [key.encode() for key in settings.api_keys]
        self._any_host = settings.allow_no_keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and scope["path"] not in _OPEN:
            headers = Headers(scope=scope)
            refusal = self._check_key(headers) if self._keys else self._check_local(headers)
        await (refusal or self._app)(scope, receive, send)

    def _check_key(self, headers: Headers) -> Response | None:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        given = key.strip().encode("latin-1")
        if scheme.lower() == "bearer" and any(secrets.compare_digest(given, k) for k in self._keys):
            return None
        return error_response(
            401,
            "invalid_api_key",
            "Send a valid API key in the header `Authorization: Bearer <key>`.",
            headers={"WWW-Authenticate": "Bearer"},
        )

    def _check_local(self, headers: Headers) -> Response | None:
        """A web page can reach loopback through its visitor's browser; these headers show it."""
        host, origin = headers.get("host", ""), headers.get("origin")
        if not (self._any_host or is_loopback(_hostname(host))):
            message = "Without API keys, only localhost is served. Set ADEPT_API_KEYS."
            return error_response(403, "host_not_allowed", message)
        if origin is not None and origin.partition("://")[2] != host:
            message = "Without API keys, pages of other sites are refused. Set ADEPT_API_KEYS."
            return error_response(403, "origin_not_allowed", message)
        return None


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
