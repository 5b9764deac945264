"""Finds a corpus's texts among the columns of a table, or the fields of JSON Lines."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from statistics import median

from adept.errors import InvalidInput, listed
from adept.readers.decoding import unreadable
from adept.readers.records import Record, column_names, table_records
from adept.readers.tables import (
    ENDS_SENTENCE,
    SAMPLE,
    Row,
    is_error_value,
    reads_as_prose,
    split_header,
)

TEXT_COLUMN = re.compile(r"texts?|sentences?|body|content|document", re.IGNORECASE)


def expected_name(column: str | None) -> re.Pattern[str]:
    return re.compile(re.escape(column.strip()), re.IGNORECASE) if column else TEXT_COLUMN


def texts_of_table(table: Iterator[Row], column: str | None, warnings: list[str]) -> Iterator[str]:
    known = expected_name(column)
    (number, header), rows = split_header(table, known, warnings)
    sample = list(islice(rows, SAMPLE))
    if not column and not any(map(known.fullmatch, header)) and _is_data(header, sample):
        warnings.append(
            f"Row {number} looks like data and not like a header, so it is read as a text too. If "
            "it is a header, name the text's column `text`."
        )
        sample.insert(0, (number, header))
        header = [""] * len(header)
    records = table_records(header, chain(sample, rows), known, warnings)
    return texts_of_records(records, column, warnings)


def _is_data(first: list[str], below: list[Row]) -> bool:
    """Whether a first row has prose, or is like the rows below it in every column."""

    def is_like_the_rest(at: int) -> bool:
        cells = [row[at] for _, row in below if at < len(row) and row[at]]
        if not cells or not first[at] or ENDS_SENTENCE.search(first[at]):
            return True
        if not any(map(str.isalpha, "".join(cells))):
            return not any(map(str.isalpha, first[at]))
        words = len(first[at].split())
        return words > 2 or 2 * words >= median(len(cell.split()) for cell in cells)

    has_phrase_or_number = any(" " in cell or cell.isdecimal() for cell in first) or len(first) == 1
    is_alike = (
        bool(below) and has_phrase_or_number and all(map(is_like_the_rest, range(len(first))))
    )
    return is_alike or any(map(reads_as_prose, first))


def texts_of_records(
    records: Iterator[Record], column: str | None, warnings: list[str]
) -> Iterator[str]:
    sample = list(islice(records, SAMPLE))
    if not sample:
        return
    name, read = _choose_column(sample, column, warnings), 0
    empty, failed = _LeftOut(), _LeftOut()
    for record in chain(sample, records):
        cell = record.get(name)
        if not cell or is_error_value(cell):
            (failed if cell else empty).add(record)
            continue
        read += 1
        for text in cell if isinstance(cell, list) else [cell]:
            if isinstance(text, list | dict):
                raise unreadable(f"{record.place}: {listed([name])} is not a text. Flatten it.")
            if text is not None:
                yield str(text)
    if not read:
        raise InvalidInput(
            "empty_corpus",
            f"The column {listed([name])} is empty. Fill it in, or choose another as the text "
            "column.",
            "column",
        )
    warnings += empty.warning(f"have nothing in {listed([name])}")
    warnings += failed.warning(f"have a spreadsheet error, such as #N/A, in {listed([name])}")


class _LeftOut:
    def __init__(self) -> None:
        self._count, self._first = 0, ""

    def add(self, record: Record) -> None:
        self._count, self._first = self._count + 1, self._first or record.place.lower()

    def warning(self, fault: str) -> list[str]:
        message = f"{self._count} record(s) {fault}, and are left out. The first is {self._first}."
        return [message] if self._count else []


def _choose_column(sample: list[Record], column: str | None, warnings: list[str]) -> str:
    names = column_names(sample)
    if column is not None:
        found = [name for name in names if name.casefold() == column.strip().casefold()]
        if not found:
            raise InvalidInput(
                "unknown_column",
                f"There is no column {listed([column])}. Choose the text column from: "
                f"{listed(names)}.",
                "column",
            )
        return column if column in found else found[0]

    def holds_text(name: str) -> bool:
        cells = [str(cell)[:1000] for record in sample if (cell := record.get(name))]
        words = sum(len(re.findall(r"[^\W\d]{2,}(?![\w-]{0,40}\d)", cell)) for cell in cells)
        return bool(cells) and (words >= 3 * len(cells) or bool(TEXT_COLUMN.fullmatch(name)))

    def has_letters(name: str) -> bool:
        return any(any(map(str.isalpha, str(record.get(name) or ""))) for record in sample)

    nested = [
        name for name in names if any(isinstance(r.get(name), dict) and r[name] for r in sample)
    ]
    candidates = (
        [name for name in names if holds_text(name) and name not in nested]
        or list(filter(TEXT_COLUMN.fullmatch, names))
        or list(filter(has_letters, names))
        or names
    )
    if not any(map(TEXT_COLUMN.fullmatch, candidates)):
        empty = [name for name in names if TEXT_COLUMN.fullmatch(name) and name not in nested]
        if texts := [name for name in empty if name.casefold() == "text"]:
            return texts[0]  # Later rows may have some. If not, it is refused as empty.
        if empty:
            warnings.append(f"{listed(empty)} begins empty, so {listed(candidates)} is read.")
        candidates = list(dict.fromkeys(candidates + nested))
    if len(candidates) != 1:
        raise InvalidInput(
            "ambiguous_column",
            f"Several columns could hold the text: {listed(candidates)}. Choose one as the text "
            "column.",
            "column",
        )
    return candidates[0]
