"""Reads a word set from JSON, a table (CSV, TSV or .xlsx), or several files."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import PurePath
from typing import IO, Any

from pydantic import ValidationError

from adept.errors import InvalidInput, invalid, listed
from adept.readers.decoding import TextFile, is_zip, unreadable
from adept.readers.hard_files import are_hard_files, read_hard_files
from adept.readers.tables import Row, read_rows, split_header
from adept.readers.workbooks import sheet_rows
from adept.text.wordset import WordSet

_MAX_BYTES = 32 * 2**20
_NEUTRAL = re.compile(r"neutral([ _]words?)?", re.IGNORECASE)
_NO_GROUP = re.compile(
    r"id|index|#|no\.?|row|unnamed: \d+|category|type|count|"
    r"(note|comment|remark|source|description)s?",
    re.IGNORECASE,
)


def read_word_set(files: Sequence[tuple[str, IO[bytes]]]) -> tuple[WordSet, list[str]]:
    """The word set in the named files, and any warnings."""
    name, file = files[0]
    warnings: list[str] = []
    if len(files) == 1 and is_zip(file):
        sheet = sheet_rows(file, _MAX_BYTES, _NEUTRAL, warnings)
        header, rows = split_header(sheet, _NEUTRAL, warnings)
        return _from_table(header, rows, warnings), warnings
    texts = [TextFile(file, _MAX_BYTES) for _, file in files]
    warnings += [warning for text in texts for warning in text.warnings]
    whole = "".join(texts[0])
    if are_hard_files(names := [name for name, _ in files]):
        named = list(zip(names, map("".join, texts), strict=True))
        return parse_word_set(read_hard_files(named, warnings)), warnings
    if len(files) > 1:
        header, lines = (
            [PurePath(name).stem for name, _ in files],
            zip_longest(*texts, fillvalue=""),
        )
        rows = ((number, [line.strip() for line in row]) for number, row in enumerate(lines, 1))
    elif whole.lstrip().startswith("{") or name.lower().endswith(".json"):
        try:
            return parse_word_set(json.loads(whole)), warnings
        except (ValueError, RecursionError) as error:
            raise unreadable(f"The file is not valid JSON: {error}.") from error
    else:
        header, rows = split_header(read_rows(texts[0]), _NEUTRAL, warnings)
    return _from_table(header, rows, warnings), warnings


def parse_word_set(fields: Any, *within: str | int) -> WordSet:
    try:
        return WordSet.model_validate(fields)
    except ValidationError as error:
        refusal = invalid(error.errors(), *within)
        raise InvalidInput(refusal.code, refusal.message, refusal.param or "file") from error


def _from_table(header: list[str], rows: Iterator[Row], warnings: list[str]) -> WordSet:
    neutral_at = [i for i, name in enumerate(header) if _NEUTRAL.fullmatch(name)]
    named_at, table = [i for i, name in enumerate(header) if name], list(rows)
    groups_at = _group_columns(header, [row for _, row in table], neutral_at, warnings)
    tuples, neutral = [], []
    for number, row in table:
        cells = row + [""] * len(header)
        # A first column of numbers with no name is an index, as pandas writes one.
        stray = [c for i, c in enumerate(row) if c and i not in named_at and (i or not c.isdigit())]
        if stray:
            raise unreadable(
                f"Row {number} has {listed(stray)} in a column with no name. Name the column "
                "after its group, or remove it."
            )
        if any("\n" in cells[i] for i in groups_at + neutral_at):
            raise unreadable(f"A cell in row {number} has several lines. Give each word a row.")
        members = [cells[i] for i in groups_at]
        if any(members) and not all(members):
            raise InvalidInput(
                "invalid_value",
                f"Row {number} has {listed(filter(None, members))} but no word for "
                f"{listed(header[i] for i in groups_at if not cells[i])}. Add one, or remove the "
                "row, or any column that is not a group.",
                "file",
            )
        tuples += [members] if any(members) else []
        neutral += [cells[i] for i in neutral_at if cells[i]]
    groups = [header[i] for i in groups_at]
    if not neutral_at and len(groups) > 1:
        raise InvalidInput(
            "invalid_value",
            f"There are no neutral words beside {listed(groups)}. Add a column, or a file, named "
            "'neutral' with 2 or more words that should favour no group.",
            "file",
        )
    return parse_word_set({"groups": groups, "tuples": tuples, "neutral": neutral})


def _group_columns(
    header: list[str], rows: list[list[str]], neutral_at: list[int], warnings: list[str]
) -> list[int]:
    named = [i for i, name in enumerate(header) if name and i not in neutral_at]
    groups = [i for i in named if not _NO_GROUP.fullmatch(header[i])]
    worded = [i for i in groups if any(map(str.isalpha, "".join(r[i] for r in rows if r[i:])))]
    groups = worded if len(worded) > 1 else groups
    if ignored := [header[i] for i in named if i not in groups]:
        warnings.append(f"These columns are not taken for groups: {listed(ignored)}.")
    beyond = [header[i] for i in groups if neutral_at and i > neutral_at[0]]
    if beyond and len(groups) - len(beyond) > 1:
        warnings.append(
            f"{listed(beyond)} after the neutral words is taken for a group. If it is not one, "
            "remove it and upload the file again."
        )
    return groups
