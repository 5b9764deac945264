"""One line of the doctor's report."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from adept.faults import explain

Status = Literal["ok", "warning", "failed"]
Result = tuple[Status, str]


class Finding(NamedTuple):
    subject: str
    status: Status
    text: str


def examine(subject: str, check: Callable[[], Result]) -> Finding:
    """A check that raises has failed, and the others still run."""
    try:
        return Finding(subject, *check())
    except Exception as error:
        return Finding(subject, "failed", explain(error)[1])
