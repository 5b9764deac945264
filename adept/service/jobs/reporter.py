"""Writes a running job's progress to its row, and stops the job when it must stop."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from adept.progress import Suspend
from adept.service.jobs import lifecycle
from adept.service.jobs.forecast import Forecast
from adept.service.jobs.lease import Lease
from adept.service.storage.tables import JobRow

_PAUSE = 0.5  # seconds between writes
_PULSE_PAUSE = 2  # likewise, where there is no progress to write
_LOSS_EVENTS = 100  # for one job, about


class Reporter:
    """A `Progress`. It raises LeaseLost for a cancelled job, and Suspend once `stopping` is set."""

    def __init__(self, lease: Lease, stopping: threading.Event) -> None:
        self._lease, self._stopping = lease, stopping
        self.subject = ""  # goes before each stage, where a job works on several things
        self.tags: dict[str, int] = {}  # likewise, for its losses
        self.forecast: Forecast | None = None  # Without one, the job has a single stage.
        self._stage, self._began, self._done_then = "", 0.0, 0
        self._done, self._written = 0, 0.0

    def __call__(self, stage: str, done: int, total: int, /, **losses: float) -> None:
        now = time.monotonic()
        overall = self.forecast.update(stage, done, total, now) if self.forecast else None
        stage = self.subject + stage
        fresh = stage != self._stage or done < self._done
        self._done = done
        if fresh:
            self._stage, self._began, self._done_then = stage, now, done
        notable = bool(losses) and (
            "held_out" in losses or done == total or done % max(1, total // _LOSS_EVENTS) == 0
        )
        made = done - self._done_then
        eta = round((now - self._began) / made * (total - done), 1) if made > 0 else None

        def change(session: Session, job: JobRow) -> None:
            job.progress = lifecycle.at_stage(stage, done, total, eta, overall)
            if notable:
                lifecycle.record(session, job, "loss", step=done, **self.tags, **losses)

        self._write(0 if fresh or notable else _PAUSE, change)

    def pulse(self) -> None:
        self._write(_PULSE_PAUSE, lambda session, job: None)

    def _write(self, pause: float, change: Callable[[Session, JobRow], None]) -> None:
        if self._stopping.is_set():
            raise Suspend
        if time.monotonic() - self._written >= pause:
            # The work goes on while the database is away; the claim still fences its result.
            with suppress(OperationalError), self._lease.write() as (session, job):
                change(session, job)
            self._written = time.monotonic()
