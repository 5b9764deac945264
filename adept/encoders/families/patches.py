"""The changes to transformers' networks that all families share."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.activations import GELUActivation, NewGELUActivation

from adept.encoders.attention import Logits, current_arrangement
from adept.progress import pulse

PREFIX_ATTENTION = "adept_prefix"


def prefix_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *_: Any,
    scaling: float | None = None,
    position_bias: Tensor | None = None,
    **__: Any,
) -> tuple[Tensor, None]:
    """Stands in for transformers' attention, in a module that its family has patched."""
    pulse()  # One pass of a large model can take a minute on a CPU.
    logits = Logits(scaling, module.reach, position_bias)
    return current_arrangement().attend(module.layer_idx, query, key, value, logits), None


AttentionInterface.register(PREFIX_ATTENTION, prefix_attention)


def speed_up_gelu(network: nn.Module) -> None:
    for module in list(network.modules()):
        if isinstance(module, GELUActivation):
            module.act = _gelu
        elif isinstance(getattr(module, "act", None), NewGELUActivation):
            module.act = nn.GELU("tanh")  # the same function, in one pass and not eight


def _gelu(input: Tensor) -> Tensor:
    """torch gives a contiguous tensor to oneDNN, which compiles and keeps a kernel for each shape.
    Packed batches all differ in length, which would cost time, and fragment the heap."""
    if torch.compiler.is_exporting():
        return torch.nn.functional.gelu(input)
    return torch.nn.functional.gelu(input.mT).mT
