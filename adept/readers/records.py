"""Reads a file as the rows of a table, or as records with named fields."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from typing import Any, TypeVar

from adept.errors import TooLarge, listed
from adept.readers.archives import Entry
from adept.readers.decoding import TextFile, is_zip, unreadable
from adept.readers.delimited import read_rows
from adept.readers.json_text import check_values
from adept.readers.tables import MOST_COLUMNS, Row, check_width, reads_as_prose, split_header
from adept.readers.workbooks import sheet_rows
from adept.text.normal_forms import normalized

T = TypeVar("T")

JSON_ENDINGS = ("jsonl", "ndjson", "json")
_BYTES_A_ROW = 128
_MOST_VALUES = 2**17  # on one line


class Record(dict[str, Any]):
    """The filled cells of a table's row, or an object of JSON Lines."""

    __slots__ = ("columns", "place")

    def __init__(
        self, fields: Iterable[tuple[str, Any]], place: str, columns: Collection[str] = ()
    ) -> None:
        super().__init__(fields)
        self.columns = columns  # of its table; empty cells would cost 30 times their size
        self.place = place  # where the user finds it, such as "Row 5"

    def has(self, name: str) -> bool:
        return name in self or name in self.columns


def table_rows(
    entry: Entry, max_bytes: int, known: re.Pattern[str], warnings: list[str]
) -> Iterator[Row]:
    """The rows of a workbook or of delimited text. `known` matches an expected column's name."""
    with entry.open() as file:
        if is_zip(file):
            rows = sheet_rows(file, max_bytes, known, warnings)
        else:
            text = TextFile(file, max_bytes, entry.encoding)
            warnings += text.warnings
            rows = read_rows(text, known, warnings)
        yield from _limited(rows, max_bytes)


def read_records(
    entry: Entry, max_bytes: int, known: re.Pattern[str], warnings: list[str]
) -> list[Record]:
    """The records of JSON Lines, CSV, TSV or a workbook, with their fields' names case-folded."""
    with entry.open() as file:
        if is_zip(file):
            records = _below_header(sheet_rows(file, max_bytes, known, warnings), known, warnings)
        else:
            text = TextFile(file, max_bytes, entry.encoding)
            warnings += text.warnings
            if _is_json(entry.ending, text):
                records = json_records(text)
            else:
                records = _below_header(read_rows(text, known, warnings), known, warnings)
        return list(_case_folded(_limited(records, max_bytes)))


def _case_folded(records: Iterable[Record]) -> Iterator[Record]:
    columns: dict[str, None] = {}
    for record in records:
        columns = columns or dict.fromkeys(map(str.casefold, record.columns))
        fields = zip(map(str.casefold, record), record.values(), strict=True)
        yield Record(fields, record.place, columns)


def _limited(rows: Iterable[T], max_bytes: int) -> Iterator[T]:
    """These rows are held in memory, where a short one takes a hundred times its size."""
    most = max(2**17, max_bytes // _BYTES_A_ROW)
    for count, row in enumerate(rows):
        if count == most:
            message = f"The table passes the limit of {most:,} rows. Upload a sample."
            raise TooLarge("too_many_rows", message, "file")
        yield row


def column_names(records: Iterable[Record]) -> list[str]:
    names: dict[str, None] = {}
    for record in records:
        names.update(dict.fromkeys(record if names else record.columns or record))
    if len(names) > MOST_COLUMNS:
        raise unreadable(f"The records pass the limit of {MOST_COLUMNS:,} fields. Remove some.")
    return list(names)


def columns_like(pattern: str, names: Iterable[str]) -> list[str]:
    """The names that match a pattern, whatever their case, accents, spaces and punctuation."""
    return [name for name in names if re.fullmatch(pattern, squeezed(name))]


def squeezed(text: str) -> str:
    """`Résumé_Text` gives `resumetext`."""
    return "".join(filter(str.isalnum, normalized("NFKD", text.casefold())))


def _is_json(ending: str, file: TextFile) -> bool:
    if ending in ("csv", "tsv", *JSON_ENDINGS):
        return ending in JSON_ENDINGS
    first_line = next(filter(str.strip, file), "").strip()
    return bool(re.fullmatch(r'[{\[].*|"([^"\\]|\\.)*+"', first_line))


def json_records(lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if len(line) > _MOST_VALUES:
            check_values(line, _MOST_VALUES)
        if line.strip():
            try:
                record = json.loads(line)
                if "\\u" in line:
                    json.dumps(record, ensure_ascii=False).encode()  # fails on a lone surrogate
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict | str):
                raise unreadable(
                    f"Line {number} is not a JSON object of valid text. JSON Lines has one object "
                    'on each line, such as {"text": "..."}, and no brackets around them.'
                )
            fields = record.items() if isinstance(record, dict) else [("text", record)]
            yield Record(fields, f"Line {number}")


def table_records(
    header: list[str], rows: Iterable[Row], known: re.Pattern[str], warnings: list[str]
) -> Iterator[Record]:
    """A column with no name, or with that of an earlier one, is named by its number."""
    uses = Counter(name.casefold() for name in header if known.fullmatch(name))
    if repeated := [name for name, count in uses.items() if count > 1]:
        warnings.append(
            f"Several columns are named {listed(repeated)}, and only one of them is read. Rename "
            "the others."
        )
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        names[name if name and name not in names else f"column {number}"] = None
    for number, cells in rows:
        check_width(number, cells, len(names))
        yield Record(compress(zip(names, cells, strict=False), cells), f"Row {number}", names)


def _below_header(
    table: Iterator[Row], known: re.Pattern[str], warnings: list[str]
) -> Iterator[Record]:
    (number, header), rows = split_header(table, known, warnings)
    if any(map(reads_as_prose, header)) and not any(map(known.fullmatch, header)):
        raise unreadable(
            f"Row {number} holds a sentence, not column names. Add a header row, or upload the "
            "file with the ending .txt if each line is a text."
        )
    return table_records(header, rows, known, warnings)
