"""Users' stored evaluation data: a row, and one JSON file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO

from sqlalchemy import Text, cast
from sqlalchemy.orm import Session

from adept.errors import InvalidInput, listed
from adept.evaluation.benchmark import Options
from adept.evaluation.datasets import Sources
from adept.readers.decoding import is_zip
from adept.readers.labelled import LabelledData, read_labelled
from adept.readers.search_data import SearchData, read_search_data
from adept.service.context import Service
from adept.service.jobs.lifecycle import refuse_if_needed
from adept.service.resources.corpora import StoredSentences
from adept.service.storage import files
from adept.service.storage.database import check_version, find, get
from adept.service.storage.tables import CorpusRow, DatasetRow, JobRow, new_id

VERSION = 1


def upload(service: Service, parts: Sequence[tuple[str, IO[bytes]]]) -> DatasetRow:
    """Search data has several files, or a zip of them. One table is labelled data."""
    data: SearchData | LabelledData
    counts = {"queries": 0, "documents": 0, "judgements": 0, "examples": 0}
    if (
        len(parts) == 1
        and not re.match("(corpus|queries|qrels):", parts[0][0])
        and not is_zip(parts[0][1])
    ):
        data, warnings = read_labelled(parts[0][1], service.settings.max_dataset_bytes)
        counts["examples"] = len(data.train) + len(data.test)
    else:
        data, warnings = read_search_data(parts, service.settings.max_dataset_bytes)
        counts |= {"queries": len(data.queries), "documents": len(data.documents)}
        counts["judgements"] = sum(map(len, data.judgements.values()))
    id, content = new_id("dat"), data.model_dump_json().encode()
    with files.staged(service, _key(id), [content]) as file, service.database.write() as session:
        row = DatasetRow(id=id, version=VERSION, sha256=file.sha256, warnings=warnings, **counts)
        file.keep(session, row)
    return row


def check(session: Session, options: Options) -> None:
    """If a benchmark's options name a data set, refuse one that will not do, and lock it."""
    if (id := getattr(options, "dataset", None)) is not None:
        row = find(session, DatasetRow, id, lock=True)
        if row is None:
            message = f"There is no dataset {listed([id])}. Give an id from POST /datasets."
            raise InvalidInput("unknown_dataset", message, "dataset")
        options.check_dataset(judged=bool(row.judgements), labelled=bool(row.examples))


def sources(service: Service) -> Sources:
    """Where this machine's jobs find public data sets and stored ones."""
    settings = service.settings
    return Sources(settings.data_dir / "datasets", settings.datasets_dir, _Stored(service))


@dataclass(frozen=True)
class _Stored:
    service: Service

    def dataset(self, name: str) -> SearchData | LabelledData:
        with self.service.database.read() as session:
            row = get(session, DatasetRow, name)
        check_version("dataset", row.version, VERSION)
        with self.service.store.open(_key(name), row.sha256) as file:
            return (LabelledData if row.examples else SearchData).model_validate_json(file.read())

    def corpus(self, name: str) -> tuple[Iterable[str], str]:
        with self.service.database.read() as session:
            row = get(session, CorpusRow, name)
        return StoredSentences(self.service.store, row), row.sha256


def delete(service: Service, id: str) -> None:
    with service.database.write() as session:
        row = get(session, DatasetRow, id, lock=True)
        refuse_if_needed(session, row, cast(JobRow.plan, Text).contains(id))
        session.delete(row)
        service.store.delete(_key(id))


def _key(id: str) -> str:
    return f"datasets/{id}.json"
