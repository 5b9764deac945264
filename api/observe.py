"""Gives each request an id, a line in the log, and its share of the metrics."""

import logging
import re
import time
from http import HTTPMethod

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from adept.service.logs import tagged
from adept.service.storage.tables import new_id

from .metrics import Metrics

log = logging.getLogger(__name__)

_GIVEN_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_PROBES = ("/healthz", "/readyz", "/metrics")


class Observe:
    """Paths and query strings are users' text, so only the route's pattern is recorded."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get("x-request-id", "")
        id = given if _GIVEN_ID.fullmatch(given) else new_id("req")
        began, status = time.perf_counter(), 499  # if the caller leaves before the answer

        async def noting(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)["X-Request-ID"] = id
            await send(message)

        with tagged(request_id=id):
            await self._app(scope, receive, noting)
            self._record(scope, status, time.perf_counter() - began)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        route = getattr(scope.get("route"), "path_format", "other")
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.seconds.labels(method, route).observe(seconds)
        if route not in _PROBES or status != 200:
            with tagged(method=method, route=route, status=status, seconds=round(seconds, 4)):
                log.info("request")
