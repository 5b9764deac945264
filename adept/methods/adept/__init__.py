"""ADEPT (Yang et al., AAAI 2023): a deep prefix, trained on a frozen encoder."""

import torch

from adept.encoders.prefix import Prefix
from adept.methods.adept import paper, tuned
from adept.methods.adept.params import AdeptParams
from adept.methods.base import Method, Task
from adept.training import train


class Adept(Method[AdeptParams]):
    name = "adept"
    description = (
        "Trains a prompt of keys and values for every attention layer of a frozen encoder, so that "
        "neutral words sit alike towards every group (Yang et al., AAAI 2023)."
    )
    params = AdeptParams

    def fit(self, task: Task, params: AdeptParams) -> tuple[Prefix, AdeptParams]:
        recipe = paper if params.recipe == "paper" else tuned
        # Drawn on the CPU, so that a seed gives the same start on every device.
        generator = torch.Generator().manual_seed(task.seed)
        shape = task.encoder.prefix_shape(params.prefix_length)
        keys, values = (
            (torch.randn(shape, generator=generator) * recipe.START[part])
            .to(task.encoder.device)
            .requires_grad_()
            for part in ("keys", "values")
        )
        prefix = Prefix(keys, values, recipe.START["logit_offset"])
        objectives, schedule = recipe.plan(task, params, prefix)
        train([keys, values], objectives, schedule, seed=task.seed, progress=task.progress)
        trained = Prefix(keys.detach(), values.detach(), prefix.logit_offset)
        return trained, params.model_copy(update={"steps": schedule.steps})
