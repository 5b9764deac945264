"""Where a base model's files come from: a hub revision or a folder."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError

from adept.errors import Corrupt, InvalidInput, Unavailable
from adept.progress import pulsing

_HUB_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_REVISION = re.compile(r"\w[\w./-]{0,127}", re.ASCII)
_SETTINGS = ["config.json", "modules.json", "sentence_*.json", "config_*.json", "[0-9]*/*.json"]
_WEIGHTS = ["model*.safetensors", "model.safetensors.index.json", "[0-9]*/model.safetensors"]
_TOKENIZER = ["tokenizer*.json", "*_tokens*.json", "vocab.*", "merges.txt", "*.bpe.model"]
_EVERYTHING = _SETTINGS + _TOKENIZER + _WEIGHTS


@dataclass(frozen=True)
class Source:
    """A base model, pinned: to a commit on the hub, or to the digest of a folder's files."""

    name: str
    revision: str
    folder: Path | None = None

    @classmethod
    def from_hub(cls, name: str, revision: str | None = None) -> "Source":
        """Pin a hub name. When the hub does not answer, a cached copy will do."""
        well_formed = _HUB_NAME.fullmatch(name) and _REVISION.fullmatch(revision or "main")
        if not well_formed or re.search(r"\.\.|--", f"{name}@{revision}"):
            raise _unknown(name, revision)
        try:
            info = hub.model_info(name, revision=revision, timeout=15)
        except HfHubHTTPError as error:
            if error.response.status_code in (400, 401, 403, 404):
                raise _unknown(name, revision) from error
            return cls(name, _download(name, revision, _SETTINGS, offline=True).name)
        except ValueError as error:
            raise _unknown(name, revision) from error
        except Exception:  # The hub client has no common base class for network faults.
            return cls(name, _download(name, revision, _SETTINGS, offline=True).name)
        _require_safetensors(name, [file.rfilename for file in info.siblings or []])
        # Fetching by name leaves the name in the cache, for a later start without the network.
        return cls(name, _download(name, revision, _SETTINGS).name)

    @classmethod
    def from_folder(cls, folder: Path, name: str | None = None) -> "Source":
        """Pin a folder as it is now."""
        name = name or folder.name
        if not folder.is_dir():
            raise InvalidInput("unknown_model", f"The folder of {name!r} does not exist.", "model")
        _require_safetensors(name, [file.name for file in folder.iterdir()])
        return cls(name, digest(folder), folder)

    def settings(self) -> Path:
        """A folder with at least the small files that describe the model."""
        return self.folder or _download(self.name, self.revision, _SETTINGS)

    def files(self) -> Path:
        """A folder with the whole model."""
        if self.folder is None:
            return pulsing(lambda: _download(self.name, self.revision, _EVERYTHING))
        if digest(self.folder) != self.revision:
            raise Corrupt(
                "model_changed",
                f"The files of {self.name!r} have changed since their first use. Restore them, "
                "or put the new files in a folder of another name.",
            )
        return self.folder


def _download(name: str, revision: str | None, files: list[str], *, offline: bool = False) -> Path:
    try:
        return Path(
            hub.snapshot_download(
                name, revision=revision, allow_patterns=files, local_files_only=offline
            )
        )
    except Exception as error:
        raise Unavailable(
            "model_unavailable",
            f"Could not download {name!r} from the Hugging Face hub ({type(error).__name__}). "
            "Check the network and the free disk space, then try again.",
            "model",
        ) from error


def model_files(folder: Path, *, weights: bool = True) -> list[Path]:
    """The files that make up a model. `weights` are the network's, not those of a dense layer."""
    found = {path for pattern in _EVERYTHING for path in folder.glob(pattern)}
    return sorted(found if weights else found - set(folder.glob("model*.safetensors*")))


def digest(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in model_files(folder):
        with path.open("rb") as file:
            whole.update(path.relative_to(folder).as_posix().encode())
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def _require_safetensors(name: str, files: list[str]) -> None:
    if not {"model.safetensors", "model.safetensors.index.json"} & set(files):
        raise InvalidInput(
            "unsupported_model",
            f"{name!r} has no model.safetensors. Other weight formats can run code when loaded; "
            "convert the model, or choose a revision that has safetensors.",
            "model",
        )


def _unknown(name: str, revision: str | None) -> InvalidInput:
    wanted = f"{name}@{revision}" if revision else name
    return InvalidInput(
        "unknown_model",
        f"No model {wanted[:200]!r} was found. Give a model id or a Hugging Face name such as "
        "'sentence-transformers/all-MiniLM-L6-v2'; a private model needs HF_TOKEN to be set.",
        "model",
    )
