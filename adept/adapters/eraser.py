"""The low-rank affine map with which projections edit vectors."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Eraser:
    """x -> x - (x @ read.T - offset) @ write, which changes `rank` directions."""

    read: Tensor  # [rank, width]
    write: Tensor  # [rank, width]
    offset: Tensor  # [rank]

    @classmethod
    def along(cls, directions: Tensor) -> "Eraser":
        """For orthonormal rows, the orthogonal projection that removes them."""
        rows = directions.detach().float().cpu()
        return cls(rows, rows, torch.zeros(len(rows)))

    @property
    def width(self) -> int:
        return self.read.shape[1]

    def __call__(self, vectors: Tensor) -> Tensor:
        read, write, offset = (each.to(vectors) for each in (self.read, self.write, self.offset))
        return vectors - (vectors @ read.T - offset) @ write

    def tensors(self, name: str) -> dict[str, Tensor]:
        return {
            f"{name}.{part}": tensor.contiguous().clone() for part, tensor in vars(self).items()
        }

    @classmethod
    def named(cls, name: str, tensors: dict[str, Tensor]) -> "Eraser":
        read, write, offset = (tensors[f"{name}.{part}"] for part in ("read", "write", "offset"))
        if read.ndim != 2 or read.shape != write.shape or offset.shape != read.shape[:1]:
            raise ValueError("not a projection")
        if not 1 <= len(read) <= read.shape[1]:
            raise ValueError("not a projection's rank")
        return cls(read, write, offset)
