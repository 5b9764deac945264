"""What the routes that embed and rerank have in common."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

import orjson
from fastapi import Request, Response
from starlette.requests import ClientDisconnect

from .engine import Outputs
from .metrics import Metrics

_SMALL = 2**15  # numbers; so many are written in less time than it takes to change threads


async def answer(
    request: Request,
    work: Coroutine[Any, Any, Outputs],
    body: Callable[[Outputs], dict[str, Any]],
) -> Response:
    """The work is dropped if the caller leaves, so that retries do not pile up behind it."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
    finally:
        working.cancel()
        leaving.cancel()
    result = working.result()
    metrics: Metrics = request.app.state.metrics
    metrics.texts.inc(len(result.rows))
    metrics.tokens.inc(result.tokens)

    def write() -> bytes:
        return orjson.dumps(body(result), option=orjson.OPT_SERIALIZE_NUMPY)

    content = write() if result.rows.size < _SMALL else await asyncio.to_thread(write)
    return Response(content, media_type="application/json")
