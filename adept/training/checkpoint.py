"""Where a training run stands, and its stored form: safetensors, with JSON in one tensor.

A step's random draws depend on the seed and the step alone, so the step is the random state.
"""

import json
import math
from dataclasses import dataclass, field
from typing import Protocol

import safetensors.torch
import torch
from torch import Tensor

from adept.errors import Corrupt

_FORMAT = {"format": "adept-checkpoint", "version": 1}


@dataclass
class Position:
    done: int = 0  # optimiser steps
    checked: int = 0  # the last step whose held-out loss has been taken
    best_loss: float = math.inf
    misses: int = 0  # checks in a row without a new best


@dataclass(frozen=True)
class Checkpoint:
    position: Position
    # By part, such as `parameters` or `adam.0`, and then by name.
    tensors: dict[str, dict[str, Tensor]] = field(repr=False)

    def to_bytes(self) -> bytes:
        flat = {
            f"{part}/{name}": tensor.detach().cpu().contiguous()
            for part, tensors in self.tensors.items()
            for name, tensor in tensors.items()
        }
        header = bytearray(json.dumps(_FORMAT | {"position": vars(self.position)}).encode())
        flat["header"] = torch.frombuffer(header, dtype=torch.uint8)
        return safetensors.torch.save(flat)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Checkpoint":
        flat = safetensors.torch.load(data)
        header = json.loads(flat.pop("header").numpy().tobytes())
        if not _FORMAT.items() <= header.items():
            raise Corrupt("unknown_format", "The checkpoint was written by a newer ADEPT.")
        tensors: dict[str, dict[str, Tensor]] = {}
        for key, tensor in flat.items():
            part, name = key.split("/")
            tensors.setdefault(part, {})[name] = tensor
        return cls(Position(**header["position"]), tensors)


class Checkpoints(Protocol):
    """Keeps the newest checkpoint of one run."""

    def load(self) -> Checkpoint | None: ...

    def save(self, checkpoint: Checkpoint) -> None: ...
