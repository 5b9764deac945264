"""A linear edit of a network's output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from adept.adapters.base import Adapter
from adept.adapters.eraser import Eraser


@dataclass(frozen=True, eq=False)
class Projection(Adapter):
    """Edits the pooled vector and, where there is an LM head, the states that it reads."""

    vector: Eraser
    states: Eraser | None = None
    rescale: bool = True  # back to unit length, if the model's vectors have it

    def fits(self, width: int, dimensions: int) -> bool:
        """`width` is that of the hidden states, and `dimensions` that of the served vector."""
        for_head = self.states is None or self.states.width == width
        return for_head and self.vector.width == dimensions

    def stored(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        for_head = self.states.tensors("states") if self.states else {}
        return self.vector.tensors("vector") | for_head, {
            "kind": "projection",
            "rescale": self.rescale,
        }


def before_head(states: Tensor, projections: Sequence[Projection]) -> Tensor:
    """The output's states, as an LM head reads them."""
    for projection in projections:
        states = projection.states(states) if projection.states else states
    return states
