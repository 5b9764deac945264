"""Loads a thing once, however many ask for it together, and keeps it while there is room."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Generic, TypeVar

from adept.progress import watched_by

T = TypeVar("T")


class Cache(Generic[T]):
    """The least recently used go first, and the newest stays whatever its size.

    With a capacity of 0, a load is shared only while it is under way. A failure is never kept.
    """

    def __init__(self, capacity: int, size: Callable[[T], int] = lambda _: 1) -> None:
        self._capacity, self._size = capacity, size
        self._futures: dict[Hashable, Future[T]] = {}
        self._kept: OrderedDict[Hashable, int] = OrderedDict()  # with their sizes
        self._lock = threading.Lock()
        # Threads of its own, so that a download holds up nothing else. They are few, because
        # each keeps the memory that it has freed.
        self._loaders = ThreadPoolExecutor(4, "load")

    def get(self, key: Hashable, load: Callable[[], T]) -> Future[T]:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            elif key not in self._futures:
                self._futures[key] = future = Future[T]()
                future.set_running_or_notify_cancel()  # One caller cannot cancel it for the rest.
                self._loaders.submit(copy_context().run, self._load, key, load, future)
            return self._futures[key]

    def _load(self, key: Hashable, load: Callable[[], T], future: Future[T]) -> None:
        try:
            with watched_by(lambda: None):  # It goes on though its first caller leaves.
                value = load()
        except BaseException as error:
            with self._lock:
                del self._futures[key]
            future.set_exception(error)
            return
        with self._lock:
            self._kept[key] = self._size(value)
            fewest = 1 if self._capacity else 0
            while len(self._kept) > fewest and sum(self._kept.values()) > self._capacity:
                oldest, _ = self._kept.popitem(last=False)
                del self._futures[oldest]
        future.set_result(value)
