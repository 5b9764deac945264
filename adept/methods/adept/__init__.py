"""ADEPT (Yang et al., AAAI 2023): its loss on a deep prefix, or on all of the weights."""

from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import Tensor

from adept.encoders.adapter import Adapter, Prefix, Weights
from adept.methods.adept import paper, tuned
from adept.methods.adept.losses import StateDivergence
from adept.methods.adept.params import AdeptParams, RecipeParams
from adept.methods.adept.reading import Reader
from adept.methods.base import Method, Task
from adept.training import train

P = TypeVar("P", bound=RecipeParams)


class Adept(Method[AdeptParams]):
    name = "adept"
    description = (
        "Trains a prompt of keys and values for every attention layer of a frozen encoder, so that "
        "neutral words sit alike towards every group (Yang et al., AAAI 2023)."
    )
    params = AdeptParams

    def fit(self, task: Task, params: AdeptParams) -> tuple[Adapter, AdeptParams]:
        start = paper.START if params.recipe == "paper" else tuned.START
        # Drawn on the CPU, so that a seed gives the same start on every device.
        generator = torch.Generator().manual_seed(task.seed)
        shape = task.encoder.prefix_shape(params.prefix_length)
        keys, values = (
            (torch.randn(shape, generator=generator) * start[part]).to(task.encoder.device)
            for part in ("keys", "values")
        )
        prefix = Prefix(keys, values, start["logit_offset"])
        return prefix, _follow_recipe(task, params, prefix, [keys, values])


class AdeptFinetune(Method[RecipeParams]):
    name = "adept-finetune"
    description = "ADEPT's loss on all of the encoder's weights, which gives a whole new model."
    params = RecipeParams

    def fit(self, task: Task, params: RecipeParams) -> tuple[Adapter, RecipeParams]:
        weights = Weights.copy_of(task.encoder.network.base_model)
        return weights, _follow_recipe(task, params, weights, list(weights.tensors.values()))


def _follow_recipe(task: Task, params: P, adapter: Adapter, trained: Sequence[Tensor]) -> P:
    reader = Reader(task.encoder, adapter, StateDivergence())
    objectives, schedule = (paper if params.recipe == "paper" else tuned).plan(task, params, reader)
    steps = train(
        trained, objectives, schedule, task.seed, task.progress, reader.shrink, task.checkpoints
    )
    return params.model_copy(update={"steps": steps})
