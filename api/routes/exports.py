"""Taking a model away, and bringing one in."""

from collections.abc import Iterator
from functools import partial
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from adept.encoders.capabilities import require
from adept.encoders.encoder import Encoder
from adept.encoders.model import Model
from adept.encoders.static.vector_files import SUFFIXES
from adept.encoders.static.vectors import Vectors
from adept.readers.decoding import is_zip
from adept.schemas.resources import UploadedModel
from adept.service.resources import catalogue, exporting, importing, names, vectors
from adept.service.storage.tables import ModelRow

from ..dependencies import Connected, StoredModel, UploadName, engine_of
from ..leaving import run_for_caller
from ..uploads import FILE_FORM, uploaded

router = APIRouter(prefix="/models", tags=["models"])

_BODY = {"required": True, "content": {"multipart/form-data": FILE_FORM}}
_BASE = "Put a prompt's base model in the zip too. By default, only if it is not on the hub."


@router.get(
    "/{id:model}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": {}, "application/octet-stream": {}}}},
)
def export_model(
    model: StoredModel,
    request: Request,
    service: Connected,
    format: Literal["safetensors", "onnx"] = "safetensors",
    base: Annotated[bool | None, Query(description=_BASE)] = None,
) -> StreamingResponse:
    """A zip of a sentence-transformers folder or an ONNX graph, with scores and a model card.

    Word vectors come as one file, in the format that they were uploaded in.
    """
    model = catalogue.completed(service, model)
    if format == "onnx":
        require(model.capabilities, ["network", "rerank"], "an ONNX export")
    loaded = engine_of(request).base(model).result()
    if isinstance(loaded, Vectors):
        adapter = engine_of(request).adapter(model, loaded).result()
        named = f'attachment; filename="{model.id}.{SUFFIXES[loaded.format]}"'
        headers = {"Content-Disposition": named}
        return StreamingResponse(loaded.file(adapter), 200, headers, "application/octet-stream")
    with_base = model.origin == "folder" if base is None else base
    file = exporting.export(service, model.id, loaded, with_base=with_base, onnx=format == "onnx")
    name = f"{model.id}-onnx" if format == "onnx" else model.id
    headers = {
        "Content-Disposition": f'attachment; filename="{name}.zip"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/zip")


@router.post("", status_code=201, openapi_extra={"requestBody": _BODY})
async def import_model(
    request: Request, service: Connected, name: UploadName = None
) -> UploadedModel:
    """Upload word vectors, or an export, as a form's `file`. An export's scores come with it."""

    def encoder_of(base: ModelRow) -> Encoder:
        return Model(engine_of(request).base(base).result()).encoder

    def take(file: IO[bytes], file_name: str) -> UploadedModel:
        warnings: list[str] = []
        if is_zip(file) or file_name.lower().endswith(".zip"):
            row = importing.take(service, file, encoder_of)
        else:
            row, warnings = vectors.upload(service, file, file_name)
        # A base model, or one that was made here, does not take the name of a file.
        is_uploaded = row.origin == vectors.ORIGIN or "imported" in (row.provenance or {})
        if name or (is_uploaded and not row.label):
            row = names.rename(service, ModelRow, row.id, name or names.of_files([file_name]))
        return UploadedModel.model_validate(row).model_copy(update={"warnings": warnings})

    async with request.form(max_files=1) as form:
        (part,) = uploaded(form)
        return await run_for_caller(request, partial(take, part.file, part.filename or ""))


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(2**20):
            yield chunk
