"""Writes an adapted network as a plain transformers checkpoint."""

from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor
from transformers import AutoTokenizer

from adept.adapters import Adapter, LowRank, Projection, of_kind, replaceable
from adept.encoders.encoder import Encoder
from adept.exports.json_files import read_json, write_json
from adept.exports.manifest import HEAD, WEIGHTS
from adept.exports.modules import SIGMOID


def write_network(folder: Path, source: Path, encoder: Encoder, adapter: Adapter) -> None:
    """`folder` has a copy of the base's config and tokenizer, which are in `source`."""
    merged = encoder.merged_weights(adapter) if of_kind(adapter, LowRank) else adapter
    body, network = encoder.adapted(merged).body, encoder.network
    tensors: dict[str, Tensor] = dict(replaceable(body))
    config = read_json(folder / "config.json")
    config.pop("auto_map", None)  # It names custom code, which is not copied.
    config |= {key: "float32" for key in ("dtype", "torch_dtype") if key in config}
    if encoder.reranks:
        prefixed = {f"{network.base_model_prefix}.{name}": each for name, each in tensors.items()}
        tensors = dict(network.named_parameters()) | prefixed
        config |= _reranker_settings(network.config)
    # A causal model is of little use without its head, but no head holds a projection.
    elif "causal-lm" in encoder.capabilities and not of_kind(adapter, Projection):
        head = network.get_output_embeddings().weight
        # The head stays the base's, so it cannot share an input table that has changed.
        if not (
            network.config.tie_word_embeddings and head.equal(body.get_input_embeddings().weight)
        ):
            tensors[HEAD], config["tie_word_embeddings"] = head, False
        config["architectures"] = [type(network).__name__]
    else:
        tensors |= _pooler(source)
        config["architectures"] = [type(body).__name__]
    stored = encoder.family.to_checkpoint({k: v.detach().cpu() for k, v in tensors.items()})
    safetensors.torch.save_file(stored, folder / WEIGHTS, {"format": "pt"})
    write_json(folder / "config.json", config)
    _complete_tokenizer(folder, source, encoder)


def _reranker_settings(config: Any) -> dict[str, Any]:
    """Servers read the one label's name, and CrossEncoder would otherwise give a base's logits."""
    return {
        "id2label": config.id2label,
        "label2id": {label: number for number, label in config.id2label.items()},
        "sentence_transformers": {"activation_fn": SIGMOID},
        "sbert_ce_default_activation_function": None,  # its older name
    }


def _pooler(source: Path) -> dict[str, Tensor]:
    """An embedder does not use it, but transformers warns of a checkpoint without one."""
    tensors = {}
    for path in source.glob("model*.safetensors"):
        with safetensors.safe_open(path, "pt") as file:
            for name in filter(lambda name: "pooler." in name, file.keys()):
                tensors[name[name.index("pooler.") :]] = file.get_tensor(name).float()
    return tensors


def _complete_tokenizer(folder: Path, source: Path, encoder: Encoder) -> None:
    if not (folder / "tokenizer.json").exists():  # Servers read no other form of it.
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    if encoder.family.causal:  # It may have no token to pad with.
        path = folder / "tokenizer_config.json"
        write_json(path, read_json(path) | {"pad_token": encoder.tokenize.pad})
