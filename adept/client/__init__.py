"""A client of the service. It imports neither torch nor anything of the server's."""

from typing import Self

import httpx

from adept.client.aliases import AliasCalls
from adept.client.audits import AuditCalls, audit_of
from adept.client.connection import Connection
from adept.client.housekeeping import HousekeepingCalls
from adept.client.models import ModelCalls

__all__ = ["Client", "audit_of"]


class Client(AliasCalls, AuditCalls, HousekeepingCalls, ModelCalls):
    """A client of a running service. Every failure raises `AdeptError`.

    Args:
        url: The service's address. By default ADEPT_URL, or port 8000 of this machine.
        api_key: By default ADEPT_API_KEY.
        transport: An httpx transport, for tests or for retries.

    Example:
        >>> with adept.Client() as client:
        ...     job = client.wait(client.debias("intfloat/e5-small-v2", "gender").id)
        ...     print(client.scores(job.model_id).verdict)
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._connection = Connection(url, api_key, transport)
        self.url = self._connection.url

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
