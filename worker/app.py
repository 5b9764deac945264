"""The Celery worker: one task, run by one `solo` process per GPU or slot."""

import logging
import os
import signal
import socket
import threading
from typing import Any

from celery import signals

from adept.encoders.device import choose_device
from adept.service.context import Service
from adept.service.jobs import runner, workers
from adept.service.jobs.queue import TASK
from adept.service.jobs.reconciler import Reconciler
from adept.service.periodic import every
from adept.service.storage.schema import require_current

log = logging.getLogger(__name__)


def run(service: Service, parent: int | None = None) -> int:
    """Work until told to stop or, if `parent` is given, until that process has gone."""
    require_current(service.database)
    device = choose_device(service.settings.device)
    stopping = threading.Event()

    def run_job(job_id: str) -> None:
        runner.run_job(service, job_id, stopping)

    def stop(**_: Any) -> None:
        stopping.set()  # Celery would wait for the whole job; the job polls this instead.

    def watch_parent() -> None:
        if parent is not None and os.getppid() != parent and not stopping.is_set():
            os.kill(os.getpid(), signal.SIGTERM)

    celery = service.queue.celery
    celery.task(name=TASK, shared=False)(run_job)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # or Celery sets up its own
    signals.worker_shutting_down.connect(stop)
    worker = celery.Worker(
        hostname=f"adept-{os.getpid()}@{socket.gethostname()}",
        pool="solo",
        concurrency=1,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    log.info("worker ready on %s", device)
    with (
        workers.heartbeat(service),
        Reconciler(service).running(),
        every(1, watch_parent, "parent watch"),
    ):
        worker.start()
    return int(worker.exitcode or 0)
