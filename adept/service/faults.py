"""What a job's exceptions mean."""

import logging

from sqlalchemy.exc import OperationalError

from adept.errors import AdeptError
from adept.service.lease import LeaseLost
from adept.service.logs import describe
from adept.service.reporter import WorkerStopping

log = logging.getLogger(__name__)

# These say nothing about the job itself, so they are never recorded as its failure.
INTERRUPTIONS = (LeaseLost, WorkerStopping, OperationalError)


def explain(job_id: str, error: Exception) -> tuple[str, str]:
    """A code and a message for the user."""
    if isinstance(error, AdeptError):
        return error.code, error.message
    log.error("job %s met %s", job_id, describe(error))
    return "internal_error", f"The worker met a {type(error).__name__}. Its log has the details."
