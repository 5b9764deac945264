"""Reads JSON Lines and tables as records with named fields."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from adept.readers.archives import Entry
from adept.readers.decoding import TextFile, is_zip, unreadable
from adept.readers.tables import Row, check_width, read_rows, split_header
from adept.readers.workbooks import sheet_rows

Record = dict[str, Any]

ENDS_SENTENCE = re.compile(r"[.!?…。][\"'’”)\]\s]*$")
TEXT_COLUMN = re.compile(r"texts?|sentences?|body|content|document", re.IGNORECASE)
JSON_ENDINGS = ("jsonl", "ndjson", "json")


def read_records(
    entry: Entry, max_bytes: int, sheet_with: re.Pattern[str], warnings: list[str]
) -> list[Record]:
    """The records of JSON Lines, CSV, TSV or a workbook, with their fields' names case-folded.

    `sheet_with` matches a column's name on the sheet that is wanted.
    """
    with entry.open() as file:
        if is_zip(file):
            records = table_records(sheet_rows(file, max_bytes, sheet_with, warnings), warnings)
        else:
            text = TextFile(file, max_bytes)
            warnings += text.warnings
            is_json = _is_json(entry.ending, text)
            records = json_records(text) if is_json else table_records(read_rows(text), warnings)
        return [{name.casefold(): value for name, value in each.items()} for each in records]


def column_names(records: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def columns_like(pattern: str, names: Iterable[str]) -> list[str]:
    """The names that match a pattern, whatever their case, accents, spaces and punctuation."""
    return [name for name in names if re.fullmatch(pattern, squeezed(name))]


def squeezed(text: str) -> str:
    """`Résumé_Text` gives `resumetext`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def _is_json(ending: str, file: TextFile) -> bool:
    if ending in ("csv", "tsv", *JSON_ENDINGS):
        return ending in JSON_ENDINGS
    first_line = next((line.strip() for line in file if line.strip()), "")
    return bool(re.fullmatch(r'[{\[].*|"([^"\\]|\\.)*+"', first_line))


def json_records(lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line)
                json.dumps(record, ensure_ascii=False).encode()  # fails on a lone surrogate
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict | str):
                raise unreadable(
                    f"Line {number} is not a JSON object of valid text. JSON Lines has one object "
                    'on each line, such as {"text": "..."}, and no brackets around them.'
                )
            yield record if isinstance(record, dict) else {"text": record}


def table_records(table: Iterator[Row], warnings: list[str]) -> Iterator[Record]:
    header, rows = split_header(table, TEXT_COLUMN, warnings)
    if any(ENDS_SENTENCE.search(name) and name.count(" ") > 1 for name in header):
        raise unreadable(
            "The first row holds a sentence, not column names. Add a header row, or upload the "
            "file with the ending .txt if each line is a text."
        )
    names = [
        name if name and name not in header[:i] else f"column {i + 1}"
        for i, name in enumerate(header)
    ]
    for number, cells in rows:
        check_width(number, cells, len(names))
        yield dict(zip(names, cells, strict=False))
