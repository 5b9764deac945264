"""NomicBERT, as in nomic-embed-text, on transformers' own network.

Its checkpoints name custom code, which is never run, and carry that code's settings, which
transformers ignores. So each of those settings must agree with the network that is built.
"""

import json
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from adept.encoders.families.base import Shape, UnsupportedVariant
from adept.encoders.families.rotary import Rotary, rope_settings, rope_types

# transformers' defaults, which are nomic-embed-text's sizes. Older checkpoints rely on them.
_DEFAULTS = {
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
    "layer_norm_eps": 1e-12,
    "rope_theta": 1000,
    "max_position_embeddings": 2048,
}
# The custom code's settings: transformers' name for each, or else the one value that it builds.
_RENAMED = {
    "n_embd": "hidden_size",
    "n_layer": "num_hidden_layers",
    "n_head": "num_attention_heads",
    "num_heads_kv": "num_attention_heads",
    "n_inner": "intermediate_size",
    "layer_norm_epsilon": "layer_norm_eps",
    "rotary_emb_base": "rope_theta",
}
_FIXED = {
    "activation_function": "swiglu",
    "causal": False,
    "mlp_fc1_bias": False,
    "mlp_fc2_bias": False,
    "parallel_block": False,
    "prenorm": False,
    "qkv_proj_bias": False,
    "rotary_emb_fraction": 1,
    "rotary_emb_interleaved": False,
    "rotary_emb_scale_base": None,
    "use_rms_norm": False,
}
# Parts of a tensor's name in transformers' network, and in a checkpoint.
_NAMES = {
    "layers.": "encoder.layers.",
    "embeddings.LayerNorm": "emb_ln",
    "self_attn.o_proj": "attn.out_proj",
    "up_proj": "fc11",
    "gate_proj": "fc12",
    "down_proj": "fc2",
    "post_attention_layernorm": "norm1",
    "post_mlp_layernorm": "norm2",
}
# A checkpoint joins these three matrices into one.
_JOINED, _APART = "attn.Wqkv", ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")


class NomicBert(Rotary):
    name = "nomic_bert"
    title = "NomicBERT"
    has_segments = True

    def shape(self, config: dict[str, Any]) -> Shape:
        shape = super().shape(_DEFAULTS | config)
        # n_positions reaches past the trained length. Dynamic scaling would start there, and make
        # a text's vector depend on the longest text in its batch.
        if config.get("rotary_scaling_factor") or "dynamic" in rope_types(config):
            return shape
        return shape._replace(positions=max(shape.positions, config.get("n_positions", 0)))

    def check(self, config: dict[str, Any]) -> None:
        if config.get("moe_every_n_layers"):
            raise UnsupportedVariant("a mixture of experts (moe_every_n_layers)")
        built = config.copy()
        for settings in rope_settings(config):
            built |= settings
        expected = _FIXED | {old: built[new] for old, new in _RENAMED.items()}
        for setting, value in expected.items():
            if config.get(setting) not in (None, value):
                given, own = json.dumps(config[setting]), json.dumps(value)
                raise UnsupportedVariant(f"{setting} {given}, where transformers builds {own}")

    def to_checkpoint(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        tensors = _renamed(tensors, _NAMES.items())
        for name in [name for name in tensors if _APART[0] in name]:
            parts = [tensors.pop(name.replace(_APART[0], each)) for each in _APART]
            tensors[name.replace(_APART[0], _JOINED)] = torch.cat(parts)
        return tensors

    def from_checkpoint(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        tensors = _renamed(tensors, [(stored, own) for own, stored in _NAMES.items()])
        for name in [name for name in tensors if _JOINED in name and tensors[name].ndim]:
            for each, part in zip(_APART, tensors.pop(name).tensor_split(3), strict=True):
                tensors[name.replace(_JOINED, each)] = part.clone()
        return tensors

    def head_logits(self, network: Any, states: Tensor) -> Tensor:
        logits: Tensor = network.cls(states)
        return logits


def _renamed(tensors: dict[str, Tensor], changes: Iterable[tuple[str, str]]) -> dict[str, Tensor]:
    for old, new in changes:
        tensors = {name.replace(old, new): tensor for name, tensor in tensors.items()}
    return tensors
