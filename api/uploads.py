"""What the routes that take files have in common."""

from fastapi import Request
from starlette.datastructures import FormData, UploadFile

from adept.errors import InvalidInput


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def uploaded(form: FormData) -> list[UploadFile]:
    files = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
    if not files or len(files) < len(form.multi_items()):
        raise InvalidInput(
            "invalid_upload",
            "Send each file as a form part named `file`, as curl's -F file=@name does, and no "
            "other parts. Options go in the query string.",
            "file",
        )
    return files


FILE_FORM = {
    "schema": {
        "type": "object",
        "required": ["file"],
        "properties": {"file": {"type": "string", "format": "binary"}},
    }
}
