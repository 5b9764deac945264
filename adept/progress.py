"""How long work reports to its caller, and how the caller stops it."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    """Called every batch. Raise from it to stop the work."""

    def __call__(self, stage: str, done: int, total: int, /, **losses: float) -> None: ...


class Suspend(Exception):
    """Stops work that is to be taken up again: training writes a checkpoint on its way out."""


def silent(stage: str, done: int, total: int, /, **losses: float) -> None:
    """Report to nobody."""


_WATCHER: ContextVar[Callable[[], None]] = ContextVar("watcher", default=lambda: None)


def pulse() -> None:
    """Let the caller stop the work in the middle of something that has no progress to report."""
    _WATCHER.get()()


def pulsing(work: Callable[[], T]) -> T:
    """Wait for work that cannot pulse, such as a download. If the caller stops, it is abandoned."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([outcome], timeout=0.2).done:
        pulse()
    return outcome.result()


@contextmanager
def watched_by(watcher: Callable[[], None]) -> Iterator[None]:
    """Call `watcher` at each of this thread's pulses. It can raise."""
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


def duration(seconds: float) -> str:
    """Such as "45 s", "12 min" or "2.5 h"."""
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:.1f} h"
