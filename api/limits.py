"""Refuses a body that is too large, as soon as that is known."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from adept.service.settings import Settings

_UPLOADS = {
    "/corpora": "max_upload_bytes",
    "/console/new": "max_upload_bytes",
    "/models": "max_upload_bytes",
    "/console/audit": "max_dataset_bytes",
    "/datasets": "max_dataset_bytes",
}


class BodyLimit:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        setting = _UPLOADS.get(scope["path"], "max_json_bytes")
        limit = getattr(self._settings, setting)
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0

        def check(size: int) -> None:
            if size > limit:
                raise HTTPException(
                    413,
                    f"The body passes the limit of {limit:,} bytes. Send less, or raise "
                    f"ADEPT_{setting.upper()}.",
                )

        async def counted() -> Message:
            nonlocal received
            check(declared)
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        await self._app(scope, counted, send)
