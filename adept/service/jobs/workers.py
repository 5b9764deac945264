"""Which workers are alive, by their heartbeats in the database."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete, func, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from adept.service.context import Service
from adept.service.periodic import every
from adept.service.storage.database import insert_if_absent
from adept.service.storage.tables import Now, WorkerRow


@contextmanager
def heartbeat(service: Service) -> Iterator[None]:
    host, lease = socket.gethostname(), service.settings.lease_seconds
    name = f"{host}/{os.getpid()}"
    mine = WorkerRow.name == name

    def beat() -> None:
        with service.database.write() as session:
            insert_if_absent(session, WorkerRow, name=name, host=host, alive_until=0)
            session.execute(update(WorkerRow).where(mine).values(alive_until=Now() + lease))

    try:
        with every(service.settings.renewal_seconds, beat, "heartbeat"):
            yield
    finally:
        with suppress(OperationalError), service.database.write() as session:
            session.execute(delete(WorkerRow).where(mine))


def count_alive(session: Session, host: str | None = None) -> int:
    query = select(func.count()).where(WorkerRow.alive_until > Now())
    return session.execute(query.where(WorkerRow.host == host) if host else query).scalar_one()
