"""Joins the texts of concurrent requests into batches, and runs them on threads of its own."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from adept.adapters import Adapter, Prefix
from adept.encoders.batching import halving
from adept.encoders.device import GPU_BATCH_TOKENS, cuda_obstacle, is_fatal
from adept.encoders.lanes import LANES, keep_to_quota, use_threads
from adept.encoders.model import Model
from adept.encoders.tokens import Tokens

# Tokens in a batch. A CPU gains nothing from more, and a small request waits for a whole batch.
_CPU_BUDGET = 512
_CROWD = 4  # requests that one batch answers
_RETURN_SECONDS = 0.002  # to write one answer and read that client's next request


class BatchKey(NamedTuple):
    """What texts must have in common to share a batch.

    Their prompts may differ, and so may their instructions, which are among their tokens by now.
    """

    network: torch.nn.Module
    shape: tuple[int, ...]  # of one text's output: (dimensions,), or () for a reranker's logit
    adapter: Adapter | None  # unless it is a prompt
    pooling: str | None
    normalize: bool | None


class _Request:
    def __init__(self, key: BatchKey, model: Model, texts: Sequence[Tokens]) -> None:
        self.key, self.model, self.texts = key, model, texts
        # Texts of like length attend together, so they are taken in order, from the end.
        self.waiting = sorted(range(len(texts)), key=lambda row: len(texts[row].ids))
        self.unfinished = len(texts)
        self.outputs = np.empty((len(texts), *key.shape), np.float32)
        self.future: Future[NDArray[Any]] = Future()


class Batcher:
    """Requests take turns, a text at a time. A lone request does not wait for others."""

    def __init__(self, device: str, batch_tokens: int | None = None) -> None:
        cpu = device.startswith("cpu") or cuda_obstacle() is not None
        keep_to_quota()
        self._threads = torch.get_num_threads()
        self._budget = batch_tokens or (_CPU_BUDGET if cpu else GPU_BATCH_TOKENS)
        self._lanes = self._idle = min(LANES, self._threads) if cpu else 1
        self._pool = ThreadPoolExecutor(self._lanes, "embed")
        self._queue: deque[_Request] = deque()
        self._lock, self._awaited = threading.Condition(), 0
        self.batches, self.seconds_per_text = 0, 0.0
        self.device_failed = False  # for good, so the process must end

    def submit(
        self,
        model: Model,
        texts: Sequence[Tokens],
        pooling: str | None = None,
        normalize: bool | None = None,
    ) -> Future[NDArray[Any]]:
        """A vector for each text, or a logit for each pair. Cancelling drops those not started."""
        encoder, whole = model.encoder, None if isinstance(model.adapter, Prefix) else model.adapter
        shape = () if encoder.reranks else (encoder.layout.dimensions,)
        key = BatchKey(encoder.network, shape, whole, pooling, normalize)
        request = _Request(key, model, texts)
        with self._lock:
            self._queue.append(request)
            self._wake()
            if self._awaited and self._has_waiting(self._awaited):
                self._lock.notify_all()
        return request.future

    def _wake(self) -> None:
        if self._idle and self._queue:
            self._idle -= 1
            self._pool.submit(self._drain)

    def _drain(self) -> None:
        while batch := self._take():
            try:
                self._await_return(self._run(batch))
            except Exception as error:
                self.device_failed |= is_fatal(error)
                for request, _ in batch:
                    with suppress(InvalidStateError):  # It has been cancelled, or has failed.
                        request.future.set_exception(error)

    def _await_return(self, answered: int) -> None:
        """A crowd's next requests come one by one, and the first would get a whole pass to itself.

        Reading them needs this lane's core in any case.
        """
        if answered >= _CROWD and self._lanes > 1:
            with self._lock:
                self._awaited = answered
                self._lock.wait_for(lambda: self._has_waiting(answered), answered * _RETURN_SECONDS)
                self._awaited = 0

    def _has_waiting(self, texts: int) -> bool:
        return sum(len(request.waiting) for request in islice(self._queue, texts)) >= texts

    def _take(self) -> list[tuple[_Request, int]]:
        """The next batch, for the request whose turn it is and all that can share its batch."""
        batch: list[tuple[_Request, int]] = []
        tokens_left, others = self._budget, []
        with self._lock:
            while self._queue and tokens_left > 0:
                request = self._queue.popleft()
                if request.future.done():
                    continue
                if batch and request.key != batch[0][0].key:
                    others.append(request)
                    continue
                batch.append((request, row := request.waiting.pop()))
                tokens_left -= len(request.texts[row].ids)
                if request.waiting:
                    self._queue.append(request)
            self._queue.extendleft(reversed(others))  # Those that were passed over go next.
            if batch:
                self._wake()
            else:
                self._idle += 1
        return batch

    def _run(self, batch: list[tuple[_Request, int]]) -> int:
        """How many requests it has answered."""
        busy, began = self._lanes - self._idle, time.perf_counter()
        use_threads(self._threads // busy)
        batch.sort(key=lambda each: len(each[0].texts[each[1]].ids))  # Equals attend together.
        outputs = np.concatenate(halving(self._outputs, batch))
        pace = (time.perf_counter() - began) / len(batch) / busy
        finished = []
        with self._lock:
            self.batches += 1
            self.seconds_per_text += (pace - self.seconds_per_text) / min(self.batches, 20)
            for (request, row), output in zip(batch, outputs, strict=True):
                request.outputs[row] = output
                request.unfinished -= 1
                if not request.unfinished:
                    finished.append(request)
        for request in finished:
            with suppress(InvalidStateError):
                request.future.set_result(request.outputs)
        return len(finished)

    @torch.inference_mode()
    def _outputs(self, batch: list[tuple[_Request, int]]) -> NDArray[Any]:
        encoder, key = batch[0][0].model.encoder, batch[0][0].key
        texts = [request.texts[row] for request, row in batch]
        adapters = [request.model.adapter for request, _ in batch]
        states = encoder.states(texts, adapters, for_relevance=encoder.reranks)
        if encoder.reranks:
            return encoder.relevance(states).cpu().numpy()
        return encoder.pool(states, key.pooling, key.normalize).cpu().numpy()
