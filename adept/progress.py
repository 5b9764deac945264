"""How long work reports to its caller, and how the caller stops it."""

from typing import Protocol


class Progress(Protocol):
    """Called every batch. Raise from it to stop the work."""

    def __call__(self, stage: str, done: int, total: int, /, **losses: float) -> None: ...


def silent(stage: str, done: int, total: int, /, **losses: float) -> None:
    """Report to nobody."""
