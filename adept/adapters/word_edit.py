"""An edit of static word vectors."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from adept.adapters.base import Adapter
from adept.adapters.eraser import Eraser


@dataclass(frozen=True, eq=False)
class WordEdit(Adapter):
    """Edits a table of word vectors as it is read, so that the table is never copied.

    A word's unit vector goes through `eraser`, unless it has a new value.
    """

    eraser: Eraser
    rows: Tensor  # of the words that have a new value, rising
    values: Tensor  # [rows, width]
    rescale: bool = True  # back to unit length, which is not linear

    def __call__(self, rows: Tensor, vectors: Tensor) -> Tensor:
        """`vectors` are the table's own at `rows`."""
        edited = self.eraser(normalize(vectors, dim=-1))
        edited = normalize(edited, dim=-1) if self.rescale else edited
        replaced = torch.isin(rows, self.rows)
        edited[replaced] = self.values[torch.searchsorted(self.rows, rows[replaced])]
        return edited

    def stored(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        tensors = self.eraser.tensors("eraser") | {"rows": self.rows, "values": self.values}
        return tensors, {"kind": "word-edit", "rescale": self.rescale}
