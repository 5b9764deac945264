"""Lays a model out as a sentence-transformers folder."""

import json
import shutil
import zipfile
from pathlib import Path
from typing import IO, Any

import safetensors.torch
import torch
from torch import nn

from adept.adapters import Adapter, Eraser, LowRank, of_kind, replaceable
from adept.encoders.encoder import Encoder
from adept.encoders.source import digest, model_files
from adept.exports.card import card
from adept.exports.manifest import BASE, HEAD, NAME, WEIGHTS, Manifest, adapter_file

# The older names, which every version of sentence-transformers reads.
_STOCK = "sentence_transformers.models."
_PROMPTED = "adept.sentence_transformer.PromptedTransformer"
_IDENTITY = "torch.nn.modules.linear.Identity"
_SENTENCE_FILES = ("modules.json", "config_sentence_transformers.json")


def write(
    folder: Path, manifest: Manifest, encoder: Encoder, adapter: Adapter | None, *, with_base: bool
) -> None:
    """`with_base` puts a prompt's base model in the folder too."""
    source, contents = encoder.source.files(), manifest.contents
    if contents == "prompt":
        # No network lies at the top, where a tool that knows no prompts would serve the base.
        steps = [p for p in model_files(source) if p.parent != source or p.name in _SENTENCE_FILES]
        _copy(steps, source, folder)
        _copy(model_files(source) if with_base else [], source, folder / BASE)
    else:
        _copy(model_files(source, weights=adapter is None), source, folder)
    if adapter is not None:
        adapted = encoder.adapted(adapter)
        if contents != "prompt":
            merged = encoder.merged_weights(adapter) if of_kind(adapter, LowRank) else adapter
            body = encoder.adapted(merged).body
            # A causal model is of little use without its head, but no head holds a projection.
            with_head = "causal-lm" in encoder.capabilities and not adapted.projections
            _write_weights(folder, body, source, encoder.network if with_head else None)
        if contents != "prompt" and encoder.family.causal:  # It has no token to pad with.
            _update_json(folder / "tokenizer_config.json", {"pad_token": encoder.tokenize.pad})
        if contents != "weights":
            (folder / adapter_file(contents)).write_bytes(adapter.to_bytes())
        modules = _modules(folder, encoder, prompted=contents == "prompt")
        for projection in adapted.projections:
            unit = encoder.layout.normalizes and projection.rescale
            _add_projection(folder, modules, projection.vector, unit=unit)
        _write_json(folder / "modules.json", modules)
    network = source if contents == "prompt" else folder
    describe(folder, manifest.model_copy(update={"files_sha256": digest(network)}))


def describe(folder: Path, manifest: Manifest) -> None:
    (folder / NAME).write_text(manifest.model_dump_json(), encoding="utf-8")
    (folder / "README.md").write_text(card(manifest), encoding="utf-8")


def pack(folder: Path, file: IO[bytes]) -> None:
    """Weights hardly compress, so only the text files are deflated."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            text = path.suffix in (".json", ".txt", ".md")
            archive.write(path, path.relative_to(folder), None if text else zipfile.ZIP_STORED)


def _copy(paths: list[Path], source: Path, target: Path) -> None:
    for path in paths:
        copied = target / path.relative_to(source)
        copied.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copied)


def _write_weights(folder: Path, body: nn.Module, source: Path, head_of: Any) -> None:
    """The encoder and, where `head_of` is a network, that network's LM head."""
    tensors = {name: each.detach().cpu() for name, each in replaceable(body).items()}
    # The pooler is not used, but transformers warns of a checkpoint without one.
    for path in source.glob("model*.safetensors"):
        with safetensors.safe_open(path, "pt") as file:
            for name in filter(lambda name: "pooler." in name, file.keys()):
                tensors[name[name.index("pooler.") :]] = file.get_tensor(name).float()
    config = json.loads((folder / "config.json").read_bytes())
    config["architectures"] = [type(body if head_of is None else head_of).__name__]
    if head_of is not None:  # The head stays the base's, so it no longer shares the input table.
        tensors[HEAD] = head_of.get_output_embeddings().weight.detach().cpu()
        config["tie_word_embeddings"] = False
    safetensors.torch.save_file(tensors, folder / WEIGHTS, {"format": "pt"})
    config |= {key: "float32" for key in ("dtype", "torch_dtype") if key in config}
    _write_json(folder / "config.json", config)


def _modules(folder: Path, encoder: Encoder, *, prompted: bool) -> list[Any]:
    """The base's list of modules. One that has none is given mean pooling."""
    listing = folder / "modules.json"
    if listing.exists():
        modules = json.loads(listing.read_bytes())
    else:
        modules = [
            {"idx": 0, "name": "0", "path": "", "type": f"{_STOCK}Transformer"},
            {"idx": 1, "name": "1", "path": "1_Pooling", "type": f"{_STOCK}Pooling"},
        ]
        pooling = {
            "word_embedding_dimension": encoder.layout.width,
            "pooling_mode_mean_tokens": True,
        }
        _write_json(folder / "1_Pooling/config.json", pooling)
        if not prompted:
            limit = {"max_seq_length": encoder.tokenize.max_length}
            _write_json(folder / "sentence_bert_config.json", limit)
    if prompted:
        modules[0]["type"] = _PROMPTED
    return list(modules)


def _add_projection(folder: Path, modules: list[Any], eraser: Eraser, *, unit: bool) -> None:
    def add(kind: str) -> Path:
        at = len(modules)
        modules.append({"idx": at, "name": str(at), "path": f"{at}_{kind}", "type": _STOCK + kind})
        return folder / f"{at}_{kind}"

    dense = add("Dense")
    if unit:
        add("Normalize")
    sizes = {"in_features": eraser.width, "out_features": eraser.width, "bias": True}
    _write_json(dense / "config.json", sizes | {"activation_function": _IDENTITY})
    layer = {
        "linear.weight": torch.eye(eraser.width) - eraser.write.T @ eraser.read,
        "linear.bias": eraser.offset @ eraser.write,
    }
    safetensors.torch.save_file(layer, dense / WEIGHTS)


def _update_json(path: Path, changes: dict[str, Any]) -> None:
    _write_json(path, (json.loads(path.read_bytes()) if path.exists() else {}) | changes)


def _write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value, indent=2))
