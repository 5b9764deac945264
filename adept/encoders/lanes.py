"""Runs batches side by side on a CPU.

Threads that share one batch wait for each other at every operation, and all of them stall whenever
something else takes a core. Two batches at a time, each on half the threads, keep the cores busy.
"""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

import torch

from adept.progress import pulse, watched_by

B = TypeVar("B")
T = TypeVar("T")

LANES = 2
_FEWEST_BATCHES = 2 * LANES  # With fewer, a lane would be idle for much of the time.


def side_by_side(
    work: Callable[[B], T], batches: Sequence[B], device: torch.device
) -> Generator[T, None, None]:
    """Each batch's result, in order. Close the iterator to stop the work."""
    threads, stopped = torch.get_num_threads(), threading.Event()
    if device.type != "cpu" or threads % LANES or len(batches) < _FEWEST_BATCHES:
        yield from map(work, batches)
        return

    def watcher() -> None:
        if stopped.is_set():
            raise CancelledError

    def in_a_lane(batch: B) -> T:
        use_threads(threads // LANES)
        with watched_by(watcher):
            return work(batch)

    pool = ThreadPoolExecutor(LANES, "lane")
    try:
        waiting = [pool.submit(in_a_lane, batch) for batch in batches][::-1]
        while waiting:
            while not wait(waiting[-1:], timeout=0.2).done:
                pulse()
            yield waiting.pop().result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # A new thread starts with the number that was set last.


def use_threads(count: int) -> None:
    """For this thread's work."""
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)
