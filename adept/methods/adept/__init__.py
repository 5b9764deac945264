"""ADEPT (Yang et al., AAAI 2023): its loss on a deep prefix, or on all of the weights."""

from collections.abc import Sequence
from typing import TypeVar

from torch import Tensor

from adept.adapters import Adapter
from adept.methods.adept.losses import StateDivergence
from adept.methods.adept.params import AdeptParams, RecipeParams
from adept.methods.adept.recipes import paper, tuned
from adept.methods.base import Method, Task
from adept.training import starts
from adept.training.forward import ForwardPass

P = TypeVar("P", bound=RecipeParams)


class Adept(Method[AdeptParams]):
    name = "adept"
    description = (
        "Trains a prompt of keys and values for every attention layer of a frozen encoder, so that "
        "neutral words sit alike towards every group (Yang et al., AAAI 2023)."
    )
    params = AdeptParams

    def fit(self, task: Task, params: AdeptParams) -> tuple[Adapter, AdeptParams]:
        scale = starts.STANDARD if params.recipe == "paper" else starts.QUIET
        return _follow_recipe(task, params, *starts.prefix(task, params.prefix_length, scale))


class AdeptFinetune(Method[RecipeParams]):
    name = "adept-finetune"
    description = "ADEPT's loss on all of the encoder's weights, which gives a whole new model."
    params = RecipeParams

    def fit(self, task: Task, params: RecipeParams) -> tuple[Adapter, RecipeParams]:
        return _follow_recipe(task, params, *starts.weights(task))


def _follow_recipe(
    task: Task, params: P, adapter: Adapter, trained: Sequence[Tensor]
) -> tuple[Adapter, P]:
    forward = ForwardPass(task.encoder, adapter, StateDivergence())
    objectives, schedule = (paper if params.recipe == "paper" else tuned).plan(
        task, params, forward
    )
    steps = task.train(trained, objectives, schedule, forward.shrink)
    return adapter, params.model_copy(update={"steps": steps})
