"""Stored corpora: a row, and a file of UTF-8 sentences, one on each line."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO

from sqlalchemy import Text, cast, or_
from sqlalchemy.orm import Session

from adept.errors import InvalidInput
from adept.readers.corpus import read_corpus
from adept.readers.decoding import TextFile
from adept.service.context import Service
from adept.service.jobs.lifecycle import refuse_if_needed
from adept.service.storage import files
from adept.service.storage.database import check_version, get
from adept.service.storage.store import Store
from adept.service.storage.tables import CorpusRow, JobRow, new_id

VERSION = 1


@contextmanager
def staged(
    service: Service, sentences: Iterable[str], warnings: list[str], param: str
) -> Iterator[Callable[[Session], CorpusRow]]:
    """Store the sentences. The block calls what this gives, to add their row to its transaction."""
    row = CorpusRow(id=new_id("cor"), version=VERSION, sentences=0)

    def chunks(remaining: Iterator[str]) -> Iterator[bytes]:
        while some := list(islice(remaining, 100)):
            row.sentences += len(some)
            yield "".join(f"{sentence}\n" for sentence in some).encode()
        if not row.sentences:
            raise InvalidInput("empty_corpus", "The corpus is empty. Give it some text.", param)

    def add(session: Session) -> CorpusRow:
        row.sha256, row.warnings = file.sha256, warnings
        file.keep(session, row)
        return row

    with files.staged(service, _key(row.id), chunks(iter(sentences))) as file:
        yield add


def upload(service: Service, file: IO[bytes], name: str, column: str | None) -> CorpusRow:
    text = TextFile(file, service.settings.max_upload_bytes, "ADEPT_MAX_UPLOAD_BYTES")
    with (
        staged(service, read_corpus(text, name, column), text.warnings, "file") as add,
        service.database.write() as session,
    ):
        return add(session)


def delete(service: Service, id: str) -> None:
    with service.database.write() as session:
        row = get(session, CorpusRow, id, lock=True)
        scored = cast(JobRow.plan, Text).contains(id)
        refuse_if_needed(session, row, or_(JobRow.corpus_id == id, scored))
        session.delete(row)
        service.store.delete(_key(id))  # If this fails the row stays, so the user can try again.


@dataclass(frozen=True)
class StoredSentences:
    """A corpus that can be read any number of times."""

    store: Store
    row: CorpusRow

    def __iter__(self) -> Iterator[str]:
        check_version("corpus", self.row.version, VERSION)
        with self.store.open(_key(self.row.id), self.row.sha256) as file:
            for line in file:
                yield line.decode().removesuffix("\n")


def _key(id: str) -> str:
    return f"corpora/{id}.txt"
