"""Finds a model on the Hugging Face hub or in its cache, whichever of its names is given.

A repository has one canonical id, and the hub redirects its former names, such as `gpt2`. Its Xet
store does not follow those redirects, so files are always asked for under the canonical id.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
from huggingface_hub import constants
from huggingface_hub.errors import (
    CachedRepoTreeNotFoundError,
    GatedRepoError,
    HfHubHTTPError,
    LocalEntryNotFoundError,
)

from adept.errors import AdeptError, InvalidInput, Unavailable

_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_REVISION = re.compile(r"\w[\w./-]{0,127}", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
# Where SentenceTransformer and CrossEncoder look for a name that has no owner.
_OWNERS = ("sentence-transformers", "cross-encoder")
_NOT_FOUND = (400, 401, 403, 404)  # The hub answers 401 for a missing model, as for a private one.


class Pinned(NamedTuple):
    repo: str
    commit: str
    listing: list[str] | None  # the repository's files; None if the hub did not answer


def pin(name: str, revision: str | None, files: list[str]) -> Pinned:
    """The commit that a name stands for now. `files` are the patterns to fetch of it."""
    well_formed = _NAME.fullmatch(name) and _REVISION.fullmatch(revision or "main")
    if not well_formed or re.search(r"\.\.|--", f"{name}@{revision}"):
        raise _unknown(name, revision)
    try:
        info = _model_info(name, revision)
        # Fetching by branch leaves the branch in the cache, for a later start without the network.
        folder = _download(info.id, revision, files)
    except Unavailable:
        if (pinned := _pinned_before(name, revision, files)) is None:
            raise
        return pinned
    if info.id != name:
        with suppress(OSError):  # The cache may be read-only.
            _alias_file(name).parent.mkdir(parents=True, exist_ok=True)
            _alias_file(name).write_text(info.id)
    return Pinned(info.id, folder.name, [file.rfilename for file in info.siblings or []])


def snapshot(name: str, commit: str, files: list[str]) -> Path:
    """A folder with those of a commit's files that match the patterns."""
    # A commit has the same files under any name, so a copy that is cached under an alias will do.
    copies = {repo: _cached(repo, commit, files) for repo in _repos_holding(commit)}
    for repo, folder in copies.items():
        if folder and _has_listing(repo, commit):
            return folder
    try:
        return _download(_model_info(name, commit).id, commit, files)
    except AdeptError:
        # Another program's copy may lack files, which is why it is the last resort.
        if (folder := next(filter(None, copies.values()), None)) is None:
            raise
        return folder


def _model_info(name: str, revision: str | None) -> huggingface_hub.ModelInfo:
    for repo in _candidates(name):
        try:
            return huggingface_hub.model_info(repo, revision=revision, timeout=15)
        except HfHubHTTPError as error:
            if isinstance(error, GatedRepoError) or error.response.status_code not in _NOT_FOUND:
                raise _failure(repo, error) from error
        except ValueError:  # not a valid id
            continue
        except Exception as error:  # The hub client has no common base class for network faults.
            raise _failure(name, error) from error
    raise _unknown(name, revision)


def _candidates(name: str) -> list[str]:
    return [name] if "/" in name else [name, *(f"{owner}/{name}" for owner in _OWNERS)]


def _download(repo: str, revision: str | None, files: list[str]) -> Path:
    try:
        folder = huggingface_hub.snapshot_download(repo, revision=revision, allow_patterns=files)
    except Exception as error:
        raise _failure(repo, error) from error
    return Path(folder)


def _pinned_before(name: str, revision: str | None, files: list[str]) -> Pinned | None:
    repos = _candidates(name)
    with suppress(OSError):
        repos.insert(0, _alias_file(name).read_text())
    for repo in repos:
        if folder := _cached(repo, revision, files):
            return Pinned(repo, folder.name, None)
    if revision and any(_cached(repo, revision, files) for repo in _repos_holding(revision)):
        return Pinned(name, revision, None)
    return None


def _alias_file(name: str) -> Path:
    """Holds a name's canonical id, which the hub's own cache does not record."""
    return Path(constants.HF_ASSETS_CACHE, "adept", "aliases", name.replace("/", "--"))


def _repos_holding(commit: str) -> list[str]:
    if not _COMMIT.fullmatch(commit):
        return []
    found = sorted(Path(constants.HF_HUB_CACHE).glob(f"models--*/snapshots/{commit}"))
    return [each.parents[1].name.removeprefix("models--").replace("--", "/") for each in found]


def _cached(repo: str, revision: str | None, files: list[str]) -> Path | None:
    try:
        folder = huggingface_hub.snapshot_download(
            repo, revision=revision, allow_patterns=files, local_files_only=True
        )
    except (LocalEntryNotFoundError, ValueError):
        return None
    return Path(folder)


def _has_listing(repo: str, commit: str) -> bool:
    """Whether the cache lists the commit's files. Only then can it tell that none is missing."""
    try:
        huggingface_hub.get_cached_repo_tree(repo, revision=commit)
    except CachedRepoTreeNotFoundError:
        return False
    return True


def _failure(name: str, error: Exception) -> AdeptError:
    # The client wraps a reply that it could not make up for from its cache.
    reply = next((e for e in (error, error.__cause__) if isinstance(e, HfHubHTTPError)), None)
    if isinstance(reply, GatedRepoError):
        return InvalidInput(
            "gated_model",
            f"The model {name!r} is gated. Accept its licence at https://huggingface.co/{name}, "
            "and set HF_TOKEN to a token of that account wherever ADEPT runs.",
            "model",
        )
    if reply is not None and reply.response.status_code == 429:
        return Unavailable(
            "model_unavailable",
            f"Could not download {name!r}: the Hugging Face hub is limiting requests (429). Wait "
            "five minutes, then try again. The limit is higher with HF_TOKEN set.",
            "model",
        )
    return Unavailable(
        "model_unavailable",
        f"Could not download {name!r} from the Hugging Face hub ({type(error).__name__}). "
        "Check the network and the free disk space, then try again.",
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
