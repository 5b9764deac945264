"""Runs inference on any number of texts, in batches that fit the device's memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import TypeVar

import torch

from adept.encoders.device import OutOfMemory
from adept.encoders.lanes import LANES, side_by_side
from adept.encoders.tokens import Tokens

B = TypeVar("B")
T = TypeVar("T")

_FEWEST_TO_SHARE = 128  # tokens; on fewer, a pass is mostly reading the weights


def by_length(texts: Sequence[Tokens], budget: int, padding: int = 2048) -> Iterator[list[int]]:
    """Indices in batches of like length: within `budget` tokens, `padding` of them not real."""
    batch: list[int] = []
    real = 0
    for index in sorted(range(len(texts)), key=lambda i: len(texts[i].ids)):
        length = len(texts[index].ids)
        if batch and ((len(batch) + 1) * length > budget or len(batch) * length - real > padding):
            yield batch
            batch, real = [], 0
        batch.append(index)
        real += length
    if batch:
        yield batch


def batches_of(texts: Sequence[Tokens], budget: int, device: torch.device) -> list[list[int]]:
    """The indices of texts of like length, within `budget` tokens a batch.

    A CPU's batches come in equal shares for its lanes, even where it has one thread, so that the
    results do not depend on that.
    """
    if device.type != "cpu":
        return list(by_length(texts, budget, budget))
    batches = []
    for group in by_length(texts, LANES * budget, LANES * budget):
        shares: list[list[int]] = [[] for _ in range(LANES)]
        loads = [0] * LANES
        for index in reversed(group):
            lightest = loads.index(min(loads))
            shares[lightest].append(index)
            loads[lightest] += len(texts[index].ids)
        if sum(loads) <= min(budget, _FEWEST_TO_SHARE):
            batches.append(group)
        else:
            batches += [share[::-1] for share in shares if share]
    return batches


def halving(run: Callable[[list[B]], T], batch: list[B]) -> list[T]:
    """The result of a batch or, if memory runs out, those of its halves, and so on."""
    with suppress(torch.OutOfMemoryError):  # Leaving the block frees what the attempt held.
        return [run(batch)]
    if len(batch) == 1:
        raise OutOfMemory.on_one_text()
    return halving(run, batch[: len(batch) // 2]) + halving(run, batch[len(batch) // 2 :])


def in_batches(
    run: Callable[[list[int]], Iterable[T]],
    texts: Sequence[Tokens],
    budget: int,
    device: torch.device,
    progress: Callable[[int, int], None],
) -> list[T]:
    """A result for each text. `run` takes some texts' indices, and gives a result for each."""

    @torch.no_grad()
    def results_of(batch: list[int]) -> list[T]:
        return [result for part in halving(run, batch) for result in part]

    batches, found = batches_of(texts, budget, device), dict[int, T]()
    with closing(side_by_side(results_of, batches, device)) as results:
        for batch in batches:
            progress(len(found), len(texts))
            found.update(zip(batch, next(results), strict=True))
    return [found[index] for index in range(len(texts))]
