"""A job's newest checkpoint: a file in the store, which the job's row points to."""

from contextlib import suppress

from sqlalchemy.exc import OperationalError

from adept.errors import Corrupt, Unavailable
from adept.service.jobs import lifecycle
from adept.service.jobs.lease import Lease
from adept.service.storage import files
from adept.service.storage.tables import new_id
from adept.training.checkpoint import Checkpoint


class StoredCheckpoints:
    """A checkpoint only saves time, so one that cannot be written or read never fails the job."""

    def __init__(self, lease: Lease) -> None:
        self._lease, self._service = lease, lease.service

    def load(self) -> Checkpoint | None:
        with self._lease.write() as (_, job):
            stored = job.checkpoint
        if stored is None:
            return None
        try:
            with self._service.store.open(stored["key"], stored["sha256"]) as file:
                checkpoint = Checkpoint.from_bytes(file.read())
        except (Corrupt, Unavailable, OSError):
            with self._lease.write() as (session, job):
                job.resumed_from_step = None
                lifecycle.drop_checkpoint(session, job)
                lifecycle.warn(
                    job, "Its checkpoint was missing or damaged, so training began again."
                )
            return None
        with self._lease.write() as (session, job):
            job.resumed_from_step = checkpoint.position.done
            lifecycle.record(session, job, "resumed", step=job.resumed_from_step)
        return checkpoint

    def save(self, checkpoint: Checkpoint) -> None:
        # A name of its own, published through the lease: a worker that was paused and has lost the
        # job can overwrite nothing.
        key = f"checkpoints/{new_id(self._lease.job_id)}.safetensors"
        with suppress(OperationalError):
            try:
                with (
                    files.staged(self._service, key, [checkpoint.to_bytes()]) as file,
                    self._lease.write() as (session, job),
                ):
                    lifecycle.drop_checkpoint(session, job)
                    file.keep(session, job)
                    job.checkpoint = {"key": key, "sha256": file.sha256}
                files.sweep(self._service)
            except Unavailable as error:
                with self._lease.write() as (_, job):
                    lifecycle.warn(job, f"A checkpoint was not saved. {error.message}")
