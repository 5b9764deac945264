"""The one training loop: seed, optimiser, schedule, progress and best step."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from adept.errors import InvalidInput
from adept.progress import Progress


class Objective(ABC):
    """What a recipe minimises for one word set."""

    @abstractmethod
    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        """The weighted terms of the loss on this objective's batch number `step`, from 0."""

    def held_out_loss(self) -> float | None:
        """The loss that picks the best step; None keeps the last."""
        return None


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    betas: tuple[float, float] = (0.9, 0.999)
    warm_up: int = 0
    decay: bool = False
    validate_every: int | None = None

    def rate(self, step: int) -> float:
        rising = min(1.0, (step + 1) / self.warm_up) if self.warm_up else 1.0
        falling = 1 - step / self.steps if self.decay else 1.0
        return self.learning_rate * rising * falling


def train(
    parameters: Sequence[Tensor],
    objectives: Sequence[Objective],
    schedule: Schedule,
    *,
    seed: int,
    progress: Progress,
) -> int:
    """Train `parameters` in place with Adam, and return the number of the step that was kept.

    The objectives take turns. A step's random draws depend on the seed and the step alone.
    """
    optimiser = torch.optim.Adam(parameters, betas=schedule.betas)
    best_loss, best_step, best = math.inf, schedule.steps, list(parameters)
    progress("training", 0, schedule.steps)
    for step in range(schedule.steps):
        turn, which = divmod(step, len(objectives))
        terms = objectives[which].losses(turn, random.Random(f"{seed}/{step}"))
        loss = torch.stack(list(terms.values())).sum()
        if not loss.isfinite():
            raise InvalidInput(
                "training_diverged",
                f"The loss was not finite at step {step + 1}. Lower params.learning_rate.",
                "params.learning_rate",
            )
        optimiser.param_groups[0]["lr"] = schedule.rate(step)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

        done = step + 1
        report = {"loss": loss.item()} | {name: term.item() for name, term in terms.items()}
        every = schedule.validate_every
        if every and (done % every == 0 or done == schedule.steps):
            with torch.no_grad():
                report["held_out"] = sum(each.held_out_loss() or 0.0 for each in objectives)
            if report["held_out"] < best_loss:
                best_loss, best_step = report["held_out"], done
                best = [parameter.detach().clone() for parameter in parameters]
        progress("training", done, schedule.steps, **report)

    with torch.no_grad():
        for parameter, kept in zip(parameters, best, strict=True):
            parameter.copy_(kept)
    return best_step
