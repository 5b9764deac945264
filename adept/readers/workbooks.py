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
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from adept.errors import AdeptError, TooLarge, listed
from adept.progress import pulse
from adept.readers.decoding import unreadable
from adept.readers.tables import SAMPLE, Row

MOST_BYTES = 128 * 2**20  # expanded
MOST_COLUMNS = 256  # Rows are filled out with empty cells, so a far cell widens all below it.

filterwarnings("ignore", module="openpyxl")  # Its warnings quote cells, and warnings are logged.


def sheet_rows(
    file: IO[bytes], max_bytes: int, known: re.Pattern[str], warnings: list[str]
) -> Iterator[Row]:
    """The rows of the first sheet that has a `known` column name, or else of the first in use.

    A hidden sheet is read only if no other is in use.
    """
    limit = min(max_bytes, MOST_BYTES)
    with _refusing_damage():
        _check_size(sum(part.file_size for part in ZipFile(file).infolist()), limit)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    sheet, width = _choose_sheet(book, known, warnings)
    characters = 0  # A text is stored once, however many cells show it.
    for number, cells in _rows(sheet, warnings, width) if sheet else ():
        characters += len("".join(cells))
        _check_size(characters, limit)
        yield number, cells


def _choose_sheet(book: Any, known: re.Pattern[str], warnings: list[str]) -> tuple[Any, int]:
    """With its width. The warning names the other sheets that may hold a table."""
    widths, with_header = {}, []
    for sheet in book.worksheets:
        if head := [cells for _, cells in islice(_rows(sheet, []), SAMPLE)]:
            widths[sheet] = len(head[-1]) if len(head) > 1 else 0
        if any(known.fullmatch(cell) for cells in head for cell in cells if cell):
            with_header.append(sheet)
    if not widths:
        return None, 0
    shown = [sheet for sheet in widths if sheet.sheet_state == "visible"] or list(widths)
    chosen = next((sheet for sheet in shown if sheet in with_header), shown[0])
    alike = [sheet for sheet in shown if widths[sheet] > 1 or widths[sheet] == widths[chosen] > 0]
    if others := dict.fromkeys(s for s in [*(with_header or widths), *alike] if s is not chosen):
        warnings.append(
            f"Only the sheet {listed([chosen.title])} is read, and not "
            f"{listed(sheet.title for sheet in others)}."
        )
    return chosen, widths[chosen]


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        message = f"The workbook expands past {limit:,} bytes. Save the table alone, as CSV."
        raise TooLarge("file_too_large", message, "file")


class _SheetParser(WorkSheetParser):  # type: ignore[misc]
    """It gives only the cells that the file has, where `iter_rows` would fill every gap."""

    def __init__(self, sheet: Any) -> None:
        book = sheet.parent
        formats = (book._date_formats, book._timedelta_formats)
        super().__init__(None, sheet._shared_strings, True, book.epoch, *formats)
        self._sheet = sheet
        self.uncalculated: list[str] = []  # cells, such as B4

    def rows(self) -> Iterator[tuple[int, list[tuple[int, object]]]]:
        """Each row's number, and its values with their columns' numbers."""
        with _refusing_damage(), self._sheet._get_source() as self.source:
            for number, cells in self.parse():
                yield number, [(c["column"], c["value"]) for c in cells if c["value"] is not None]

    def parse_cell(self, element: Any) -> Any:
        is_formula = element.find(FORMULA_TAG) is not None
        if is_formula and element.get("t") != "str" and not element.findtext(VALUE_TAG):
            self.uncalculated.append(element.get("r", ""))
        return super().parse_cell(element)


def _rows(sheet: Any, warnings: list[str], width: int = 0) -> Iterator[Row]:
    """Rows that are not empty. Each is at least as wide as those above it, as in a CSV file."""
    too_far, parser = 0, _SheetParser(sheet)
    for number, values in parser.rows():
        pulse()
        cells = {column: text for column, value in values if (text := _text(value))}
        if not too_far and max(cells, default=0) > MOST_COLUMNS:
            too_far = number
        if near := [column for column in cells if column <= MOST_COLUMNS]:
            width = max(width, *near)
            row = [""] * width
            for column in near:
                row[column - 1] = cells[column]
            yield number, row
    if too_far:
        warnings.append(
            f"Cells beyond the first {MOST_COLUMNS} columns are left out, from row {too_far} "
            "on. If they belong to the table, move them, or save it as CSV."
        )
    if parser.uncalculated:
        warnings.append(
            f"The formulas in {listed(parser.uncalculated, 5)} have no saved value, and are read "
            "as empty. Open the workbook in a spreadsheet program, and save it."
        )


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    text = str(value).replace("_x000D_", "\r")  # Excel escapes a carriage return.
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except AdeptError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise unreadable("The file is not a readable .xlsx workbook. Save it as CSV.") from error
