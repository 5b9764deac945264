"""Logging that never holds a user's text: JSON lines, or plain ones on a terminal."""

import json
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from adept.errors import describe

_TAGS: ContextVar[Mapping[str, object]] = ContextVar("tags", default=MappingProxyType({}))


@contextmanager
def tagged(**tags: object) -> Iterator[None]:
    """Add fields, such as `job_id`, to every line that the block logs."""
    token = _TAGS.set({**_TAGS.get(), **tags})
    try:
        yield
    finally:
        _TAGS.reset(token)


class Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message, tags = record.getMessage(), _TAGS.get()
        if record.exc_info and (error := record.exc_info[1]):
            message = f"{message}: {describe(error)}"
        if self._as_json:
            line = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            return json.dumps({**line, "pid": record.process, "message": message, **tags})
        return " ".join([time, record.levelname, message, *(f"{k}={v}" for k, v in tags.items())])


def configure_logging(format: str) -> None:
    # Read when the libraries are imported, which is later.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    handler = logging.StreamHandler()
    as_json = not sys.stderr.isatty() if format == "auto" else format == "json"
    handler.setFormatter(Formatter(as_json=as_json))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    for chatty in ("alembic", "celery", "httpx", "httpx2", "kombu", "uvicorn"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes a broken form.


def adopt_library_logs() -> None:
    """Call it once these are imported, which is when each sets up a handler of its own."""
    for name in ("huggingface_hub", "transformers"):
        logging.getLogger(name).handlers.clear()
        logging.getLogger(name).propagate = True
