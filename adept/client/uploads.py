"""The client's uploads."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from adept.client.connection import Connection, File
from adept.schemas.common import LONGEST_NAME, Page
from adept.schemas.resources import Corpus, Dataset, StoredWordSet, UploadedModel


class UploadCalls:
    _connection: Connection

    def upload_words(
        self, *paths: File, name: str | None = None, encoding: str | None = None
    ) -> StoredWordSet:
        """Store a word set.

        Args:
            paths: A JSON file, a table with a column for each group, or a file for each group.
            name: Your name for it. By default, the file's.
            encoding: Of files that are not Unicode, such as "windows-1250". By default, a guess.

        Returns:
            The word set, with its `id` and any `warnings`.

        Example:
            >>> words = client.upload_words("ages.csv")
        """
        return self._connection.upload(
            StoredWordSet, "/wordsets", _as_files(paths), name=name, encoding=encoding
        )

    def upload_corpus(
        self,
        path: File,
        *,
        column: str | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> Corpus:
        """Store a corpus to train on.

        Args:
            path: Text, a table, JSON Lines, a document, or a zip or a folder of documents.
            column: The column with the text, where several could be.
            name: Your name for it. By default, the file's.
            encoding: Of files that are not Unicode, such as "windows-1250". By default, a guess.

        Returns:
            The corpus, with its `id` and any `warnings`.

        Example:
            >>> corpus = client.upload_corpus("profiles.csv", column="summary")
        """
        return self._connection.upload(
            Corpus,
            "/corpora",
            _as_files([path]),
            column=column,
            name=name or _folder_name(path),
            encoding=encoding,
        )

    def upload_dataset(
        self, *paths: File, name: str | None = None, encoding: str | None = None
    ) -> Dataset:
        """Store data to score a model on.

        Args:
            paths: Files in BEIR's layout, a zip of them, or one table of labelled examples.
            name: Your name for it. By default, the file's.
            encoding: Of files that are not Unicode, such as "windows-1250". By default, a guess.

        Returns:
            The data set, with its `id` and any `warnings`.

        Example:
            >>> data = client.upload_dataset("corpus.jsonl", "queries.jsonl", "qrels.tsv")
        """
        return self._connection.upload(
            Dataset, "/datasets", _as_files(paths), name=name, encoding=encoding
        )

    def upload_cvs(
        self,
        cvs: File,
        adverts: File | None = None,
        applicants: File | None = None,
        *,
        name: str | None = None,
        encoding: str | None = None,
    ) -> Dataset:
        """Store CVs to audit a model on.

        Args:
            cvs: A folder or a zip of PDF, DOCX and TXT files, or a table.
            adverts: Likewise. Without them, an audit uses built-in adverts.
            applicants: A table of the CVs' ids, with any of name, sex, race, age and query.
            name: Your name for it. By default, the file's.
            encoding: Of files that are not Unicode, such as "windows-1250". By default, a guess.

        Returns:
            The data set, with its `id`, and `warnings` that name any unreadable file.

        Example:
            >>> data = client.upload_cvs("cvs/", "adverts.xlsx")
        """
        given = {"corpus": cvs, "queries": adverts, "applicants": applicants}
        parts = [(field, Path(path).expanduser()) for field, path in given.items() if path]
        return self._connection.upload(
            Dataset, "/datasets", parts, name=name or _folder_name(cvs), encoding=encoding
        )

    def upload_model(self, path: File, *, name: str | None = None) -> UploadedModel:
        """Store word vectors, or import an export.

        Args:
            path: A word2vec, GloVe or fastText .vec file, or an export's zip file.
            name: Your name for it. By default, the file's.

        Returns:
            The model, with its `id` and any `warnings`.

        Example:
            >>> model = client.upload_model("glove.6B.100d.txt")
        """
        return self._connection.upload(UploadedModel, "/models", _as_files([path]), name=name)

    def datasets(self) -> Iterator[Dataset]:
        """List the data sets.

        Returns:
            The newest first. Pages are fetched as they are needed.

        Example:
            >>> ids = {data.name: data.id for data in client.datasets()}
        """
        return self._connection.pages(Page[Dataset], "/datasets")


def _folder_name(given: File) -> str | None:
    """The server would know a folder only by the zip that it is sent as."""
    path = Path(given).expanduser().resolve()
    return path.name[:LONGEST_NAME] if path.name.isprintable() and os.path.isdir(path) else None  # noqa: PTH112


def _as_files(paths: Sequence[File]) -> list[tuple[str, Path]]:
    return [("file", Path(path)) for path in paths]
