"""Reads a corpus as documents and their sentences: from text, tables, or a file for each."""

import re
import unicodedata
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from sentencex import segment

from adept.errors import InvalidInput, TooLarge, listed
from adept.readers.archives import Entry, check_limits, split_ending, unpack
from adept.readers.decoding import TextFile, is_zip, unreadable
from adept.readers.documents import DocumentReader, is_document
from adept.readers.documents.extractor import MOST_CHARACTERS
from adept.readers.records import (
    ENDS_SENTENCE,
    JSON_ENDINGS,
    TEXT_COLUMN,
    json_records,
    table_records,
)
from adept.readers.tables import read_rows, split_header
from adept.readers.workbooks import sheet_rows

_SAMPLE = 200
_LONGEST_PARAGRAPH = 20_000
_COLUMN_NAME = re.compile(r"([^\s.!?]+( [^\s.!?]+){0,3})?")
_JSON = re.compile(r'\s*(\{\s*"|\[\s*[{"])')


class Document(NamedTuple):
    text: str  # with its line breaks
    passages: Sequence[str]  # the text, cut where a sentence cannot run on

    @classmethod
    def of(cls, text: str) -> "Document":
        return cls(text.strip(), [text])


def read_documents(
    files: Sequence[tuple[str, IO[bytes]]],
    max_bytes: int,
    column: str | None,
    warnings: list[str],
    setting: str = "",
) -> Generator[Document, None, None]:
    """Stream the documents of named files and zips. `warnings` is complete once they are all read.

    `setting` names what raises `max_bytes`, if anything does.
    """
    entries = [entry for name, file in files for entry in unpack(name, file, max_bytes)]
    check_limits(entries, max_bytes)
    if len(entries) == 1 and not entries[0].packed and not is_document(entries[0]):
        yield from _rows_or_lines(entries[0], max_bytes, column, warnings, setting)
    elif entries:
        yield from _of_many_files(entries, max_bytes, column, warnings)


def read_corpus(file: TextFile, name: str = "", column: str | None = None) -> Iterator[str]:
    """The sentences of one text file."""
    return sentences_of(_of_text_file(file, name, column))


def sentences_of(documents: Iterable[Document]) -> Iterator[str]:
    return sentences(passage for document in documents for passage in document.passages)


def sentences(texts: Iterable[str]) -> Iterator[str]:
    """Split texts into sentences, each on one line."""
    for text in texts:
        line = unicodedata.normalize("NFC", " ".join(text.replace("\0", " ").split()))
        for sentence in segment("en", line):
            if any(map(str.isalpha, sentence)):
                yield sentence.strip()


def _of_many_files(
    entries: list[Entry], max_bytes: int, column: str | None, warnings: list[str]
) -> Iterator[Document]:
    any_read, table_bytes = False, 0
    with closing(DocumentReader(max_bytes)) as reader:
        for entry in sorted(entries, key=lambda entry: entry.name):
            too_long_for_one = entry.ending == "txt" and entry.size > MOST_CHARACTERS
            if entry.is_table or too_long_for_one:
                notes: list[str] = []
                try:  # Read it through first: a table that fails half-way is left out whole.
                    rows = _rows_or_lines(entry, max_bytes, column, notes)
                    table_bytes += sum(len(row.text.encode()) for row in rows)
                except InvalidInput as error:
                    reader.leave_out(entry, error)
                    continue
                if table_bytes > max_bytes:
                    message = f"The tables' text passes {max_bytes:,} bytes. Upload a sample."
                    raise TooLarge("file_too_large", message, "file")
                any_read = True
                warnings += [f"In {listed([entry.name])}: {note}" for note in notes]
                yield from _rows_or_lines(entry, max_bytes, column, [])
            elif text := reader.read(entry):
                any_read = True
                yield Document(text, _passages(text))
        if not any_read:
            raise reader.nothing_readable()
        warnings += reader.warnings()


def _rows_or_lines(
    entry: Entry, max_bytes: int, column: str | None, warnings: list[str], setting: str = ""
) -> Iterator[Document]:
    with entry.open() as file:
        if is_zip(file):
            wanted = re.compile(re.escape(column.strip()), re.IGNORECASE) if column else TEXT_COLUMN
            records = table_records(sheet_rows(file, max_bytes, wanted, warnings), warnings)
            yield from map(Document.of, _column(records, column, warnings))
        else:
            text = TextFile(file, max_bytes, setting)
            yield from _of_text_file(text, entry.name, column)
            warnings += text.warnings


def _of_text_file(file: TextFile, name: str, column: str | None) -> Iterator[Document]:
    """The file's name tells its format; without one, its content does."""
    ending = split_ending(name)[1] or name.lower()
    head = list(islice((line for line in file if line.strip()), _SAMPLE))
    if not head:
        return iter(())
    if ending in JSON_ENDINGS or _JSON.match("".join(head[:2])):
        records = json_records(file)
    elif ending in ("csv", "tsv") or column or (ending != "txt" and _looks_tabular(file)):
        records = table_records(read_rows(file), file.warnings)
    else:
        return _paragraphs(file) if hard_wrapped(head) else map(Document.of, file)
    return map(Document.of, _column(records, column, file.warnings))


def _paragraphs(lines: Iterable[str]) -> Iterator[Document]:
    """Hard-wrapped text, as a document for each run of lines between empty ones."""
    text, passages = "", []
    for passage in _unwrapped(lines):
        text += passage
        passages.append(passage)
        ends_with_empty_line = not passage.removesuffix("\n").rpartition("\n")[2].strip()
        if ends_with_empty_line or len(text) > _LONGEST_PARAGRAPH:
            yield Document(text.strip(), passages)
            text, passages = "", []
    yield Document(text.strip(), passages)


def _passages(text: str) -> list[str]:
    """A document's lines, since headings and list items have no full stop. Wrapped ones join."""
    lines = text.splitlines(keepends=True)
    if hard_wrapped([line for line in lines if line.strip()][:_SAMPLE]):
        return list(_unwrapped(lines))
    return re.split(r"\n(?![a-z])", text)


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


def hard_wrapped(head: list[str]) -> bool:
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
