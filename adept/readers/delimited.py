"""Reads CSV and TSV as spreadsheets save them, and never lets a stray quotation mark join rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from adept.errors import InvalidInput
from adept.readers.decoding import LONGEST_LINE, unreadable
from adept.readers.tables import MOST_COLUMNS, SAMPLE, Row, find_header, reads_as_prose

_DELIMITERS = "\t,;|"
_ONE_COLUMN = "\x1f"  # a delimiter that no line can hold
_END = "\x04"  # Fed in after the last line: it ends up in a cell if a quotation is still open.
_HINT = re.compile(r"sep=(.)\n")  # Excel obeys this first line, and does not show it.
_ID = re.compile(r"([^\d\s]{0,20})(\d{1,9})")
csv.field_size_limit(LONGEST_LINE)


def read_rows(lines: Iterable[str], known: re.Pattern[str], warnings: list[str]) -> Iterator[Row]:
    """Every row that is not empty, with its cells trimmed. `lines` is read more than once.

    `known` matches the name of a column that is expected.
    """
    hint = _HINT.fullmatch(next(iter(lines), ""))
    delimiter = hint[1] if hint else _delimiter_of(lines, known)
    skipped = 1 if hint else 0
    if delimiter == "\t" and not _is_quoted(islice(lines, skipped, None)):
        return _trimmed(line.split("\t") for line in islice(lines, skipped, None))
    return _trimmed(_unquoted(islice(lines, skipped, None), delimiter, warnings))


def _trimmed(rows: Iterable[list[str]]) -> Iterator[Row]:
    for number, cells in enumerate(rows, 1):
        if cells and "".join(cells).strip():
            if len(cells) > MOST_COLUMNS and "".join(cells[MOST_COLUMNS:]).strip():
                raise unreadable(
                    f"Row {number} passes the limit of {MOST_COLUMNS:,} columns. Remove some."
                )
            yield number, [cell.strip() for cell in cells[:MOST_COLUMNS]]


def _delimiter_of(lines: Iterable[str], known: re.Pattern[str]) -> str:
    """The delimiter that gives the greatest share of rows one width, if the header has it too."""
    sample, room = [], 2**20
    for line in islice(filter(str.strip, lines), SAMPLE):
        sample.append(line[:room])
        if (room := room - len(line)) <= 0:
            break

    def rows(delimiter: str) -> list[list[str]]:
        cells = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in cells if "".join(row).strip()]

    def agreement(delimiter: str) -> float:
        """Not a count: with a wrong delimiter, each line of a quoted text is a row."""
        widths = Counter(map(len, rows(delimiter)))
        return max((n / widths.total() for width, n in widths.items() if width > 1), default=0)

    def unspaced(delimiter: str) -> int:
        return sum(map(bool, map(_between_cells(delimiter).search, sample)))

    best = max(_DELIMITERS, key=lambda delimiter: (agreement(delimiter), unspaced(delimiter)))
    if not agreement(best):
        return _ONE_COLUMN
    table = rows(best)
    header, *below = table[find_header(table, known) :]
    if len(table[0]) == 1 and _heads_one_column(table[0][0], header, known, f"{best} ", sample):
        return _ONE_COLUMN
    is_named = len(header) > 1 and any(map(known.fullmatch, header))
    is_mostly_split = len(header) > 1 and 2 * sum(len(row) > 1 for row in below) >= len(below)
    begins_with_text = len(table[0]) == 1 or any(map(reads_as_prose, header))
    is_prose = begins_with_text and 2 * unspaced(best) < len(table) and not header[0].isdecimal()
    return best if is_named or (is_mostly_split and not is_prose) else _ONE_COLUMN


def _heads_one_column(
    first: str, header: list[str], known: re.Pattern[str], spaced: str, lines: list[str]
) -> bool:
    """Whether a lone first cell names a column, and is no title above the row `header`."""
    if any(map(known.fullmatch, header)):  # as in "She writes copy, content, and ads."
        written = spaced.join(header)
        is_prose = reads_as_prose(written) and written in map(str.strip, lines)
        return is_prose and bool(known.fullmatch(first))
    is_sentence = header[-1].endswith(".") and reads_as_prose(" ".join(header))
    return " " not in first and (first.islower() or is_sentence) and not header[0].isdecimal()


def _between_cells(delimiter: str) -> re.Pattern[str]:
    """A writer's comma has a space after it, and a table's has none."""
    return re.compile(re.escape(delimiter) + ("" if delimiter == "\t" else "(?! )"))


def _is_quoted(lines: Iterable[str]) -> bool:
    """Tab-separated files often do not quote, and then a quotation mark is just text."""
    try:
        for _ in _unquoted(lines, "\t", [], strict=True):
            pass
    except InvalidInput:
        return False
    return True


def _unquoted(
    lines: Iterable[str], delimiter: str, warnings: list[str], *, strict: bool = False
) -> Iterator[list[str]]:
    """Each row's cells, without the quotation marks that enclose any of them."""
    own: list[str] = []  # the lines of the row that is being read

    def remembered() -> Iterator[str]:
        for line in chain(lines, [_END]):
            own.append(line)
            yield line

    apart = re.escape(delimiter)
    cell = rf' *+(?:"(?:[^"]++|"")*+" *|(?!")[^{apart}\n]*+)'
    well_formed = re.compile(rf"{cell}(?:{apart}{cell})*+\n")
    number, doubted = 0, False
    try:
        reader = csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True)
        for number, cells in enumerate(reader, 1):
            if own == [_END]:
                return
            if own[-1] == _END:
                raise _stray_quote(number, "is never closed")
            if '"' in own[0] and not well_formed.fullmatch("".join(own)):
                if len(own) > 1 or strict:
                    raise _stray_quote(number, "is not closed at the end of its cell")
                as_typed = own[0].split(delimiter)  # as in: 1,"Hello" she said
                cells = as_typed if len(as_typed) == len(cells) else cells
            elif len(own) > 1 and (rows := _as_rows(own, delimiter, len(cells))):
                if len(cells) > 1 and _are_numbered_alike(rows):
                    raise _stray_quote(number, f"joins {len(rows)} rows into one")
                if not doubted:
                    doubted = True
                    warnings.append(
                        f"In row {number}, quotation marks enclose {len(rows)} lines that each "
                        "look like a row, and they are read as one. If they are rows, remove the "
                        "marks."
                    )
            own.clear()
            yield cells
    except csv.Error as error:  # A cell has passed the limit on a line's length.
        raise _stray_quote(number + 1, "is never closed") from error


