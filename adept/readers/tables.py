"""Reads delimited text as spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Literal

from adept.readers.decoding import LONGEST_LINE, unreadable

Row = tuple[int, list[str]]  # the line or row number, from 1, and the cells

_DELIMITERS = "\t,;|"
_SAMPLE = 200
_END = "\x04"  # Fed in after the last line: it ends up in a cell if a quotation is still open.
csv.field_size_limit(LONGEST_LINE)


def delimiter_of(lines: Iterable[str]) -> str:
    """The delimiter that gives the most rows of one width; a comma where none gives two cells."""
    sample = list(islice(lines, _SAMPLE))
    if sample and (hint := re.fullmatch(r"sep=(.)\n", sample[0])):
        return hint[1]

    def agreement(delimiter: str) -> int:
        widths = Counter(map(len, csv.reader(sample, delimiter=delimiter)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_DELIMITERS, key=agreement)
    return best if agreement(best) else ","


def read_rows(lines: Iterable[str]) -> Iterator[Row]:
    """Every row that is not empty, with its cells trimmed. `lines` is read more than once."""
    delimiter = delimiter_of(lines)
    # Tab-separated files often do not quote, and then a quotation mark is just text.
    plain = delimiter == "\t" and not _quoted(lines)
    quoting: Literal[0, 3] = csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL
    reader = csv.reader(
        chain(lines, [_END]), delimiter=delimiter, quoting=quoting, skipinitialspace=True
    )
    line = 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise unreadable(f"A quotation mark on line {line} is never closed. Close it.")
            hint = line == 1 and cells[:1] == ["sep="]
            if not hint and any(cell.strip() for cell in cells):
                yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise unreadable(f"Line {line} is not valid CSV: {error}.") from error


def split_header(
    rows: Iterator[Row], known: re.Pattern[str], warnings: list[str]
) -> tuple[list[str], Iterator[Row]]:
    """The header and the rows below it.

    The header is the first row that has a `known` name or is as wide as the table.
    """
    sample = list(islice(rows, _SAMPLE))
    if not sample:
        raise unreadable("The file is empty.")
    widths = [max(i for i, cell in enumerate(cells, 1) if cell) for _, cells in sample]
    wide = [width for width in widths if width > 1]
    usual = Counter(wide).most_common(1)[0][0] if len(wide) > 1 else 1
    first = next(
        i
        for i, (_, cells) in enumerate(sample)
        if widths[i] >= usual or any(map(known.fullmatch, cells))
    )
    line, header = sample[first]
    if first:
        warnings.append(f"Row {line} is read as the header, and the rows above it are left out.")
    below = chain(sample[first + 1 :], rows)
    return header, (row for row in below if row[1] != header)


def check_width(number: int, cells: list[str], columns: int) -> None:
    if any(cells[columns:]):
        raise unreadable(
            f"Line {number} has {len(cells)} cells under {columns} column name(s). Put "
            "quotation marks around a text that contains the delimiter."
        )


def _quoted(lines: Iterable[str]) -> bool:
    try:
        for _ in csv.reader(lines, delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    return True
