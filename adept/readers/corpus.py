"""Reads a corpus as sentences from text, CSV, TSV or JSON Lines."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from sentencex import segment

from adept.errors import InvalidInput, listed
from adept.readers.decoding import TextFile, unreadable
from adept.readers.records import ENDS_SENTENCE, TEXT_COLUMN, json_records, table_records
from adept.readers.tables import read_rows, split_header

_SAMPLE = 200
_LONGEST_PARAGRAPH = 20_000
_COLUMN_NAME = re.compile(r"([^\s.!?]+( [^\s.!?]+){0,3})?")
_JSON = re.compile(r'\s*(\{\s*"|\[\s*[{"])')


def read_corpus(file: TextFile, name: str = "", column: str | None = None) -> Iterator[str]:
    """The file's name tells its format; without one, its content does."""
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    head = list(islice((line for line in file if line.strip()), _SAMPLE))
    if not head:
        return iter(())
    if suffix in ("jsonl", "ndjson", "json") or _JSON.match("".join(head[:2])):
        texts = _column(json_records(file), column, file.warnings)
    elif suffix in ("csv", "tsv") or column or (suffix != "txt" and _looks_tabular(file)):
        texts = _column(table_records(file), column, file.warnings)
    else:
        texts = _unwrapped(file) if _hard_wrapped(head) else iter(file)
    return sentences(texts)


def sentences(texts: Iterable[str]) -> Iterator[str]:
    """Split texts into sentences, each on one line."""
    for text in texts:
        line = unicodedata.normalize("NFC", " ".join(text.replace("\0", " ").split()))
        for sentence in segment("en", line):
            if any(map(str.isalpha, sentence)):
                yield sentence.strip()


def _looks_tabular(file: TextFile) -> bool:
    """Short names over rows of the same width, and not prose that happens to have commas."""
    try:
        header, below = split_header(read_rows(file), TEXT_COLUMN, [])
        rows = [cells for _, cells in islice(below, _SAMPLE)]
    except InvalidInput:
        return False
    named = len(header) > 1 and all(map(_COLUMN_NAME.fullmatch, header))
    if named and any(map(TEXT_COLUMN.fullmatch, header)):
        return True
    prose = any(line.strip() == ", ".join(header) for line in islice(file, _SAMPLE))
    return named and not prose and sum(len(row) == len(header) for row in rows) >= 0.8 * len(rows)


def _hard_wrapped(head: list[str]) -> bool:
    """Wrapped lines stop near one width, in mid-sentence; unpunctuated lists are ragged."""
    width = max(len(line) for line in head)
    broken = [line for line in head[:-1] if not ENDS_SENTENCE.search(line)]
    full = sum(len(line) >= width - 16 for line in broken)
    stops = any(re.search(r"[.!?]\s", line) for line in head)
    return 30 <= width <= 135 and stops and full >= max(len(head) / 3, 0.7 * len(broken))


def _unwrapped(lines: Iterable[str]) -> Iterator[str]:
    paragraph = ""
    for line in lines:
        paragraph += line
        if not line.strip() or ENDS_SENTENCE.search(line) or len(paragraph) > _LONGEST_PARAGRAPH:
            yield paragraph
            paragraph = ""
    yield paragraph


def _column(
    records: Iterator[dict[str, Any]], column: str | None, warnings: list[str]
) -> Iterator[str]:
    sample = list(islice(records, _SAMPLE))
    if not sample:
        return
    name, empty = _choose_column(sample, column), 0
    for number, record in enumerate(chain(sample, records), 1):
        cell = record.get(name)
        empty += not cell
        for text in cell if isinstance(cell, list) else [cell]:
            if isinstance(text, list | dict):
                raise unreadable(f"In record {number}, {listed([name])} is not a text. Flatten it.")
            if text is not None:
                yield str(text)
    if empty:
        warnings.append(f"{empty} record(s) have nothing in {listed([name])}, and are left out.")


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
        cells = [str(cell) for record in sample if (cell := record.get(name))]
        words = sum(len(re.findall(r"[^\W\d]{2,}(?![\w-]{0,40}\d)", cell)) for cell in cells)
        return bool(cells) and (words >= 3 * len(cells) or bool(TEXT_COLUMN.fullmatch(name)))

    nested = [
        name for name in names if any(isinstance(r.get(name), dict) and r[name] for r in sample)
    ]
    candidates = [name for name in names if holds_text(name) and name not in nested] or names
    if not any(map(TEXT_COLUMN.fullmatch, candidates)):
        candidates = list(dict.fromkeys(candidates + nested))
    if len(candidates) != 1:
        raise InvalidInput(
            "ambiguous_column",
            f"Several columns could hold the text: {listed(candidates)}. Name one with ?column=.",
            "column",
        )
    return candidates[0]
