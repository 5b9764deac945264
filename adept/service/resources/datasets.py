"""Users' stored evaluation data: a row, and one JSON file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import ijson
from sqlalchemy import Text, cast
from sqlalchemy.orm import Session

from adept.errors import InvalidInput, listed
from adept.evaluation.benchmark import Options
from adept.readers.labelled import LabelledData
from adept.readers.search_data import SearchData, read_dataset
from adept.service.context import Service
from adept.service.jobs.lifecycle import refuse_if_needed
from adept.service.resources import names, shards
from adept.service.storage import files
from adept.service.storage.database import check_version, find, get
from adept.service.storage.tables import DatasetRow, JobRow, ShardRow, new_id

VERSION = 2
_WITHOUT_APPLICANTS = 1  # Such data is still stored in the first format.


def upload(
    service: Service,
    parts: Sequence[tuple[str, IO[bytes]]],
    name: str | None = None,
    encoding: str | None = None,
) -> DatasetRow:
    """Store named files as `read_dataset` reads them.

    The warnings name files and quote cells. They stay in the row, and must never be logged.
    """
    data, warnings = read_dataset(parts, service.settings.max_dataset_bytes, encoding)
    id, content = new_id("dat"), data.model_dump_json().encode()
    name = name or names.of_files([file_name for file_name, _ in parts])
    with files.staged(service, _key(id), [content]) as file, service.database.write() as session:
        row = DatasetRow(id=id, name=name, sha256=file.sha256, warnings=warnings, **_summary(data))
        file.keep(session, row)
    return row


def _summary(data: SearchData | LabelledData) -> dict[str, Any]:
    counts = dict.fromkeys(("queries", "documents", "judgements", "examples", "applicants"), 0)
    summary = counts | {"version": _WITHOUT_APPLICANTS, "columns": []}
    if isinstance(data, LabelledData):
        return summary | {"examples": len(data.train) + len(data.test)}
    return summary | {
        "version": VERSION if data.applicants else _WITHOUT_APPLICANTS,
        "queries": len(data.queries),
        "documents": len(data.documents),
        "judgements": sum(map(len, data.judgements.values())),
        "applicants": len(data.applicants),
        "columns": data.columns(),
    }


def locked(session: Session, id: str, param: str = "dataset") -> DatasetRow:
    """The data set that a request names. It cannot be deleted until the transaction ends."""
    row = find(session, DatasetRow, id, lock=True)
    if row is None:
        message = f"There is no dataset {listed([id])}. Give an id from POST /datasets."
        raise InvalidInput("unknown_dataset", message, param)
    return row


def check(session: Session, options: Options) -> None:
    """If a benchmark's options name a data set, refuse one that will not do, and lock it."""
    if (id := getattr(options, "dataset", None)) is not None:
        row = locked(session, id)
        options.check_dataset(
            judged=bool(row.judgements), labelled=bool(row.examples), queries=bool(row.queries)
        )
        options.check_columns(row.columns)


def load(service: Service, id: str) -> SearchData | LabelledData:
    with _opened(service, id) as (row, file):
        return (LabelledData if row.examples else SearchData).model_validate_json(file.read())


def documents(service: Service, id: str) -> Iterator[tuple[str, str]]:
    """Each document's id and text, in the order of the upload, without holding them all."""
    with _opened(service, id) as (_, file):
        yield from ijson.kvitems(file, "documents")


@contextmanager
def _opened(service: Service, id: str) -> Iterator[tuple[DatasetRow, IO[bytes]]]:
    with service.database.read() as session:
        row = get(session, DatasetRow, id)
    if row.version != _WITHOUT_APPLICANTS:
        check_version("dataset", row.version, VERSION)
    with service.store.open(_key(id), row.sha256) as file:
        yield row, file


def delete(service: Service, id: str) -> None:
    with service.database.write() as session:
        row = get(session, DatasetRow, id, lock=True)
        refuse_if_needed(session, row, cast(JobRow.plan, Text).contains(id))
        session.delete(row)
        shards.release(session, ShardRow.dataset_id == id)  # A vector gives much of its text away.
        service.store.delete(_key(id))
    files.sweep(service)
    service.database.flush_deleted()  # Its warnings name files, and so perhaps people.


def _key(id: str) -> str:
    return f"datasets/{id}.json"
