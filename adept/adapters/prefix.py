"""ADEPT's prompt."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from adept.adapters.base import Adapter

LONGEST_PREFIX = 256


@dataclass(frozen=True, eq=False)
class Prefix(Adapter):
    """Extra keys and values in every attention layer. It takes no positions from the input."""

    keys: Tensor  # [layers, heads, length, head width]
    values: Tensor  # the same shape
    logit_offset: float = 0.0  # added to the attention logits of the prefix's positions

    @property
    def length(self) -> int:
        return self.keys.shape[2]

    def to(self, device: torch.device) -> "Prefix":
        return Prefix(self.keys.to(device), self.values.to(device), self.logit_offset)

    def stored(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        tensors = {"keys": self.keys, "values": self.values}
        return tensors, {"kind": "prefix", "logit_offset": self.logit_offset}
