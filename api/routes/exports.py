"""Taking a model away, and bringing one in."""

from collections.abc import Iterator
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from adept.schemas.resources import ModelInfo
from adept.service import exporting, importing
from adept.service.database import get
from adept.service.tables import ModelRow

from ..dependencies import FILE_FORM, Connected, engine_of, uploaded

router = APIRouter(prefix="/models", tags=["models"])

_BODY = {"required": True, "content": {"multipart/form-data": FILE_FORM}}
_BASE = "Put a prompt's base model in the zip too. By default, only if it is not on the hub."


@router.get(
    "/{id}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": {}}}},
)
def export_model(
    id: str,
    request: Request,
    service: Connected,
    format: Literal["safetensors", "onnx"] = "safetensors",
    base: Annotated[bool | None, Query(description=_BASE)] = None,
) -> StreamingResponse:
    """A zip of a sentence-transformers folder or an ONNX graph, with scores and a model card."""
    with service.database.read() as session:
        model = get(session, ModelRow, id)
    file = exporting.export(
        service,
        id,
        engine_of(request).encoder(model).result(),
        with_base=model.origin == "folder" if base is None else base,
        onnx=format == "onnx",
    )
    name = f"{model.id}-onnx" if format == "onnx" else model.id
    headers = {
        "Content-Disposition": f'attachment; filename="{name}.zip"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/zip")


@router.post("", status_code=201, openapi_extra={"requestBody": _BODY})
async def import_model(request: Request, service: Connected) -> ModelInfo:
    """Upload an export as a form's `file`. Its scores come with it, marked as imported."""
    engine = engine_of(request)
    async with request.form(max_files=1) as form:
        (part,) = uploaded(form)
        row = await run_in_threadpool(
            importing.take, service, part.file, lambda base: engine.encoder(base).result()
        )
    return ModelInfo.model_validate(row)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(2**20):
            yield chunk
