"""The file store: any fsspec URL, so that workers on other machines can share it."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import fsspec

from adept.errors import Corrupt, InvalidInput, Unavailable
from adept.service.settings import Settings


class Store:
    def __init__(self, settings: Settings) -> None:
        try:
            self._fs, self._root = fsspec.url_to_fs(
                settings.store_url or str(settings.data_dir / "store")
            )
        except (ImportError, ValueError) as error:
            raise InvalidInput("invalid_setting", f"ADEPT_STORE_URL: {error}.") from error

    def put(self, key: str, content: IO[Any]) -> str:
        """Store a file, and return its SHA-256."""
        path = f"{self._root}/{key}"
        content.seek(0)
        try:
            self._fs.makedirs(path.rpartition("/")[0], exist_ok=True)
            with self._fs.open(path, "wb") as file:
                shutil.copyfileobj(content, file)
        except OSError as error:
            with suppress(OSError):
                self.delete(key)
            raise Unavailable(
                "store_unavailable",
                f"The file store could not be written: {error.strerror}. Check its free space "
                "and permissions.",
            ) from error
        return _sha256(content)

    @contextmanager
    def staged(self, key: str, content: IO[Any]) -> Iterator[str]:
        """As `put`, for the block to commit the file's row. If it raises, the file is erased."""
        sha256 = self.put(key, content)
        try:
            yield sha256
        except BaseException:
            self.delete(key)
            raise

    @contextmanager
    def open(self, key: str, sha256: str) -> Iterator[IO[bytes]]:
        """Open a file whose content has just been checked."""
        try:
            file = self._fs.open(f"{self._root}/{key}", "rb")
        except FileNotFoundError as error:
            raise Corrupt(
                "file_missing",
                f"The file store has no {key}. The API and every worker must share one store: "
                "check ADEPT_STORE_URL.",
            ) from error
        with file:
            if _sha256(file) != sha256:
                raise Corrupt("corrupt_file", f"{key} fails its checksum. Restore or remake it.")
            file.seek(0)
            yield file

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.rm_file(f"{self._root}/{key}")


def _sha256(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()
