"""Repeats a chore in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context

log = logging.getLogger(__name__)


@contextmanager
def every(
    seconds: float,
    chore: Callable[[], None],
    name: str,
    *,
    wait_first: bool = False,
    patience: float = 10,
) -> Iterator[None]:
    """Run `chore` at intervals, until the block ends. A failure stops nothing.

    The end of the block waits `patience` seconds for a chore that is under way.
    """
    stop = threading.Event()

    def loop() -> None:
        stop.wait(seconds if wait_first else 0)
        while not stop.is_set():
            try:
                chore()
            except Exception as error:
                log.warning("%s failed and will be tried again: %s", name, type(error).__name__)
            stop.wait(seconds)

    thread = threading.Thread(target=copy_context().run, args=[loop], name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=patience)
