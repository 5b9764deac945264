"""What a method produces, and its stored form: safetensors, with JSON settings in the header."""

import copy
import json
from dataclasses import dataclass, field
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from adept.errors import Corrupt

LONGEST_PREFIX = 256
_FORMAT = {"format": "adept-adapter", "version": 1}


@dataclass(frozen=True, eq=False)
class Prefix:
    """Extra keys and values in every attention layer. It takes no positions from the input."""

    keys: Tensor  # [layers, heads, length, head width]
    values: Tensor  # the same shape
    logit_offset: float = 0.0  # added to the attention logits of the prefix's positions

    @property
    def length(self) -> int:
        return self.keys.shape[2]

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.values.nbytes

    def to(self, device: torch.device) -> "Prefix":
        return Prefix(self.keys.to(device), self.values.to(device), self.logit_offset)

    def to_bytes(self) -> bytes:
        tensors = {"keys": self.keys, "values": self.values}
        return _save(tensors, kind="prefix", logit_offset=self.logit_offset)


@dataclass(frozen=True, eq=False)
class Weights:
    """New values for the encoder's weights. A masked-LM head stays the base model's."""

    tensors: dict[str, nn.Parameter]
    _bodies: dict[torch.device, nn.Module] = field(default_factory=dict, repr=False)

    @classmethod
    def copy_of(cls, body: nn.Module) -> "Weights":
        return cls(
            {name: nn.Parameter(old.clone(), False) for name, old in _replaceable(body).items()}
        )

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.tensors.values())

    def fits(self, body: nn.Module) -> bool:
        shapes = {name: tensor.shape for name, tensor in self.tensors.items()}
        return shapes == {name: tensor.shape for name, tensor in _replaceable(body).items()}

    def applied_to(self, body: nn.Module, device: torch.device) -> nn.Module:
        """A second network around these tensors, so that the shared base is never altered."""
        if device not in self._bodies:
            replaced = {
                id(old): new if new.device == old.device else nn.Parameter(new.to(device), False)
                for name, old in _replaceable(body).items()
                for new in [self.tensors[name]]
            }
            self._bodies[device] = copy.deepcopy(body, memo=replaced)
        return self._bodies[device]

    def to_bytes(self) -> bytes:
        return _save(dict(self.tensors), kind="weights")


# An adapter is an argument of a call, never state on the base model.
Adapter = Prefix | Weights


def adapter_from_bytes(data: bytes) -> Adapter:
    try:
        tensors = safetensors.torch.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        settings = json.loads(header["__metadata__"]["adept"])
        if _FORMAT.items() <= settings.items():
            if not all(t.dtype == torch.float32 and t.isfinite().all() for t in tensors.values()):
                raise ValueError("not finite float32")
            if settings["kind"] == "prefix":
                return _prefix(tensors["keys"], tensors["values"], settings["logit_offset"])
            if settings["kind"] == "weights":
                return Weights({name: nn.Parameter(new, False) for name, new in tensors.items()})
    except (safetensors.SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise Corrupt(
            "corrupt_adapter", "This is not a readable ADEPT adapter; restore it from a backup."
        ) from error
    raise Corrupt("unknown_format", "This adapter was written by a newer ADEPT; upgrade.")


def _prefix(keys: Tensor, values: Tensor, logit_offset: float) -> Prefix:
    if keys.ndim != 4 or keys.shape != values.shape or not abs(logit_offset) < 1e30:
        raise ValueError("not a prefix")
    if not 1 <= keys.shape[2] <= LONGEST_PREFIX:
        raise ValueError("not a length that a job allows")
    return Prefix(keys, values, logit_offset)


def _save(tensors: dict[str, Tensor], **settings: Any) -> bytes:
    # One metadata entry only: several are written in random order, which changes the hash.
    metadata = {"adept": json.dumps(_FORMAT | settings)}
    return safetensors.torch.save({k: v.detach().cpu() for k, v in tensors.items()}, metadata)


def _replaceable(body: nn.Module) -> dict[str, nn.Parameter]:
    """The pooler is never used, and where a checkpoint lacks one it is random."""
    return {name: each for name, each in body.named_parameters() if "pooler" not in name}
