"""Logging that never holds a user's text."""

import logging
import os
import traceback


def configure_logging() -> None:
    # Read when the libraries are imported, which is later.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    for chatty in ("alembic", "celery", "httpx", "httpx2", "kombu", "uvicorn"):
        logging.getLogger(chatty).setLevel(logging.WARNING)


def describe(error: BaseException) -> str:
    """An exception's type and stack, without its message, which may quote the input."""
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__)).rstrip()}"
