"""Reads a word set from JSON, a table (CSV, TSV or .xlsx), or several files."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import IO, Any

from pydantic import ValidationError

from adept.errors import InvalidInput, invalid, listed
from adept.progress import pulse
from adept.readers.archives import Entry, as_entry, naming
from adept.readers.decoding import TextFile, is_zip, unreadable
from adept.readers.delimited import read_rows
from adept.readers.hard_files import are_hard_files, read_hard_files
from adept.readers.json_text import parse_json
from adept.readers.tables import Row, check_value, split_header
from adept.readers.workbooks import sheet_rows
from adept.text.wordset import LONGEST_WORD, MOST_GROUPS, MOST_ROWS, MOST_WORDS, Place, WordSet

_MAX_BYTES = 32 * 2**20
_NEUTRAL = re.compile(r"neutral([ _]words?)?", re.IGNORECASE)
_NO_GROUP = re.compile(
    r"id|index|#|no\.?|row|unnamed: \d+|category|type|count|"
    r"(note|comment|remark|source|description)s?",
    re.IGNORECASE,
)


def read_word_set(
    files: Sequence[tuple[str, IO[bytes]]], encoding: str | None = None
) -> tuple[WordSet, list[str]]:
    """The word set in the named files, and any warnings."""
    entries, warnings = [as_entry(name, file, encoding) for name, file in files], list[str]()
    if len(entries) > 1:
        return _from_files(entries, warnings), warnings
    with naming(entries[0].name), entries[0].open() as file:
        if is_zip(file):
            return _from_table(sheet_rows(file, _MAX_BYTES, _NEUTRAL, warnings), warnings), warnings
        text = TextFile(file, _MAX_BYTES, encoding)
        warnings += text.warnings
        start = next(filter(str.strip, text), "").lstrip()
        if start.startswith("{") or entries[0].ending == "json":
            return parse_word_set(parse_json(text.whole(), MOST_WORDS)), warnings
        return _from_table(read_rows(text, _NEUTRAL, warnings), warnings), warnings


def _from_files(entries: list[Entry], warnings: list[str]) -> WordSet:
    texts: list[str] = []
    for entry in entries:
        with naming(entry.name), entry.open() as file:
            room = _MAX_BYTES - sum(map(len, texts))
            texts.append((text := TextFile(file, room, entry.encoding)).whole())
        warnings += [f"In {listed([entry.name])}: {warning}" for warning in text.warnings]
    if are_hard_files(names := [entry.name for entry in entries]):
        return parse_word_set(read_hard_files(list(zip(names, texts, strict=True)), warnings))
    lines = zip_longest(*(io.StringIO(text.rstrip()) for text in texts), fillvalue="")
    rows = ((number, [line.strip() for line in row]) for number, row in enumerate(lines, 1))
    with naming(*names):  # The rows are the files' lines, and the columns their names.
        return _from_columns([entry.stem for entry in entries], rows, warnings)


def parse_word_set(fields: Any, *within: str | int) -> WordSet:
    try:
        return WordSet.model_validate(fields)
    except ValidationError as error:
        refusal = invalid(error.errors(), *within)
        raise InvalidInput(refusal.code, refusal.message, refusal.param or "file") from error


def _from_table(table: Iterator[Row], warnings: list[str]) -> WordSet:
    (number, header), rows = split_header(table, _NEUTRAL, warnings)
    for column, name in enumerate(header):
        check_value(name, number, column)
    return _from_columns(header, rows, warnings)


def _from_columns(header: list[str], rows: Iterator[Row], warnings: list[str]) -> WordSet:
    neutral_at = [i for i, name in enumerate(header) if _NEUTRAL.fullmatch(name)]
    table = list(islice((row for row in rows if any(row[1])), 2 * MOST_ROWS + 1))
    if len(table) > 2 * MOST_ROWS:
        raise unreadable(f"There are over {MOST_ROWS:,} rows of words. Give fewer.")
    groups_at = _group_columns(header, [row for _, row in table], neutral_at, warnings)
    if len(groups_at) > MOST_GROUPS:
        raise unreadable(f"There are {len(groups_at):,} groups. Give {MOST_GROUPS} at most.")
    groups, used = [header[i] for i in groups_at], {*groups_at, *neutral_at}
    words: dict[str, list[Any]] = {"tuples": [], "neutral": []}
    numbers: dict[str, list[int]] = {"tuples": [], "neutral": []}  # of the sheet's rows
    for number, row in table:
        pulse()
        _check_row(number, row, header, used)
        members = [row[i] if i < len(row) else "" for i in groups_at]
        if any(members) and not all(members):
            lacking = [group for group, word in zip(groups, members, strict=True) if not word]
            raise InvalidInput(
                "invalid_value",
                f"Row {number} has {listed(filter(None, members))} but no word for "
                f"{listed(lacking)}. Add one, or remove the row, or any column that is not a "
                "group.",
                "file",
            )
        neutral = [row[i] for i in neutral_at[: len(row)] if i < len(row) and row[i]]
        for field, found in (("tuples", [members] if any(members) else []), ("neutral", neutral)):
            words[field] += found
            numbers[field] += [number] * len(found)
    if not neutral_at and len(groups) > 1:
        raise InvalidInput(
            "invalid_value",
            f"There are no neutral words beside {listed(groups)}. Add a column, or a file, named "
            "'neutral' with 2 or more words that should favour no group.",
            "file",
        )
    return _validated({"groups": groups, **words}, lambda field, at: f"row {numbers[field][at]}")


def _check_row(number: int, row: list[str], header: list[str], used: set[int]) -> None:
    for column, cell in enumerate(row):
        if column in used:
            check_value(cell, number, column)
            if "\n" in cell:
                raise unreadable(f"A cell in row {number} has several lines. Give each word a row.")
        # A first column of numbers with no name is an index, as pandas writes one.
        elif cell and not any(header[column : column + 1]) and (column or not cell.isdigit()):
            raise unreadable(
                f"Row {number} has {listed([cell])} in a column with no name. Name the column "
                "after its group, or remove it."
            )


def _validated(fields: dict[str, Any], place: Place) -> WordSet:
    """A refusal speaks of the sheet's rows, and not of the fields that were made from them."""
    try:
        return WordSet.model_validate(fields, context={"place": place})
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] == "string_too_long":
            message = f"{listed([first['input']])} passes {LONGEST_WORD} characters; shorten it"
        match first["loc"]:
            case ("groups", *_):
                message = f"in the header, {message}"
            case (str(field), int(index), *_):
                message = f"in {place(field, index)}, {message}"
            case (str(field),):
                message = f"there are over {MOST_ROWS:,} rows of {field}; give fewer"
        raise InvalidInput(
            "invalid_value", f"{message[0].upper()}{message[1:]}.", "file"
        ) from error


def _group_columns(
    header: list[str], rows: list[list[str]], neutral_at: list[int], warnings: list[str]
) -> list[int]:
    named = [i for i, name in enumerate(header) if name and not _NEUTRAL.fullmatch(name)]
    groups = [i for i in named if not _NO_GROUP.fullmatch(header[i])]
    lettered = {i for row in rows for i, cell in enumerate(row) if any(map(str.isalpha, cell))}
    worded = [i for i in groups if i in lettered]
    groups = worded if len(worded) > 1 else groups
    if ignored := [header[i] for i in sorted({*named} - {*groups})]:
        warnings.append(f"These columns are not taken for groups: {listed(ignored)}.")
    beyond = [header[i] for i in groups if neutral_at and i > neutral_at[0]]
    if beyond and len(groups) - len(beyond) > 1:
        warnings.append(
            f"{listed(beyond)} after the neutral words is taken for a group. If it is not one, "
            "remove it and upload the file again."
        )
    return groups
