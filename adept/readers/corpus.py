"""Reads a corpus as documents and their sentences: from text, tables, or a file for each."""

import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import IO, NamedTuple

from adept.errors import InvalidInput, TooLarge, listed
from adept.readers.archives import Entry, check_limits, naming, split_ending, unpack
from adept.readers.decoding import TextFile, is_zip
from adept.readers.delimited import read_rows
from adept.readers.documents import DocumentReader, is_document
from adept.readers.documents.extractor import MOST_CHARACTERS
from adept.readers.records import JSON_ENDINGS, json_records
from adept.readers.tables import ENDS_SENTENCE, SAMPLE, split_header
from adept.readers.text_column import TEXT_COLUMN, expected_name, texts_of_records, texts_of_table
from adept.readers.workbooks import sheet_rows
from adept.text.segmentation import sentences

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
    encoding: str | None = None,
    setting: str = "",
) -> Generator[Document, None, None]:
    """Stream the documents of named files and zips. `warnings` is complete once they are all read.

    `setting` names what raises `max_bytes`, if anything does.
    """
    entries = [entry for name, file in files for entry in unpack(name, file, max_bytes, encoding)]
    check_limits(entries, max_bytes)
    if len(entries) == 1 and not entries[0].packed and not is_document(entries[0]):
        with naming(entries[0].name):
            yield from _rows_or_lines(entries[0], max_bytes, column, warnings, setting)
    elif entries:
        yield from _of_many_files(entries, max_bytes, column, warnings)


def sentences_of(documents: Iterable[Document]) -> Iterator[str]:
    return sentences(passage for document in documents for passage in document.passages)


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
            rows = sheet_rows(file, max_bytes, expected_name(column), warnings)
            yield from map(Document.of, texts_of_table(rows, column, warnings))
        else:
            text = TextFile(file, max_bytes, entry.encoding, setting)
            yield from _of_text_file(text, entry.name, column)
            warnings += text.warnings


def _of_text_file(file: TextFile, name: str, column: str | None) -> Iterator[Document]:
    """The file's name tells its format; without one, its content does."""
    ending = split_ending(name)[1] or name.lower()
    head = [line[:1000] for line in islice(filter(str.strip, file), SAMPLE)]
    if not head:
        return iter(())
    if ending in JSON_ENDINGS or _JSON.match("".join(head[:2])):
        texts = texts_of_records(json_records(file), column, file.warnings)
    elif ending in ("csv", "tsv") or column or (ending != "txt" and _looks_tabular(file)):
        rows = read_rows(file, expected_name(column), file.warnings)
        texts = texts_of_table(rows, column, file.warnings)
    elif hard_wrapped(head):
        return _paragraphs(file)
    else:
        texts = filter(str.strip, file)
    return map(Document.of, texts)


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
    if hard_wrapped([line for line in lines if line.strip()][:SAMPLE]):
        return list(_unwrapped(lines))
    return re.split(r"\n(?![a-z])", text)


def _looks_tabular(file: TextFile) -> bool:
    """Short names over rows of the same width, and not prose that happens to have commas."""
    try:
        (_, header), below = split_header(read_rows(file, TEXT_COLUMN, []), TEXT_COLUMN, [])
        rows = [cells for _, cells in islice(below, SAMPLE)]
    except InvalidInput:
        return False
    named = len(header) > 1 and all(map(_COLUMN_NAME.fullmatch, header))
    if named and any(map(TEXT_COLUMN.fullmatch, header)):
        return True
    prose = any(line.strip() == ", ".join(header) for line in islice(file, SAMPLE))
    return named and not prose and sum(len(row) == len(header) for row in rows) >= 0.8 * len(rows)


def hard_wrapped(head: list[str]) -> bool:
    """Wrapped lines stop near one width, in mid-sentence; unpunctuated lists are ragged."""
    width = max(len(line) for line in head)
    broken = [line for line in head[:-1] if not ENDS_SENTENCE.search(line)]
    full = sum(len(line) >= width - 16 for line in broken)
    stops = any(re.search(r"[.!?]\s", line) for line in head)
    return 30 <= width <= 135 and stops and full >= max(len(head) / 3, 0.7 * len(broken))


def _unwrapped(lines: Iterable[str]) -> Iterator[str]:
    paragraph, follows_text = "", False
    for line in lines:
        if not (follows_text or line.strip()):  # One empty line says as much as many.
            continue
        paragraph, follows_text = paragraph + line, bool(line.strip())
        if not line.strip() or ENDS_SENTENCE.search(line) or len(paragraph) > _LONGEST_PARAGRAPH:
            yield paragraph
            paragraph = ""
    yield paragraph
