"""The one exception tree. A message names the cause and the remedy."""

import errno
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class AdeptError(Exception):
    """Every expected failure.

    Its message is fit to show to the user. It may quote their text, so do not log it.

    Args:
        code: The particular fault, such as "unknown_model". It is an attribute, as are the others.
        message: The cause and the remedy.
        param: The argument at fault, such as "params.steps", if there is one.

    Example:
        >>> try:
        ...     adept.Encoder("no/such-model")
        ... except adept.AdeptError as error:
        ...     print(error.code)
        unknown_model
    """

    def __init__(self, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.param = param


class InvalidInput(AdeptError):
    """The request cannot succeed as it stands."""


class TooLarge(InvalidInput):
    """The input passes a configured limit."""


class UnknownWords(InvalidInput):
    """A table of word vectors lacks too many of a benchmark's words."""


class NotFound(AdeptError):
    """Nothing is stored under that id."""


class Conflict(AdeptError):
    """The request clashes with the present state, such as deleting what a job needs."""


class Unavailable(AdeptError):
    """Something outside the request is missing or down; the same request may work later."""


class Busy(Unavailable):
    """A queue is full."""

    def __init__(self, code: str, message: str, *, retry_after: int = 30) -> None:
        super().__init__(code, message)
        self.retry_after = retry_after  # seconds


class Corrupt(AdeptError):
    """Stored data fails its checksum or has a format that this version cannot read."""


def listed(words: Iterable[str], most: int = 20) -> str:
    """Quote words for a message, cutting a long list short."""
    quoted = [repr(word[:80]) for word in words]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def invalid(findings: Sequence[Mapping[str, Any]], *within: str | int) -> InvalidInput:
    """Restate pydantic's `errors()`. `within` is the path to the value that was validated."""
    found = [
        (
            # A part in angle brackets tags the member of a union; the user did not write it.
            ".".join(str(part) for part in (*within, *each["loc"]) if str(part)[:1] != "<")[:200],
            "unknown field; remove it or check its spelling"
            if each["type"] == "extra_forbidden"
            else each["msg"].removeprefix("Value error, "),
        )
        for each in findings[:3]
    ]
    message = "; ".join(f"{path}: {text}" if path else text for path, text in found)
    return InvalidInput("invalid_value", message, found[0][0] or None)


def describe(error: BaseException) -> str:
    """An exception's type and stack, without its message, which may quote the input."""
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__)).rstrip()}"


@contextmanager
def using_file(path: Path, verb: str) -> Iterator[None]:
    """`verb` is what the block does with the file, such as "read"."""
    try:
        yield
    except OSError as error:
        raise InvalidInput("file_error", f"Cannot {verb} {path}: {error.strerror}.") from error
