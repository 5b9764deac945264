"""Users' stored evaluation data: a row, and one JSON file."""

from collections.abc import Sequence
from typing import IO

from sqlalchemy import Text, cast
from sqlalchemy.orm import Session

from adept.benchmarks.base import Options
from adept.benchmarks.datasets import Sources
from adept.errors import InvalidInput, listed
from adept.service import files
from adept.service.context import Service
from adept.service.database import check_version, find, get
from adept.service.lifecycle import refuse_if_needed
from adept.service.tables import DatasetRow, JobRow, new_id
from adept.text.relevance import SearchData, read_search_data

VERSION = 1


def upload(service: Service, parts: Sequence[tuple[str, IO[bytes]]]) -> DatasetRow:
    data, warnings = read_search_data(parts, service.settings.max_dataset_bytes)
    id, content = new_id("dat"), data.model_dump_json().encode()
    with files.staged(service, _key(id), [content]) as file, service.database.write() as session:
        row = DatasetRow(
            id=id,
            version=VERSION,
            queries=len(data.queries),
            documents=len(data.documents),
            judgements=sum(map(len, data.judgements.values())),
            sha256=file.sha256,
            warnings=warnings,
        )
        file.keep(session, row)
    return row


def check(session: Session, options: Options) -> None:
    """If a benchmark's options name a data set, refuse one that will not do, and lock it."""
    if (id := getattr(options, "dataset", None)) is not None:
        row = find(session, DatasetRow, id, lock=True)
        if row is None:
            message = f"There is no dataset {listed([id])}. Give an id from POST /datasets."
            raise InvalidInput("unknown_dataset", message, "dataset")
        options.check_dataset(judged=bool(row.judgements))


def sources(service: Service) -> Sources:
    """Where this machine's jobs find public data sets and stored ones."""

    def load(id: str) -> SearchData:
        with service.database.read() as session:
            row = get(session, DatasetRow, id)
        check_version("dataset", row.version, VERSION)
        with service.store.open(_key(id), row.sha256) as file:
            return SearchData.model_validate_json(file.read())

    return Sources(service.settings.data_dir / "datasets", service.settings.datasets_dir, load)


def delete(service: Service, id: str) -> None:
    with service.database.write() as session:
        row = get(session, DatasetRow, id, lock=True)
        refuse_if_needed(session, row, cast(JobRow.plan, Text).contains(id))
        session.delete(row)
        service.store.delete(_key(id))


def _key(id: str) -> str:
    return f"datasets/{id}.json"
