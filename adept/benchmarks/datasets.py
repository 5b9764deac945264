"""The registry of public data sets, and where a run finds them and the user's own data.

data/datasets.json gives each set's credit and licence, and each file's address and checksum.
"""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import pooch

from adept.errors import InvalidInput, Unavailable, listed
from adept.progress import pulsing
from adept.text.relevance import SearchData, read_search_data

_TIMEOUT = (5, 30)  # seconds to connect, and between bytes


def read_data(name: str) -> Any:
    """A file of this package's own."""
    return json.loads((files("adept.benchmarks") / "data" / f"{name}.json").read_bytes())


def _from_folder(folder: str) -> SearchData:
    if not Path(folder).is_dir():
        raise InvalidInput("unknown_dataset", f"{listed([folder])} is not a folder.", "dataset")
    paths = [path for kind in ("jsonl", "tsv") for path in Path(folder).rglob(f"*.{kind}")]
    with ExitStack() as stack:
        opened = [(path.as_posix(), stack.enter_context(path.open("rb"))) for path in paths]
        return read_search_data(opened, max_bytes=2**62)[0]


@dataclass
class Sources:
    """Hands out data, and notes in `used` exactly which bytes it handed out."""

    cache: Path
    folder: Path | None = None  # replaces every download
    own: Callable[[str], SearchData] = _from_folder
    registry: dict[str, Any] = field(default_factory=lambda: read_data("datasets"))
    used: list[dict[str, Any]] = field(default_factory=list, init=False)

    @classmethod
    def from_environment(cls) -> "Sources":
        """Where the service would look, for use without it."""
        folder = os.environ.get("ADEPT_DATASETS_DIR")
        cache = Path(os.environ.get("ADEPT_DATA_DIR") or "~/.adept").expanduser() / "datasets"
        return cls(cache, Path(folder).expanduser() if folder else None)

    def file(self, name: str) -> Path:
        """A file of a public data set, downloaded on first use."""
        dataset = next(each for each in self.registry.values() if name in each["files"])
        entry = dataset["files"][name]
        path = self._local(self.folder, name, entry) if self.folder else self._fetch(name, entry)
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        self.used.append(
            {
                "file": path.name,
                "sha256": sha256,
                "published": sha256 in (entry["sha256"], entry.get("stand_in_sha256")),
                "credit": dataset["credit"],
                "licence": dataset["licence"],
            }
        )
        return path

    def search_data(self, name: str) -> SearchData:
        """The user's own queries and documents."""
        data = self.own(name)
        sha256 = hashlib.sha256(data.model_dump_json().encode()).hexdigest()
        self.used.append({"dataset": name, "sha256": sha256})
        return data

    def _local(self, folder: Path, name: str, entry: dict[str, Any]) -> Path:
        for path in (folder / name, folder / entry.get("stand_in", name)):
            if path.is_file():
                return path
        raise Unavailable(
            "dataset_unavailable",
            f"ADEPT_DATASETS_DIR has no {name}. Save {entry['url']} there under that name, or "
            "unset the variable to have it downloaded.",
        )

    def _fetch(self, name: str, entry: dict[str, Any]) -> Path:
        path, downloader = self.cache / name, pooch.HTTPDownloader(timeout=_TIMEOUT)
        where = (entry["url"], entry["sha256"], path.name, path.parent)
        try:
            pulsing(partial(pooch.retrieve, *where, downloader=downloader))
        except (OSError, ValueError) as error:
            cause = type(error).__name__ if isinstance(error, OSError) else "a wrong checksum"
            raise Unavailable(
                "dataset_unavailable",
                f"Could not download {entry['url']} ({cause}). Try again, or save it as {name} in "
                "a folder and set ADEPT_DATASETS_DIR to that folder.",
            ) from error
        return path
