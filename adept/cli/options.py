"""The options that several commands share, and how their values are read."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from adept import errors
from adept.client.connection import DEFAULT_URL
from adept.schemas import texts

Model = Annotated[
    str, typer.Option(help="A Hugging Face name, a model's id, an @alias, or a file.")
]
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
ColumnLines = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FIELD=COLUMN",
        help='Such as sex="Gender (optional)", text=Summary or ignore=Notes. Repeat it.',
        show_default="found by their names",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Full = Annotated[bool, typer.Option("--full", help="Also print the tables of every figure.")]
Limit = Annotated[int, typer.Option(min=1, help="How many, from the newest.")]
Check = Annotated[
    bool,
    typer.Option(
        "--check", help="Exit with 4 unless the model, or the one recommended, meets its policy."
    ),
]
Expect = Annotated[
    str | None, typer.Option(metavar="ID", help="Refuse unless the model is this one.")
]
_OWN = "the model's own"
LongTexts = Annotated[
    texts.LongTexts | None,
    typer.Option(
        help="Truncate a long text, or read it whole, in windows.",
        show_default="whole, or as a stored model does; truncate in an audit of a base model",
    ),
]
QueryInstruction = Annotated[
    str | None, typer.Option(help="Put before each query, such as 'query: '.", show_default=_OWN)
]
DocumentInstruction = Annotated[
    str | None, typer.Option(help="Put before each document; '' for none.", show_default=_OWN)
]


def check_writable(output: Path) -> None:
    """Before a job is started, and not once it has ended."""
    if output.is_dir() or not os.access(output.parent, os.W_OK):
        remedy = "Choose another --output."
        raise errors.InvalidInput("file_error", f"Cannot write {output}.", remedy=remedy)


def parse_settings(pairs: list[str]) -> dict[str, Any]:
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
    query: str | None, document: str | None, long_texts: texts.LongTexts | None
) -> dict[str, Any]:
    """The client's arguments for how a job reads texts. An empty instruction counts as given."""
    sides = {"query": query, "document": document}
    given = {side: text for side, text in sides.items() if text is not None}
    return {"instructions": given or None, "long_texts": long_texts}


def parse_named(entry: str) -> tuple[str, dict[str, Any]]:
    """From a name, or name:a=1,b=[2,3]."""
    name, _, rest = entry.partition(":")
    return name, parse_settings(re.split(r",(?![^\[]*\])", rest) if rest else [])
