"""Admission control: bounds the texts that wait to be embedded."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from adept.errors import Busy

_LONGEST_WAIT = 60  # seconds; OpenAI's clients ignore a longer Retry-After


class AdmissionControl:
    """A request must leave as much room as it takes, so large ones cannot shut small ones out.

    An empty queue takes a request of any size, which counts as half of the room at most.
    """

    def __init__(self, texts: int, seconds_per_text: Callable[[], float]) -> None:
        self._most, self._seconds_per_text = texts, seconds_per_text
        self._lock = threading.Lock()
        self.taken = self._counted = 0

    @contextmanager
    def admitting(self, texts: int) -> Iterator[Callable[[int], None]]:
        """The block calls what this gives if it finds that its texts are more, as windows are."""
        held = 0

        def recount(texts: int) -> None:
            nonlocal held
            self._change(held, texts)
            held = texts

        recount(texts)
        try:
            yield recount
        finally:
            recount(0)

    def _change(self, held: int, texts: int) -> None:
        """One request's share goes from `held` to `texts`. Only a larger one can be refused."""
        before, after = (min(each, max(1, self._most // 2)) for each in (held, texts))
        with self._lock:
            others = self._counted - before
            excess = min(others, others + 2 * after - self._most)
            if after > before and excess > 0:
                wait = math.ceil(excess * self._seconds_per_text())
                raise Busy(
                    "embedding_queue_full",
                    f"{self.taken - held:,} texts are waiting to be embedded, which leaves no room "
                    f"for {texts:,} more. Try again, send fewer, or raise ADEPT_MAX_QUEUED_TEXTS.",
                    retry_after=max(1, min(wait, _LONGEST_WAIT)),
                )
            self.taken, self._counted = self.taken + texts - held, others + after