def _as_rows(lines: list[str], delimiter: str, width: int) -> list[list[str]]:
    """The cells of each line of one row, if each could be a row itself."""
    between, filled = _between_cells(delimiter), list(filter(str.strip, lines))
    if width == 1:  # A CV has headings, and a letter has empty lines. Lone sentences have neither.
        return [[line] for line in lines] if all(map(reads_as_prose, lines)) else []
    if all(len(between.findall(line)) == width - 1 for line in filled):
        return [between.split(line) for line in filled]
    rows = [line.split(delimiter) for line in filled]
    return rows if _count_upwards(rows) else []


def _count_upwards(rows: list[list[str]]) -> bool:
    """Whether the first cells are ids such as `cv-9` and `cv-10`, with more cells beside them."""
    ids = [_ID.fullmatch(cells[0].strip()) if cells[1:] else None for cells in rows]
    starts = {found and (found[1], int(found[2]) - at) for at, found in enumerate(ids)}
    return len(rows) > 1 and len(starts) == 1 and None not in starts


def _are_numbered_alike(rows: list[list[str]]) -> bool:
    """Whether some column holds ids or numbers of one pattern, such as `cv-1` and `cv-2`."""
    patterns = ({re.sub(r"\d+", "0", cell.strip()) for cell in cells} for cells in zip(*rows))  # noqa: B905
    return any(len(found) == 1 and "0" in found.pop() for found in patterns)


def _stray_quote(row: int, fault: str) -> InvalidInput:
    return unreadable(
        f"A quotation mark in row {row} {fault}. Remove it, or put the whole cell in quotation "
        "marks and double those within it."
    )
