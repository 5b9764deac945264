"""Reads delimited text as spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Literal

from adept.text.decoding import LONGEST_LINE, unreadable

Row = tuple[int, list[str]]  # the line or row number, from 1, and the cells

_DELIMITERS = "\t,;|"
_SAMPLE = 200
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
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True)
    try:
        for cells in reader:
            hint = reader.line_num == 1 and cells[:1] == ["sep="]
            if not hint and any(cell.strip() for cell in cells):
                yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise unreadable(f"Line {reader.line_num} is not valid CSV: {error}.") from error


def split_header(rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    """The header, which is the first row after any title rows, and the rows below it."""
    sample = list(islice(rows, _SAMPLE))
    if not sample:
        raise unreadable("The file is empty.")
    filled = [sum(map(bool, cells)) for _, cells in sample]
    usual = Counter(count for count in filled if count > 1).most_common(1)
    tabular = usual and sum(count > 1 for count in filled) > 1
    first = next(i for i, count in enumerate(filled) if count >= usual[0][0]) if tabular else 0
    header = sample[first][1]
    below = chain(sample[first + 1 :], rows)
    return header, (row for row in below if row[1] != header)


def _quoted(lines: Iterable[str]) -> bool:
    try:
        for _ in csv.reader(lines, delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    return True
