"""Reads an export, zipped or not. Nothing in it is trusted."""

import hashlib
import json
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import safetensors.torch
from torch import nn
from transformers import CONFIG_MAPPING, MODEL_MAPPING

from adept.adapters import Adapter, Weights
from adept.adapters.files import adapter_from_bytes
from adept.encoders.encoder import Encoder
from adept.encoders.families import families
from adept.encoders.files.source import Source
from adept.errors import DISK_FULL, Corrupt, InvalidInput, TooLarge
from adept.exports.manifest import (
    BASE,
    HEAD,
    NAME,
    Manifest,
    adapter_file,
    contents_of,
    damaged,
    parse,
)
from adept.schemas.texts import Instructions

_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile expands the others without a limit
_MOST_FILES = 1000
_MANIFEST_BYTES = 2**28


@dataclass(frozen=True)
class Export:
    folder: Path
    manifest: Manifest

    @classmethod
    def at(cls, folder: Path) -> "Export":
        """The export in a folder, or one level down, where zipping by hand leaves it."""
        found = list(folder.glob(NAME)) or list(folder.glob(f"*/{NAME}"))
        if len(found) != 1 or not found[0].is_file():
            raise damaged(f"it has {'more than one' if found[1:] else 'no'} {NAME}")
        if found[0].stat().st_size > _MANIFEST_BYTES:
            raise damaged(f"{NAME} is too large")
        manifest = parse(found[0].read_bytes())
        if manifest.contents == "onnx":
            raise InvalidInput(
                "invalid_export",
                "This is an ONNX export, for ONNX Runtime. Export the model again, without "
                "`format`.",
                "file",
            )
        return cls(found[0].parent, manifest)

    def adapter(self) -> Adapter | None:
        """None for a base model alone: a damaged adapter is an error, never the base's answer."""
        if (training := self.manifest.training) is None:
            return None
        apart = self.manifest.contents != "weights"
        path = self.folder / adapter_file(self.manifest.contents)
        if not path.is_file():
            raise damaged(f"it has no {path.name}")
        try:
            data = path.read_bytes() if apart else _as_stored(path, self.manifest.reranks)
            if hashlib.sha256(data).hexdigest() != training.sha256:
                raise damaged(f"{path.name} fails its checksum")
            adapter = adapter_from_bytes(data)
        except (Corrupt, safetensors.SafetensorError) as error:
            raise damaged(f"{path.name} cannot be read") from error
        if contents_of(adapter) != self.manifest.contents:
            raise damaged(f"{path.name} holds another kind of model")
        return adapter

    def network(self) -> Source:
        """The model that is run: a prompt's base, or else the export itself."""
        base, prompt = self.manifest.base, self.manifest.contents == "prompt"
        folder = self.folder / BASE if prompt else self.folder
        if folder.is_dir():
            source = Source.from_folder(folder, base.name)
            if source.revision != self.manifest.files_sha256:
                raise damaged("one of its model's files is missing or has changed")
            return source
        if base.origin == "folder":
            raise InvalidInput(
                "invalid_export",
                f"The export has no {BASE}/, and its base model is not on the hub. Export it "
                "again with ?base=true.",
                "file",
            )
        return Source.from_hub(base.name, base.revision)


@contextmanager
def unzipped(file: Path | IO[bytes], most_bytes: int | None = None) -> Iterator[Export]:
    with tempfile.TemporaryDirectory(prefix="adept-") as folder:
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                if len(members) > _MOST_FILES:
                    raise damaged(f"it has over {_MOST_FILES:,} files")
                if any(each.compress_type not in _BOUNDED for each in members):
                    raise damaged("it is compressed with something other than Deflate")
                if most_bytes and sum(each.file_size for each in members) > most_bytes:
                    raise TooLarge(
                        "too_large",
                        f"The file expands past the limit of {most_bytes:,} bytes. Export without "
                        "the base model, or raise ADEPT_MAX_UPLOAD_BYTES.",
                        "file",
                    )
                archive.extractall(folder)  # It keeps every path inside the folder.
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as e:
            if getattr(e, "errno", None) in DISK_FULL:  # not the fault of the file
                raise
            raise damaged("it is not a zip file, or is cut short or damaged") from e
        yield Export.at(Path(folder))


def as_exported(encoder: Encoder, manifest: Manifest) -> Encoder:
    """The view of an export's network, or of its base, that reads texts as its model did."""
    if not manifest.reranks:
        encoder = encoder.as_embedder()
    if manifest.dimensions != encoder.layout.dimensions:
        encoder = encoder.untruncated()
    if (encoder.reranks, encoder.layout.dimensions) != (manifest.reranks, manifest.dimensions):
        raise damaged(f"`reranks` or `dimensions` in {NAME} does not fit its model")
    default = encoder.layout.instruction
    sides = manifest.instructions or Instructions.model_construct(query=default, document=default)
    return encoder.configured(None if sides == encoder.instructions else sides, manifest.long_texts)


def _as_stored(path: Path, reranks: bool) -> bytes:
    """The adapter that an export's whole weights were written from."""
    try:
        family = families()[json.loads(path.with_name("config.json").read_bytes())["model_type"]]
    except (OSError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise damaged("config.json is missing or has changed") from error
    tensors = family.from_checkpoint(safetensors.torch.load_file(path))
    if reranks:  # Its head lies outside the encoder, whose names have a prefix.
        network: Any = MODEL_MAPPING[CONFIG_MAPPING[family.name]]
        prefix = f"{network.base_model_prefix}."
        tensors = {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
    kept = {
        name: nn.Parameter(each, False)
        for name, each in tensors.items()
        if "pooler" not in name and name != HEAD
    }
    return Weights(kept).to_bytes()
