"""Writes a running job's progress to its row, and stops the job when it must stop."""

import threading
import time

from adept.service import lifecycle
from adept.service.lease import Lease

_PAUSE = 0.5  # seconds between writes
_LOSS_EVENTS = 100  # for one job, about


class WorkerStopping(Exception):
    """The worker was told to shut down."""


class Reporter:
    """A `Progress`. Each write goes through the lease, so a cancelled job raises LeaseLost."""

    def __init__(self, lease: Lease, stopping: threading.Event) -> None:
        self._lease, self._stopping = lease, stopping
        self._stage, self._began, self._done_then = "", 0.0, 0
        self._done, self._written = 0, 0.0

    def __call__(self, stage: str, done: int, total: int, /, **losses: float) -> None:
        if self._stopping.is_set():
            raise WorkerStopping
        now = time.monotonic()
        fresh = stage != self._stage or done < self._done
        self._done = done
        if fresh:
            self._stage, self._began, self._done_then = stage, now, done
        notable = bool(losses) and (done == total or done % max(1, total // _LOSS_EVENTS) == 0)
        if not (fresh or notable or now - self._written > _PAUSE):
            return
        made = done - self._done_then
        eta = round((now - self._began) / made * (total - done), 1) if made > 0 else None
        with self._lease.write() as (session, job):
            job.progress = lifecycle.at_stage(stage, done, total, eta)
            if notable:
                lifecycle.record(session, job, "loss", step=done, **losses)
        self._written = now
