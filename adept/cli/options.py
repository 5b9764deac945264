"""What the commands that talk to a server have in common."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_json
from rich.console import Console, ConsoleOptions
from rich.segment import Segment

from adept import errors
from adept.client import Client
from adept.client.connection import DEFAULT_URL

FAILED, REFUSED, NO_SERVER, NOT_GOOD_ENOUGH = 1, 2, 3, 4

Url = Annotated[
    str | None,
    typer.Option(
        help="The server. Its key is ADEPT_API_KEY.", show_default=f"ADEPT_URL, or {DEFAULT_URL}"
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(help="Of files that are not Unicode, such as cp1250.", show_default="a guess"),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Check = Annotated[
    bool,
    typer.Option(
        "--check", help="Exit with 4 unless bias is better, quality held, and nothing was skipped."
    ),
]


class LongTextChoice(StrEnum):
    truncate = "truncate"
    mean = "mean"


_OWN = "the model's own"
LongTexts = Annotated[
    LongTextChoice | None,
    typer.Option(help="Cut a long text, or take the mean of its windows.", show_default=_OWN),
]
QueryInstruction = Annotated[
    str | None, typer.Option(help="Put before each query, such as 'query: '.", show_default=_OWN)
]
DocumentInstruction = Annotated[
    str | None, typer.Option(help="Put before each document; '' for none.", show_default=_OWN)
]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Inert(Console):
    """A server's text, which may come from an upload, is never markup or a terminal's codes."""

    def __init__(self, **options: Any) -> None:
        super().__init__(highlight=False, markup=False, emoji=False, **options)

    def render(self, renderable: Any, options: ConsoleOptions | None = None) -> Iterable[Segment]:
        for segment in super().render(renderable, options):
            yield (
                segment
                if segment.control
                else segment._replace(text=_CONTROL.sub("?", segment.text))
            )


out, notes = _Inert(), _Inert(stderr=True, soft_wrap=True)


@contextmanager
def connected(url: str | None, *, as_json: bool = False) -> Iterator[Client]:
    """A failure ends the command, with its own exit code."""
    try:
        with Client(url) as client:
            yield client
    except errors.AdeptError as error:
        notes.print(f"adept: {error.message}")
        if as_json:
            print_json(
                {"error": {"code": error.code, "message": error.message, "param": error.param}}
            )
        if error.code == "policy_not_met":
            raise typer.Exit(NOT_GOOD_ENOUGH) from None
        refused = isinstance(error, errors.InvalidInput | errors.NotFound | errors.Conflict)
        status = NO_SERVER if isinstance(error, errors.Unavailable) else FAILED
        raise typer.Exit(REFUSED if refused else status) from None


def check_writable(output: Path) -> None:
    """Before a job is started, and not once it has ended."""
    if output.is_dir() or not os.access(output.parent, os.W_OK):
        raise errors.InvalidInput("file_error", f"Cannot write {output}. Choose another --output.")


def print_json(value: Any) -> None:
    sys.stdout.write(json.dumps(json.loads(to_json(value))) + "\n")


def settings(pairs: list[str]) -> dict[str, Any]:
    """From name=value. A value is JSON where it can be, and else text."""
    found = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            message = f"Write {errors.listed([name])} as name=value, such as steps=100."
            raise errors.InvalidInput("invalid_value", message)
        try:
            found[name.strip()] = json.loads(value)
        except ValueError:
            found[name.strip()] = value
    return found


def text_options(
    query: str | None, document: str | None, long_texts: LongTextChoice | None
) -> dict[str, Any]:
    """The client's arguments for how a job reads texts. An empty instruction counts as given."""
    sides = {"query": query, "document": document}
    given = {side: text for side, text in sides.items() if text is not None}
    return {"instructions": given or None, "long_texts": long_texts}


def named(entry: str) -> tuple[str, dict[str, Any]]:
    """From a name, or name:a=1,b=[2,3]."""
    name, _, rest = entry.partition(":")
    return name, settings(re.split(r",(?![^\[]*\])", rest) if rest else [])
