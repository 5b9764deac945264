"""A job as its user sees it, with what only the rest of the queue can tell."""

from bisect import bisect_left
from collections.abc import Callable

from sqlalchemy import select

from adept.schemas.jobs import Job
from adept.service.context import Service
from adept.service.jobs.lifecycle import WAITS_FOR_A_WORKER
from adept.service.jobs.workers import count_alive
from adept.service.storage.tables import JobRow

_NO_WORKER = "No worker is alive. The job will wait until one is: start it with `adept worker`."


def showing(service: Service) -> Callable[[JobRow], Job]:
    """The queue is read now, and once for any number of jobs."""
    with service.database.read() as session:
        alive = count_alive(session)
        waiting = sorted(session.scalars(select(JobRow.seq).where(WAITS_FOR_A_WORKER)))

    def show(row: JobRow) -> Job:
        job = Job.model_validate(row)
        if job.status == "queued":
            job.queue_position = bisect_left(waiting, row.seq) + 1
            job.warnings += [] if alive else [_NO_WORKER]
        return job

    return show
