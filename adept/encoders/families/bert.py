"""BERT, and the models built on it, such as MiniLM, e5 and bge."""

from typing import Any

from torch import Tensor

from adept.encoders.families.base import Family


class Bert(Family):
    name = "bert"
    title = "BERT"
    has_segments = True
    narrows = True

    def head_logits(self, network: Any, states: Tensor) -> Tensor:
        logits: Tensor = network.cls(states)
        return logits
