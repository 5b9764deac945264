"""What tables share, in any format: the header, the rows' numbers, and Excel's error values."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from openpyxl.utils import get_column_letter

from adept.errors import listed
from adept.readers.decoding import unreadable

Row = tuple[int, list[str]]  # the number that a spreadsheet shows beside the row, and the cells

SAMPLE = 200  # rows that show what a table is like
MOST_COLUMNS = 4096
ENDS_SENTENCE = re.compile(r"[.!?…。][\"'’”)\]\s]*$")
# Excel saves these in its user's language, as in #NV and #¡REF!.
_ERROR_VALUE = re.compile(
    r"#(?:\w/\w|NV|YOK|AD\?|HIÁNYZIK|NEDOSTUPNÝ|NENÍ_K_DISPOZICI|GETTING_DATA"
    r"|[¡¿]?[\w/]{3,16}[!?])"
)
_LIBREOFFICE_ERROR = re.compile(r"Err:5\d\d")


def split_header(
    rows: Iterator[Row], known: re.Pattern[str], warnings: list[str]
) -> tuple[Row, Iterator[Row]]:
    """The header, and the rows below it without any repeats of it."""
    sample = list(islice(rows, SAMPLE))
    if not sample:
        raise unreadable("The file is empty.")
    first = find_header([cells for _, cells in sample], known)
    number, names = sample[first]
    if first:
        warnings.append(f"Row {number} is read as the header, and the rows above it are left out.")
    below = chain(sample[first + 1 :], rows)
    return (number, names), (row for row in below if row[1] != names)


def find_header(rows: Sequence[list[str]], known: re.Pattern[str]) -> int:
    """The index of the header, below any titles. It is 0 if the table seems to have none."""
    widths = [max(i for i, cell in enumerate(cells, 1) if cell) for cells in rows]
    wide = [width for width in widths if width > 1]
    usual = Counter(wide).most_common(1)[0][0] if len(wide) > 1 else 1
    named = [i for i, cells in enumerate(rows) if any(map(known.fullmatch, cells))]
    first = min([next(i for i, width in enumerate(widths) if width >= usual), *named[:1]])
    if first in named:  # A title such as "Sentences" is a known name too.
        is_title = widths[first] == 1 and len(named) > 1 and widths[named[1]] >= usual > 1
        return named[1] if is_title and named[1] <= first + 3 else first
    # A title can be as wide as the table, as in "Survey, March". A known name can be data, too.
    if len(named) == 1:
        (header,) = named
        most_titles = 5 if widths[header] == usual > 1 or _follows_titles(rows, header) else 1
        others = [cell for cell in rows[header] if not known.fullmatch(cell)]
        has_data = any(cell.isdecimal() or reads_as_prose(cell) for cell in others)
        if header <= first + most_titles and not has_data:
            return header
    return 0 if any(map(reads_as_prose, rows[first])) else first


def _follows_titles(rows: Sequence[list[str]], header: int) -> bool:
    """Whether a row has no sentence above it, and prose right below."""
    above, below = chain(*rows[:header]), chain(*rows[header + 1 : header + 2])
    return not any(map(ENDS_SENTENCE.search, above)) and any(map(reads_as_prose, below))


def reads_as_prose(cell: str) -> bool:
    """And so not as the name of a column."""
    return cell.count(" ") > (1 if ENDS_SENTENCE.search(cell) else 3)


def check_width(number: int, cells: list[str], columns: int) -> None:
    if any(cells[columns:]):
        raise unreadable(
            f"Row {number} has {len(cells)} cells under {columns} column name(s). Name every "
            "column, and in CSV put quotation marks around a text that contains the delimiter."
        )


def is_error_value(cell: object) -> bool:
    """Whether a cell holds what a formula leaves when it fails, such as #N/A."""
    if not isinstance(cell, str):
        return False
    return bool(
        (_ERROR_VALUE.fullmatch(cell) and cell.isupper()) or _LIBREOFFICE_ERROR.fullmatch(cell)
    )


def check_value(cell: str, row: int, column: int) -> None:
    """`column` counts from 0."""
    if is_error_value(cell):
        raise unreadable(
            f"Row {row} has the spreadsheet error {listed([cell])}, in cell "
            f"{get_column_letter(column + 1)}{row}. Mend its formula, or remove the row."
        )
