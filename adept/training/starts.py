"""The adapters that training starts from, each with its trainable tensors."""

from typing import NamedTuple

import torch
from torch import Tensor

from adept.adapters import Prefix, Weights
from adept.training.task import Task


class Scale(NamedTuple):
    keys: float  # standard deviations
    values: float
    logit_offset: float


QUIET = Scale(0.3, 0.02, -2.0)  # The untrained prompt changes almost nothing.
STANDARD = Scale(1.0, 1.0, 0.0)


def prefix(task: Task, length: int, scale: Scale) -> tuple[Prefix, list[Tensor]]:
    if earlier := task.encoder.adapted(None).prefix:
        keys, values = earlier.keys.clone(), earlier.values.clone()
        if earlier.length != length:
            task.warnings.append(
                f"The earlier prompt is trained on, at its length {earlier.length}."
            )
        return Prefix(keys, values, earlier.logit_offset), [keys, values]
    # Drawn on the CPU, so that a seed gives the same start on every device.
    generator, shape = torch.Generator().manual_seed(task.seed), task.encoder.prefix_shape(length)
    keys, values = (
        (torch.randn(shape, generator=generator) * deviation).to(task.encoder.device)
        for deviation in (scale.keys, scale.values)
    )
    return Prefix(keys, values, scale.logit_offset), [keys, values]


def weights(task: Task) -> tuple[Weights, list[Tensor]]:
    copy = Weights.copy_of(task.encoder.adapted(None).body)
    return copy, list(copy.tensors.values())
