"""A language model's head."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from adept.adapters import Projection


def before_head(states: Tensor, projections: Sequence[Projection]) -> Tensor:
    """The output's states, as an LM head reads them."""
    for projection in projections:
        states = projection.states(states) if projection.states else states
    return states


def head_logits(network: Any, states: Tensor) -> Tensor:
    """[positions, width] -> [positions, vocabulary]"""
    steps = {
        "bert": ["cls"],
        "distilbert": ["vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"],
    }.get(network.config.model_type, ["lm_head"])
    for step in steps:
        states = getattr(network, step)(states)
    return states
