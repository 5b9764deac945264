"""Uploads the files that a command names, so that it can send their ids."""

import os
from pathlib import Path
from typing import Any

from adept.cli import display
from adept.cli.terminal import notes
from adept.client import Client
from adept.errors import InvalidInput


def _is_file(given: str) -> bool:
    """Names and ids have neither a dot nor a slash."""
    return Path(given).name != given or "." in given or os.path.isfile(given)  # noqa: PTH113


def model_id_of(client: Client, model: str) -> str:
    """The model as the server knows it. A file is uploaded first."""
    local = model.endswith((".bin", ".vec", ".txt", ".gz", ".zip")) or os.path.isfile(model)  # noqa: PTH113
    if local and not model.startswith("@"):
        return announced_id(client.upload_model(model))
    return model


def uploaded_inputs(
    client: Client,
    model: str,
    words: list[str],
    corpus: str | None,
    column: str | None,
    encoding: str | None,
) -> dict[str, Any]:
    """A job's `model`, `words` and `corpus`, with ids in place of files."""
    if column and not (corpus and _is_file(corpus)):
        raise InvalidInput("invalid_value", "--column is for a corpus file. Give one, or omit it.")
    sets, files = [w for w in words if not _is_file(w)], list(filter(_is_file, words))
    sets += [announced_id(client.upload_words(*files, encoding=encoding))] if files else []
    if corpus and _is_file(corpus):
        corpus = announced_id(client.upload_corpus(corpus, column=column, encoding=encoding))
    return {"model": model_id_of(client, model), "words": sets, "corpus": corpus}


def announced_id(stored: Any) -> str:
    """An upload's id, once it has been printed with any warnings."""
    notes.print(f"Uploaded as {stored.id}")
    display.show_warnings(notes, stored.warnings)
    return str(stored.id)
