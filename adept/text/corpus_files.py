"""Reads a corpus as sentences from text, CSV, TSV or JSON Lines."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from sentencex import segment

from adept.errors import InvalidInput, listed
from adept.text.decoding import TextFile, unreadable
from adept.text.tables import delimiter_of, read_rows, split_header

_SAMPLE = 200
_LONGEST_PARAGRAPH = 20_000
_ENDS_SENTENCE = re.compile(r"[.!?…。][\"'’”)\]\s]*$")
_COLUMN_NAME = re.compile(r"\w[\w#-]*( [\w#-]+){0,2}|")
_TEXT_COLUMN = re.compile(r"text|sentences?|body|content|document", re.IGNORECASE)


def read_corpus(file: TextFile, name: str = "", column: str | None = None) -> Iterator[str]:
    """The file's name tells its format; without one, its content does."""
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    head = list(islice((line for line in file if line.strip()), _SAMPLE))
    if not head:
        return iter(())
    if suffix in ("jsonl", "ndjson", "json") or re.match(r'\s*\{\s*"', head[0]):
        texts = _column(json_records(file), column)
    elif suffix in ("csv", "tsv") or column or (suffix != "txt" and _looks_tabular(head)):
        texts = _column(table_records(file), column)
    else:
        texts = _unwrapped(file) if _hard_wrapped(head) else iter(file)
    return sentences(texts)


def sentences(texts: Iterable[str]) -> Iterator[str]:
    """Split texts into sentences, each on one line."""
    for text in texts:
        line = unicodedata.normalize("NFC", " ".join(text.replace("\0", " ").split()))
        for sentence in segment("en", line):
            if any(map(str.isalnum, sentence)):
                yield sentence.strip()


def _looks_tabular(head: list[str]) -> bool:
    delimiter = delimiter_of(head)
    names = [cell.strip(' "\n') for cell in head[0].split(delimiter)]
    prose = delimiter != "\t" and f"{delimiter} " in head[0]
    even = all(delimiter in line for line in head[1:3])
    return len(names) > 1 and even and not prose and all(map(_COLUMN_NAME.fullmatch, names))


def _hard_wrapped(head: list[str]) -> bool:
    """Wrapped lines stop near one width, in mid-sentence; unpunctuated lists are ragged."""
    width = max(len(line) for line in head)
    broken = [line for line in head[:-1] if not _ENDS_SENTENCE.search(line)]
    full = sum(len(line) >= width - 16 for line in broken)
    stops = any(re.search(r"[.!?]\s", line) for line in head)
    return 30 <= width <= 135 and stops and full >= max(len(head) / 3, 0.7 * len(broken))


def _unwrapped(lines: Iterable[str]) -> Iterator[str]:
    paragraph = ""
    for line in lines:
        paragraph += line
        if not line.strip() or _ENDS_SENTENCE.search(line) or len(paragraph) > _LONGEST_PARAGRAPH:
            yield paragraph
            paragraph = ""
    yield paragraph


def json_records(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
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
                    'on each line, such as {"text": "..."}.'
                )
            yield record if isinstance(record, dict) else {"text": record}


def table_records(file: TextFile) -> Iterator[dict[str, Any]]:
    header, rows = split_header(read_rows(file))
    if any(_ENDS_SENTENCE.search(name) and name.count(" ") > 1 for name in header):
        raise unreadable(
            "The first row holds a sentence, not column names. Add a header row, or upload the "
            "file with the ending .txt if each line is a text."
        )
    names = [
        name if name and name not in header[:i] else f"column {i + 1}"
        for i, name in enumerate(header)
    ]
    for number, cells in rows:
        if any(cells[len(names) :]):
            raise unreadable(
                f"Line {number} has {len(cells)} cells under {len(names)} column name(s). Put "
                "quotation marks around a text that contains the delimiter."
            )
        yield dict(zip(names, cells, strict=False))


def _column(records: Iterator[dict[str, Any]], column: str | None) -> Iterator[str]:
    sample = list(islice(records, _SAMPLE))
    if not sample:
        return
    name = _choose_column(sample, column)
    for number, record in enumerate(chain(sample, records), 1):
        cell = record.get(name)
        for text in cell if isinstance(cell, list) else [cell]:
            if isinstance(text, list | dict):
                raise unreadable(f"In record {number}, {listed([name])} is not a text. Flatten it.")
            if text is not None:
                yield str(text)


def _choose_column(sample: list[dict[str, Any]], column: str | None) -> str:
    names = list(dict.fromkeys(name for record in sample for name in record))
    if column is not None:
        found = [name for name in names if name.casefold() == column.strip().casefold()]
        if not found:
            raise InvalidInput(
                "unknown_column",
                f"There is no column {listed([column])}. The file has: {listed(names)}.",
                "column",
            )
        return column if column in found else found[0]

    def holds_text(name: str) -> bool:
        cells = [cell for record in sample if isinstance(cell := record.get(name), str) and cell]
        words = sum(len(re.findall(r"[^\W\d]{2,}(?!\S*\d)", cell)) for cell in cells)
        return bool(cells) and (words >= 3 * len(cells) or bool(_TEXT_COLUMN.fullmatch(name)))

    candidates = [name for name in names if holds_text(name)] or names
    if len(candidates) != 1:
        raise InvalidInput(
            "ambiguous_column",
            f"Several columns could hold the text: {listed(candidates)}. Name one with ?column=.",
            "column",
        )
    return candidates[0]
