"""ADEPT (Yang et al., AAAI 2023): its loss on a deep prefix, on low-rank weights or on all."""

from collections.abc import Sequence
from typing import TypeVar

from torch import Tensor

from adept.adapters import Adapter
from adept.methods.adept.losses import StateDivergence
from adept.methods.adept.params import AdeptParams, LowRankParams, RecipeParams
from adept.methods.adept.recipes import recipes
from adept.methods.base import Method
from adept.training import starts
from adept.training.forward import ForwardPass
from adept.training.task import Task

P = TypeVar("P", bound=RecipeParams)


class Adept(Method[AdeptParams]):
    name = "adept"
    description = (
        "Trains a prompt of keys and values for every attention layer of a frozen encoder, so that "
        "neutral words sit alike towards every group (Yang et al., AAAI 2023)."
    )
    params = AdeptParams

    def fit(self, task: Task, params: AdeptParams) -> tuple[Adapter, AdeptParams]:
        scale = recipes()[params.recipe].prompt_scale
        return _follow_recipe(task, params, *starts.prefix(task, params.prefix_length, scale))


class AdeptFinetune(Method[RecipeParams]):
    name = "adept-finetune"
    description = "ADEPT's loss on all of the encoder's weights, which gives a whole new model."
    params = RecipeParams

    def fit(self, task: Task, params: RecipeParams) -> tuple[Adapter, RecipeParams]:
        return _follow_recipe(task, params, *starts.weights(task))


class AdeptLora(Method[LowRankParams]):
    """ADEPT's recipes on LoRA (Hu et al. 2021): a frozen layer xW becomes xW + xAB.

    It departs from that paper in adapting every linear layer of the blocks, not only attention's,
    in drawing A from a uniform distribution, and in fixing the scale alpha / rank at 1.
    """

    name = "adept-lora"
    description = (
        "ADEPT's loss on low-rank changes to a frozen encoder's linear layers. It is stored small, "
        "and exports as a plain model that needs none of ADEPT's code."
    )
    params = LowRankParams

    def fit(self, task: Task, params: LowRankParams) -> tuple[Adapter, LowRankParams]:
        adapter, trained = starts.low_rank(task, params.rank)
        used = params.model_copy(update={"rank": adapter.rank})
        return _follow_recipe(task, used, adapter, trained)


def _follow_recipe(
    task: Task, params: P, adapter: Adapter, trained: Sequence[Tensor]
) -> tuple[Adapter, P]:
    forward = ForwardPass(task.encoder, adapter, StateDivergence(), params.precision)
    objectives, schedule = recipes()[params.recipe].plan(task, params, forward)
    steps = task.train(trained, objectives, schedule, forward.shrink)
    return adapter, params.model_copy(
        update={"steps": steps, "precision": forward.encoder.precision}
    )
