"""The one training loop: seed, optimiser, schedule, progress, memory and best step."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor

from adept.errors import InvalidInput, Unavailable
from adept.progress import Progress

T = TypeVar("T")


class Objective(ABC):
    """What a recipe minimises for one word set."""

    @abstractmethod
    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        """The weighted terms of the loss on this objective's batch number `step`, from 0."""

    @abstractmethod
    def held_out_loss(self) -> float:
        """The loss that picks the best step."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    betas: tuple[float, float] = (0.9, 0.999)
    warm_up: int = 0
    decay: bool = False
    validate_every: int | None = None
    patience: float = math.inf  # checks in a row without a new best, after which training stops

    def rate(self, step: int) -> float:
        rising = min(1.0, (step + 1) / self.warm_up) if self.warm_up else 1.0
        falling = 1 - step / self.steps if self.decay else 1.0
        return self.learning_rate * rising * falling


def train(
    parameters: Sequence[Tensor],
    objectives: Sequence[Objective],
    schedule: Schedule,
    seed: int,
    progress: Progress,
    shrink: Callable[[], bool] = lambda: False,
) -> int:
    """Train `parameters` in place with Adam, leave the best in them, and return the steps run.

    The objectives take turns. A step's random draws depend on the seed and the step alone. When
    memory runs out, the step is tried again for as long as `shrink` finds a smaller way to run it.
    """
    for parameter in parameters:
        parameter.requires_grad_()
    optimiser = torch.optim.Adam(parameters, betas=schedule.betas)

    def differentiate(step: int) -> dict[str, float]:
        optimiser.zero_grad()
        turn, which = divmod(step, len(objectives))
        terms = objectives[which].losses(turn, random.Random(f"{seed}/{step}"))
        loss = torch.stack(list(terms.values())).sum()
        loss.backward()
        return {"loss": loss.item()} | {name: term.item() for name, term in terms.items()}

    @torch.no_grad()
    def validate() -> float:
        return sum(each.held_out_loss() for each in objectives)

    best_loss, best, misses, done = math.inf, list(parameters), 0, 0
    progress("training", 0, schedule.steps)
    while done < schedule.steps and misses < schedule.patience:
        report = _within_memory(partial(differentiate, done), shrink)
        if not math.isfinite(report["loss"]):
            raise InvalidInput(
                "training_diverged",
                f"The loss was not finite at step {done + 1}. Lower params.learning_rate.",
                "params.learning_rate",
            )
        optimiser.param_groups[0]["lr"] = schedule.rate(done)
        optimiser.step()
        done += 1
        every = schedule.validate_every
        if every and (done % every == 0 or done == schedule.steps):
            report["held_out"] = _within_memory(validate, shrink)
            misses += 1
            if report["held_out"] < best_loss:
                best_loss, misses = report["held_out"], 0
                best = [parameter.detach().to("cpu", copy=True) for parameter in parameters]
        progress("training", done, schedule.steps, **report)

    optimiser.zero_grad()
    for parameter, kept in zip(parameters, best, strict=True):
        parameter.requires_grad_(False).copy_(kept)
    return done


def _within_memory(work: Callable[[], T], shrink: Callable[[], bool]) -> T:
    while True:
        with suppress(torch.OutOfMemoryError):  # Leaving the block frees what the attempt held.
            return work()
        if not shrink():
            raise Unavailable(
                "out_of_memory",
                "The device ran out of memory on a single text. Use a smaller model or a larger "
                "device.",
            )
