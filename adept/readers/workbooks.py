"""Reads the rows of an .xlsx workbook, as they would be if it were saved as CSV."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from typing import IO, Any
from warnings import filterwarnings
from zipfile import ZipFile

import openpyxl

from adept.errors import AdeptError, TooLarge, listed
from adept.readers.decoding import TextFile, is_zip, unreadable
from adept.readers.tables import Row, read_rows

MOST_BYTES = 128 * 2**20  # expanded
# openpyxl fills every gap, so one coloured cell far to the right or far down would cost gigabytes.
MOST_COLUMNS = 256
_MOST_ROWS = 2**20  # Excel's own limit
_MOST_SHEETS = 20
_SAMPLE = 200  # rows in which to look for the header

filterwarnings("ignore", module="openpyxl")  # Its warnings quote cells, and warnings are logged.


def table_rows(
    file: IO[bytes], max_bytes: int, known: re.Pattern[str], warnings: list[str]
) -> Iterator[Row]:
    """The rows of a workbook or of delimited text, whichever the file is."""
    if is_zip(file):
        return sheet_rows(file, max_bytes, known, warnings)
    text = TextFile(file, max_bytes)
    warnings += text.warnings
    return read_rows(text)


def sheet_rows(
    file: IO[bytes], max_bytes: int, known: re.Pattern[str], warnings: list[str]
) -> Iterator[Row]:
    """The rows of the first sheet that has a `known` column name, or else of the first in use."""
    with _refusing_damage():
        _check_size(file, min(max_bytes, MOST_BYTES))
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        visible_first = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
        in_use, with_header = [], []
        for sheet in visible_first[:_MOST_SHEETS]:
            head = [cell for _, cells in islice(_rows(sheet), _SAMPLE) for cell in cells]
            if head:
                in_use.append(sheet)
            if any(map(known.fullmatch, head)):
                with_header.append(sheet)
        if not in_use:
            return
        chosen, *others = with_header or in_use
        if others:
            warnings.append(
                f"Only the sheet {listed([chosen.title])} is read, and not "
                f"{listed(sheet.title for sheet in others)}."
            )
        yield from _rows(chosen)


def _check_size(file: IO[bytes], max_bytes: int) -> None:
    if sum(part.file_size for part in ZipFile(file).infolist()) > max_bytes:
        message = f"The workbook expands past {max_bytes:,} bytes. Save the table alone, as CSV."
        raise TooLarge("file_too_large", message, "file")


def _rows(sheet: Any) -> Iterator[Row]:
    """Rows that are not empty. Each is at least as wide as those above it, as in a CSV file."""
    width = 0
    rows = sheet.iter_rows(max_row=_MOST_ROWS, max_col=MOST_COLUMNS, values_only=True)
    for number, values in enumerate(rows, 1):
        if values.count(None) == len(values):
            continue
        cells = {i: _cell(value) for i, value in enumerate(values) if value is not None}
        if filled := [i for i, cell in cells.items() if cell]:
            width = max(width, filled[-1] + 1)
            yield number, [cells.get(i, "") for i in range(width)]


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    return re.sub(r"(_x000D_|\r)\n?", "\n", str(value)).strip()  # Excel escapes a carriage return.


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except AdeptError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise unreadable("The file is not a readable .xlsx workbook. Save it as CSV.") from error
