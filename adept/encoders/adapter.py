"""What a method produces. An adapter is an argument of a call, never state on the base model."""

import copy
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from adept.encoders.eraser import Eraser
from adept.encoders.layout import Layout

LONGEST_PREFIX = 256
FORMAT = {"format": "adept-adapter", "version": 1}

A = TypeVar("A", bound="Adapter")


class Adapter(ABC):
    @abstractmethod
    def stored(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """Its tensors, and its settings. `adapter_files.py` reads them back."""

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.stored()[0].values())

    def to_bytes(self) -> bytes:
        """safetensors, with the settings as JSON in its header."""
        tensors, settings = self.stored()
        # One metadata entry only: several are written in random order, which changes the hash.
        metadata = {"adept": json.dumps(FORMAT | settings)}
        return safetensors.torch.save({k: v.detach().cpu() for k, v in tensors.items()}, metadata)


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


@dataclass(frozen=True, eq=False)
class Weights(Adapter):
    """New values for the encoder's weights. An LM head stays the base model's."""

    tensors: dict[str, nn.Parameter]
    _bodies: dict[torch.device, nn.Module] = field(default_factory=dict, repr=False)

    @classmethod
    def copy_of(cls, body: nn.Module) -> "Weights":
        return cls(
            {name: nn.Parameter(old.clone(), False) for name, old in replaceable(body).items()}
        )

    def fits(self, body: nn.Module) -> bool:
        shapes = {name: tensor.shape for name, tensor in self.tensors.items()}
        return shapes == {name: tensor.shape for name, tensor in replaceable(body).items()}

    def applied_to(self, body: nn.Module, device: torch.device) -> nn.Module:
        """A second network around these tensors, so that the shared base is never altered."""
        if device not in self._bodies:
            replaced = {
                id(old): new if new.device == old.device else nn.Parameter(new.to(device), False)
                for name, old in replaceable(body).items()
                for new in [self.tensors[name]]
            }
            self._bodies[device] = copy.deepcopy(body, memo=replaced)
        return self._bodies[device]

    def stored(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        return dict(self.tensors), {"kind": "weights"}


@dataclass(frozen=True, eq=False)
class Projection(Adapter):
    """Edits the pooled vector and, where there is an LM head, the states that it reads."""

    vector: Eraser
    states: Eraser | None = None
    rescale: bool = True  # back to unit length, if the model's vectors have it

    def fits(self, layout: Layout) -> bool:
        for_head = self.states is None or self.states.width == layout.width
        return for_head and self.vector.width == layout.dimensions

    def stored(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        for_head = self.states.tensors("states") if self.states else {}
        return self.vector.tensors("vector") | for_head, {
            "kind": "projection",
            "rescale": self.rescale,
        }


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


@dataclass(frozen=True, eq=False)
class Stack(Adapter):
    """What a chain of jobs leaves: up to one set of weights and one prefix, and edits in order."""

    parts: tuple[Adapter, ...]

    def stored(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        each = [part.stored() for part in self.parts]
        tensors = {f"{n}/{k}": v for n, (found, _) in enumerate(each) for k, v in found.items()}
        return tensors, {"kind": "stack", "parts": [settings for _, settings in each]}


def parts_of(adapter: Adapter | None) -> tuple[Adapter, ...]:
    return adapter.parts if isinstance(adapter, Stack) else (adapter,) if adapter else ()


def of_kind(adapter: Adapter | None, kind: type[A]) -> list[A]:
    return [part for part in parts_of(adapter) if isinstance(part, kind)]


def stacked(earlier: Adapter | None, later: Adapter | None) -> Adapter | None:
    """New weights, or a new prefix, were trained from the earlier ones, and take their place."""
    replaced = tuple(kind for kind in (Weights, Prefix) if of_kind(later, kind))
    parts = (*(p for p in parts_of(earlier) if not isinstance(p, replaced)), *parts_of(later))
    return Stack(parts) if len(parts) > 1 else next(iter(parts), None)


def replaceable(body: nn.Module) -> dict[str, nn.Parameter]:
    """The pooler is never used, and where a checkpoint lacks one it is random."""
    return {name: each for name, each in body.named_parameters() if "pooler" not in name}
