"""What exceptions mean."""

import logging

import torch
from sqlalchemy.exc import OperationalError

from adept.errors import DISK_FULL, AdeptError, Unavailable
from adept.progress import Suspend
from adept.service.jobs.lease import LeaseLost
from adept.service.logs import describe

log = logging.getLogger(__name__)

# These say nothing about the job itself, so they are never recorded as its failure.
INTERRUPTIONS = (LeaseLost, Suspend, OperationalError)


def disk_full(error: Exception) -> Unavailable | None:
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        message = "A disk is full. Free some space in the data folder and in TMPDIR, and try again."
        return Unavailable("disk_full", message)
    return None


def explain(error: Exception) -> tuple[str, str]:
    """A code and a message for the user."""
    if isinstance(error, AdeptError):
        return error.code, error.message
    log.error("job met %s", describe(error))
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return (
            "out_of_memory",
            "The worker ran out of memory. Choose a smaller model or a larger device.",
        )
    if full := disk_full(error):
        return full.code, full.message
    return "internal_error", f"The worker met a {type(error).__name__}. Its log has the details."
