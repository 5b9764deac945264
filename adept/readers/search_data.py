"""A user's search data: queries, documents and, optionally, relevance judgements."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel

from adept.errors import InvalidInput, TooLarge, listed
from adept.readers.decoding import TextFile, is_zip, unreadable
from adept.readers.records import json_records, table_records
from adept.readers.tables import read_rows

_PARTS = {
    "judgements": re.compile(r"qrel|judge?ment|(^|/)(test|dev|train)\.tsv"),
    "queries": re.compile(r"quer(y|ies)"),
    "documents": re.compile(r"corpus|doc"),
}
_ID = re.compile(r"(q|query|d|p|doc|document|corpus|passage)[ _-]?(id|no)|.+[ _-]id")
_COLUMNS = (
    re.compile(r"(q|query|topic)([ _-]?id)?", re.IGNORECASE),
    re.compile(r"(d|p|doc|document|corpus|passage)([ _-]?(id|no))?", re.IGNORECASE),
    re.compile(r"score|grade|rel|relevance|label", re.IGNORECASE),
)
_NUMBERED = "Records with no `_id` have their number, from 1, as their id."


class SearchData(BaseModel):
    queries: dict[str, str]  # by id, as are the documents
    documents: dict[str, str]
    judgements: dict[str, dict[str, int]] = {}  # query -> document -> grade


def read_search_data(
    files: Sequence[tuple[str, IO[bytes]]], max_bytes: int
) -> tuple[SearchData, list[str]]:
    """Read files in BEIR's layout, or one zip of them. A file's name says which part it is.

    A name such as `queries:a.jsonl` says it outright.
    """
    found: dict[str, list[tuple[str, IO[bytes]]]] = {part: [] for part in _PARTS}
    for name, file in _unzipped(files, max_bytes):
        tail = "/".join(PurePosixPath(name.lower()).parts[-2:])
        for candidate in (name.rpartition(":")[0], tail.rpartition("/")[2], tail):
            if part := next((p for p, rule in _PARTS.items() if rule.search(candidate)), None):
                found[part].append((name, file))
                break
        else:
            raise unreadable(
                f"Cannot tell what {listed([name])} holds. Name the files corpus.jsonl, "
                "queries.jsonl and qrels.tsv."
            )
    warnings = []
    tests = [each for each in found["judgements"] if each[0].endswith("test.tsv")]
    if tests and len(found["judgements"]) > 1:
        found["judgements"] = tests
        warnings.append("Of several files of judgements, only test.tsv is used.")
    texts = {}
    for part, candidates in found.items():
        if len(candidates) > 1 or not (candidates or part == "judgements"):
            raise unreadable(
                f"There are {len(candidates)} files of {part}. Send one corpus.jsonl, one "
                "queries.jsonl and, for retrieval, one qrels.tsv."
            )
        for name, file in candidates:
            texts[part] = (name, TextFile(file, max_bytes))
    data = SearchData(queries=_texts(*texts["queries"]), documents=_texts(*texts["documents"]))
    if "judgements" in texts:
        warnings += _add_judgements(data, *texts["judgements"])
    return data, warnings + [warning for _, text in texts.values() for warning in text.warnings]


def _unzipped(
    files: Sequence[tuple[str, IO[bytes]]], max_bytes: int
) -> Iterator[tuple[str, IO[bytes]]]:
    for name, file in files:
        if not is_zip(file):
            yield name, file
            continue
        try:
            archive = ZipFile(file)
            if sum(entry.file_size for entry in archive.infolist()) > max_bytes:
                message = f"The archive expands past {max_bytes:,} bytes. Send a sample."
                raise TooLarge("file_too_large", message, "file")
            if archive.testzip():
                raise BadZipFile
        except TooLarge:
            raise
        except Exception as error:  # Each kind of compression raises its own errors.
            raise unreadable(f"{listed([name])} is a damaged or encrypted zip file.") from error
        for entry in archive.namelist():
            base = PurePosixPath(entry).name.lower()
            if not entry.endswith("/") and not base.startswith((".", "readme", "licen")):
                yield entry, archive.open(entry)


def _texts(name: str, file: TextFile) -> dict[str, str]:
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    texts: dict[str, str] = {}
    try:
        if suffix == "txt":
            texts = {str(n): line.strip() for n, line in enumerate(file, 1) if line.strip()}
        else:
            records = table_records(file) if suffix in ("csv", "tsv") else json_records(file)
            for number, given in enumerate(records, 1):
                record = {key.casefold(): value for key, value in given.items()}
                id = _id(record, number, file.warnings)
                if "text" not in record:
                    raise unreadable(f"Record {number} has no `text`, only {listed(given)}.")
                if not isinstance(record["text"], str):
                    raise unreadable(f"The `text` of record {number} is not a string.")
                if id in texts:
                    raise unreadable(f"The id {listed([id])} is used twice. Make each unique.")
                texts[id] = f"{record.get('title') or ''} {record['text']}".strip()
        if not any(texts.values()):
            raise unreadable("It has no text.")
    except InvalidInput as error:
        raise unreadable(f"In {listed([name])}: {error.message}") from error
    return texts


def _id(record: dict[str, Any], number: int, warnings: list[str]) -> str:
    usual = sorted(record.keys() & {"_id", "id"})[:1]
    keys = usual or [key for key in record if _ID.fullmatch(key)]
    if len(keys) > 1:
        raise unreadable(f"Any of {listed(keys)} could be the id. Name the right one `_id`.")
    if not keys and _NUMBERED not in warnings:
        warnings.append(_NUMBERED)
    return str(record[keys[0]] if keys else number).strip()


def _judgements(name: str, file: TextFile) -> Iterator[tuple[str, str, int]]:
    """Columns are found by their names. Without a header they are in BEIR's or TREC's order."""
    columns, started = None, False
    for number, row in read_rows(file):
        cells = row[0].split() if len(row) == 1 else row
        named = [[i for i, cell in enumerate(cells) if rule.fullmatch(cell)] for rule in _COLUMNS]
        if all(len(places) == 1 for places in named):
            columns = [places[0] for places in named]
            continue
        cells = cells if columns else [cell for cell in cells if cell]
        places = columns or {3: [0, 1, 2], 4: [0, 2, 3]}.get(len(cells), [])
        picked = [cells[i] for i in places if i < len(cells)]
        if len(picked) == 3 and (grade := re.fullmatch(r"([+-]?\d{1,6})([.,]0*)?", picked[2])):
            started = True
            yield picked[0], picked[1], int(grade[1])
        elif started or columns or (picked and re.search(r"\d", picked[-1])):
            raise unreadable(
                f"Line {number} of {listed([name])} is not a query's id, a document's id and "
                "a whole-number grade."
            )


def _add_judgements(data: SearchData, name: str, file: TextFile) -> list[str]:
    unknown = []
    for query, document, grade in _judgements(name, file):
        if query not in data.queries or document not in data.documents:
            unknown.append(document if query in data.queries else query)
        elif data.judgements.setdefault(query, {}).setdefault(document, grade) != grade:
            raise unreadable(
                f"{listed([name])} gives the pair {listed([query, document])} two grades. Keep one."
            )
    if not any(grade > 0 for grades in data.judgements.values() for grade in grades.values()):
        raise unreadable(
            f"{listed([name])} marks no document as relevant. Each line needs the ids of a query "
            "and a document from the other files, then a grade above 0."
        )
    left_out = f"Judgements with these unknown ids are left out: {listed(dict.fromkeys(unknown))}."
    return [left_out] if unknown else []
