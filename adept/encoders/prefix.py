"""The deep prefix: extra keys and values in every attention layer, and its stored form."""

import json
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from adept.errors import Corrupt

ATTENTION = "adept_prefix"
_FORMAT = {"format": "adept-adapter", "version": 1, "kind": "prefix"}


@dataclass(frozen=True, eq=False)
class Prefix:
    """An adapter. It is an argument of a call, never state on the shared base model.

    It takes no positions, so it costs no input length.
    """

    keys: Tensor  # [layers, heads, length, head width]
    values: Tensor  # the same shape
    logit_offset: float = 0.0  # added to the attention logits of the prefix's positions

    def to(self, device: torch.device) -> "Prefix":
        return Prefix(self.keys.to(device), self.values.to(device), self.logit_offset)

    def to_bytes(self) -> bytes:
        """One safetensors file, with JSON settings in its header."""
        tensors = {"keys": self.keys.detach().cpu(), "values": self.values.detach().cpu()}
        # One metadata entry only: several are written in random order, which changes the hash.
        settings = json.dumps({**_FORMAT, "logit_offset": self.logit_offset})
        return safetensors.torch.save(tensors, metadata={"adept": settings})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Prefix":
        try:
            tensors = safetensors.torch.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            settings = json.loads(header["__metadata__"]["adept"])
            if not _FORMAT.items() <= settings.items():
                raise Corrupt(
                    "unknown_format", "This adapter was written by a newer ADEPT; upgrade."
                )
            return cls(tensors["keys"], tensors["values"], settings["logit_offset"])
        except (safetensors.SafetensorError, KeyError, ValueError) as error:
            raise Corrupt(
                "corrupt_adapter", "This is not a readable ADEPT adapter; restore it from a backup."
            ) from error


def number_layers(model: nn.Module) -> None:
    """Tell each attention module its depth. BERT's and RoBERTa's know it; DistilBERT's do not."""
    modules = [each for each in model.modules() if type(each).__name__.endswith("SelfAttention")]
    for depth, module in enumerate(modules):
        module.layer_idx = depth  # type: ignore[assignment]


def _attend(
    module: Any,
    query: Tensor,  # [texts, heads, tokens, head width], as are key and value
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,  # additive, [texts, 1, tokens, tokens]
    scaling: float | None = None,
    prefix: Prefix | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    # Every query sees the same keys, so one row of the mask is enough.
    bias = None if attention_mask is None else attention_mask[:, :, :1]
    if prefix is not None:
        texts, tokens = key.shape[0], key.shape[2]
        if bias is None:
            bias = query.new_zeros(texts, 1, 1, tokens)
        bias = nn.functional.pad(bias, (prefix.keys.shape[2], 0), value=prefix.logit_offset)
        key = torch.cat([prefix.keys[module.layer_idx].expand(texts, -1, -1, -1), key], dim=2)
        value = torch.cat([prefix.values[module.layer_idx].expand(texts, -1, -1, -1), value], dim=2)
    mixed = nn.functional.scaled_dot_product_attention(query, key, value, bias, scale=scaling)
    return mixed.transpose(1, 2).contiguous(), None


AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, eager_mask)
