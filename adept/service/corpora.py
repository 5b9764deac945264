"""Stored corpora: a row, and a file of UTF-8 sentences, one on each line."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from adept.errors import InvalidInput
from adept.service.context import Service
from adept.service.database import check_version, get
from adept.service.lifecycle import refuse_if_needed
from adept.service.store import Store
from adept.service.tables import CorpusRow, JobRow, new_id
from adept.text.corpus_files import read_corpus
from adept.text.decoding import TextFile

VERSION = 1


@contextmanager
def staged(
    service: Service, sentences: Iterable[str], warnings: list[str], param: str
) -> Iterator[CorpusRow]:
    """Store the sentences, for the block to commit their row. If it raises, they are erased."""
    id, count = new_id("cor"), 0
    with tempfile.TemporaryFile() as file:
        for sentence in sentences:
            file.write(f"{sentence}\n".encode())
            count += 1
        if not count:
            raise InvalidInput("empty_corpus", "The corpus is empty. Give it some text.", param)
        with service.store.staged(_key(id), file) as sha256:
            yield CorpusRow(
                id=id, version=VERSION, sentences=count, sha256=sha256, warnings=warnings
            )


def upload(service: Service, file: IO[bytes], name: str, column: str | None) -> CorpusRow:
    text = TextFile(file, service.settings.max_upload_bytes)
    with (
        staged(service, read_corpus(text, name, column), text.warnings, "file") as row,
        service.database.write() as session,
    ):
        session.add(row)
    return row


def delete(service: Service, id: str) -> None:
    with service.database.write() as session:
        row = get(session, CorpusRow, id, lock=True)
        refuse_if_needed(session, row, JobRow.corpus_id == id)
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
