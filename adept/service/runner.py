"""Runs one job from its claim to its end."""

import logging
import threading

from sqlalchemy.exc import OperationalError

from adept.service.context import Service
from adept.service.faults import INTERRUPTIONS, explain
from adept.service.lease import RENEWALS, Lease, LeaseLost
from adept.service.periodic import every
from adept.service.reporter import Reporter, WorkerStopping
from adept.service.stages import Stages

log = logging.getLogger(__name__)


def run_job(service: Service, job_id: str, stopping: threading.Event) -> None:
    try:
        lease = Lease.take(service, job_id)
        if lease is not None:
            log.info("job %s started", job_id)
            with every(service.settings.lease_seconds / RENEWALS, lease.renew, "lease"):
                log.info("job %s %s", job_id, _attempt(lease, stopping))
    except LeaseLost:
        log.info("job %s was cancelled or has another worker", job_id)
    except OperationalError:
        log.warning("job %s lost the database; it will be queued again", job_id)


def _attempt(lease: Lease, stopping: threading.Event) -> str:
    try:
        Stages(lease, Reporter(lease, stopping)).run()
    except WorkerStopping:
        lease.hand_back()
        return "was handed back"
    except INTERRUPTIONS:
        raise
    except Exception as error:
        code, message = explain(lease.job_id, error)
        lease.fail(code, message)
        return f"failed: {code}"
    return "succeeded"
