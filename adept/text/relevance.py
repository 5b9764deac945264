"""A user's search data: queries, documents and, optionally, relevance judgements."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel

from adept.errors import InvalidInput, TooLarge, listed
from adept.text.corpus_files import json_records, table_records
from adept.text.decoding import TextFile, unreadable
from adept.text.tables import read_rows

_PARTS = {
    "judgements": re.compile(r"qrel|judg|(^|/)(test|dev|train)\.tsv"),
    "queries": re.compile(r"quer(y|ies)"),
    "documents": re.compile(r"corpus|doc"),
}


class SearchData(BaseModel):
    queries: dict[str, str]  # by id, as are the documents
    documents: dict[str, str]
    judgements: dict[str, dict[str, int]] = {}  # query -> document -> grade


def read_search_data(
    files: Sequence[tuple[str, IO[bytes]]], max_bytes: int
) -> tuple[SearchData, list[str]]:
    """Read files in BEIR's layout, or one zip of them. A file's name says which part it is."""
    found: dict[str, list[tuple[str, IO[bytes]]]] = {part: [] for part in _PARTS}
    for name, file in _unzipped(files, max_bytes):
        tail = "/".join(PurePosixPath(name.lower()).parts[-2:])
        for candidate in (tail.rpartition("/")[2], tail):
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
            warnings += texts[part][1].warnings
    data = SearchData(queries=_texts(*texts["queries"]), documents=_texts(*texts["documents"]))
    if "judgements" in texts:
        warnings += _add_judgements(data, *texts["judgements"])
    return data, warnings


def _unzipped(
    files: Sequence[tuple[str, IO[bytes]]], max_bytes: int
) -> Iterator[tuple[str, IO[bytes]]]:
    for name, file in files:
        if file.read(4) != b"PK\x03\x04":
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
                id = str(record.get("_id", record.get("id", number))).strip()
                if not isinstance(record.get("text"), str):
                    raise unreadable(f"Record {number} has no `text`, only {listed(given)}.")
                if id in texts:
                    raise unreadable(f"The id {listed([id])} is used twice. Make each unique.")
                texts[id] = f"{record.get('title') or ''} {record['text']}".strip()
        if not any(texts.values()):
            raise unreadable("It has no text.")
    except InvalidInput as error:
        raise unreadable(f"In {listed([name])}: {error.message}") from error
    return texts


def _add_judgements(data: SearchData, name: str, file: TextFile) -> list[str]:
    unknown, started = [], False
    for number, row in read_rows(file):
        cells = row[0].split() if len(row) == 1 else [cell for cell in row if cell]
        if len(cells) == 4:  # TREC's form has an unused second column.
            del cells[1]
        if len(cells) != 3 or not re.fullmatch(r"[+-]?\d{1,6}([.,]0*)?", cells[2]):
            if started or (len(cells) > 1 and cells[0] in data.queries):
                raise unreadable(
                    f"Line {number} of {listed([name])} is not a query's id, a document's id and "
                    "a whole-number grade."
                )
            continue  # a title or the header
        started = True
        query, document, grade = cells[0], cells[1], int(re.split("[.,]", cells[2])[0])
        if query in data.queries and document in data.documents:
            data.judgements.setdefault(query, {})[document] = grade
        else:
            unknown.append(document if query in data.queries else query)
    if not any(grade > 0 for grades in data.judgements.values() for grade in grades.values()):
        raise unreadable(
            f"{listed([name])} marks no document as relevant. Each line needs the ids of a query "
            "and a document from the other files, then a grade above 0."
        )
    left_out = f"Judgements with these unknown ids are left out: {listed(dict.fromkeys(unknown))}."
    return [left_out] if unknown else []
