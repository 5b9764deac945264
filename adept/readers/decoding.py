"""Opens an uploaded file as text, whatever its compression, encoding and line ends."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import IO, cast

import charset_normalizer

from adept.errors import InvalidInput, TooLarge

LONGEST_LINE = 16 * 2**20
_CHUNK = 2**20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY = {
    b"%PDF": "a PDF",
    b"PK\x03\x04": "a zip archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an old Office document",
    b"{\\rtf": "an RTF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"PAR1": "a Parquet file",
    b"\x1f\x8b": "gzipped twice",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


class TextFile:
    """The lines of a seekable file, which can be read more than once."""

    def __init__(self, file: IO[bytes], max_bytes: int, setting: str = "") -> None:
        """`setting` names what raises `max_bytes`, if anything does."""
        self._file = unzipping(file)
        self.warnings: list[str] = []
        try:
            self._encoding = self._detect(max_bytes, setting)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise unreadable("The gzip file is damaged or cut short. Upload it again.") from error

    def __iter__(self) -> Iterator[str]:
        self._file.seek(0)
        reader = codecs.getincrementaldecoder(self._encoding)()
        newlines = io.IncrementalNewlineDecoder(reader, translate=True)
        rest, number = "", 0
        while True:
            chunk = self._file.read(_CHUNK)
            try:
                *lines, rest = (rest + newlines.decode(chunk, final=not chunk)).split("\n")
            except UnicodeDecodeError as error:
                raise unreadable(
                    f"The file is not valid {self._encoding} throughout. Save it as UTF-8."
                ) from error
            if len(rest) > LONGEST_LINE:
                raise unreadable(f"Line {number + 1} is longer than 16 MB. Break it into lines.")
            for line in lines if chunk or not rest else [*lines, rest]:
                number += 1
                if _CONTROL.search(line):
                    raise unreadable(
                        f"Line {number} holds a NUL or another control character, so this looks "
                        "like a binary file. Upload plain text."
                    )
                yield line.replace("\ufeff", "").replace("\x1a", "") + "\n"
            if not chunk:
                return

    def _detect(self, max_bytes: int, setting: str) -> str:
        head = self._file.read(_CHUNK)
        for magic, kind in _BINARY.items():
            if head.startswith(magic):
                raise unreadable(f"The file is {kind}, not text. Export it as text or CSV.")
        # One pass over the whole file: its only non-UTF-8 byte may come last.
        utf8, foreign, size, chunk = codecs.getincrementaldecoder("utf-8")(), b"", 0, head
        while chunk:
            size += len(chunk)
            if size > max_bytes:
                raise TooLarge(
                    "file_too_large",
                    f"The file's text passes the limit of {max_bytes:,} bytes. Upload a sample"
                    + (f", or raise {setting}." if setting else "."),
                    "file",
                )
            following = self._file.read(_CHUNK)
            try:
                utf8.decode(b"" if foreign else chunk, final=not following)
            except UnicodeDecodeError:
                foreign = foreign or chunk
            chunk = following
        for mark, encoding in _MARKS:
            if head.startswith(mark):
                return encoding
        for encoding, high in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
            if high.count(0) > len(high) / 2:
                return encoding
        if _CONTROL.search(head.decode("latin-1")):
            return "latin-1"  # Reading it will name the line with the control character.
        return self._legacy(foreign) if foreign else "utf-8"

    def _legacy(self, sample: bytes) -> str:
        text = sample.decode("utf-8", "replace")
        broken = text.count("\ufffd")
        if sum(not char.isascii() for char in text) > 2 * broken:
            raise unreadable("The file mixes UTF-8 with other bytes. Save all of it as UTF-8.")
        # Detectors confuse the Western code pages, so they are asked only about other scripts.
        guess = charset_normalizer.from_bytes(sample).best() if broken > len(text) / 4 else None
        encoding = guess.encoding if guess else "windows-1252"
        self.warnings.append(f"The file is not UTF-8, and was read as {encoding}.")
        return encoding


def unzipping(file: IO[bytes]) -> IO[bytes]:
    """The file from its start, through gzip if it is gzipped."""
    file.seek(0)
    zipped = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return cast("IO[bytes]", gzip.GzipFile(fileobj=file, mode="rb")) if zipped else file


def is_zip(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(4) == b"PK\x03\x04"


def unreadable(message: str) -> InvalidInput:
    return InvalidInput("unreadable_file", message, "file")
