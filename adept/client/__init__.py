"""A client of the service. It imports neither torch nor anything of the server's."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import httpx

from adept import errors
from adept.client.connection import Connection, json_body, route_to
from adept.readers.audit_request import Names, audit_entry, check_audit_files
from adept.schemas.audits import Audit, Mode
from adept.schemas.common import Page
from adept.schemas.embeddings import Embeddings
from adept.schemas.jobs import Job
from adept.schemas.resources import Corpus, Dataset, ModelInfo, StoredWordSet, UploadedModel
from adept.schemas.scores import Scores
from adept.text.wordset import WordSet

File = str | os.PathLike[str]
Words = str | WordSet | Sequence[str | WordSet]
Named = str | Mapping[str, Any]  # a name, or {"name": ..., and more}

_BATCH = 256  # texts in one request
_OUTAGE = 60  # seconds without the service that a wait sits out, as for a restart


class Client:
    """A client of a running service. Every failure raises `AdeptError`.

    Args:
        url: The service's address. By default ADEPT_URL, or port 8000 of this machine.
        api_key: By default ADEPT_API_KEY.
        transport: An httpx transport, for tests or for retries.

    Example:
        >>> with adept.Client() as client:
        ...     job = client.wait(client.debias("intfloat/e5-small-v2", "gender").id)
        ...     print(client.scores(job.model_id).verdict)
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._connection = Connection(url, api_key, transport)
        self.url = self._connection.url

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def upload_words(self, *paths: File) -> StoredWordSet:
        """Store a word set.

        Args:
            paths: A JSON file, a table with a column for each group, or a file for each group.

        Returns:
            The word set, with its `id` and any `warnings`.

        Example:
            >>> words = client.upload_words("ages.csv")
        """
        return self._connection.upload(StoredWordSet, "/wordsets", _as_files(paths))

    def upload_corpus(self, path: File, *, column: str | None = None) -> Corpus:
        """Store a corpus to train on.

        Args:
            path: Text, a table, JSON Lines, a document, or a zip or a folder of documents.
            column: The column with the text, where several could be.

        Returns:
            The corpus, with its `id` and any `warnings`.

        Example:
            >>> corpus = client.upload_corpus("profiles.csv", column="summary")
        """
        return self._connection.upload(
            Corpus, "/corpora", _as_files([path]), {"column": column} if column else {}
        )

    def upload_dataset(self, *paths: File) -> Dataset:
        """Store data to score a model on.

        Args:
            paths: Files in BEIR's layout, a zip of them, or one table of labelled examples.

        Returns:
            The data set, with its `id` and any `warnings`.

        Example:
            >>> data = client.upload_dataset("corpus.jsonl", "queries.jsonl", "qrels.tsv")
        """
        return self._connection.upload(Dataset, "/datasets", _as_files(paths))

    def upload_cvs(
        self, cvs: File, adverts: File | None = None, applicants: File | None = None
    ) -> Dataset:
        """Store CVs to audit a model on.

        Args:
            cvs: A folder or a zip of PDF, DOCX and TXT files, or a table.
            adverts: Likewise. Without them, an audit uses built-in adverts.
            applicants: A table of the CVs' ids, with any of name, sex, race, age and query.

        Returns:
            The data set, with its `id`, and `warnings` that name any unreadable file.

        Example:
            >>> data = client.upload_cvs("cvs/", "adverts.xlsx")
        """
        given = {"corpus": cvs, "queries": adverts, "applicants": applicants}
        parts = [(field, Path(path).expanduser()) for field, path in given.items() if path]
        return self._connection.upload(Dataset, "/datasets", parts)

    def upload_model(self, path: File) -> UploadedModel:
        """Store word vectors, or import an export.

        Args:
            path: A word2vec, GloVe or fastText .vec file, or an export's zip file.

        Returns:
            The model, with its `id` and any `warnings`.

        Example:
            >>> model = client.upload_model("glove.6B.100d.txt")
        """
        return self._connection.upload(UploadedModel, "/models", _as_files([path]))

    def debias(
        self,
        model: str,
        words: Words,
        *,
        corpus: str | None = None,
        method: str = "adept",
        params: Mapping[str, Any] | None = None,
        seed: int = 0,
        benchmarks: Sequence[Named] | None = None,
        margins: Mapping[str, float] | None = None,
    ) -> Job:
        """Queue a job that debiases a model and scores the result.

        Args:
            model: A model's id, or a Hugging Face name.
            words: "identity", "gender", "race", "age", "religion", a word set's id, a `WordSet`,
                or a list of these.
            corpus: A corpus's id, or "wikitext-2".
            method: Such as "adept", "hard" or "leace".
            params: The method's parameters.
            seed: On one machine, the same seed gives the same model.
            benchmarks: Names, or mappings of "name" and options. By default, a quick set.
            margins: For the verdict, such as `{"quality": 0.02}`.

        Returns:
            The queued job. Follow it with `wait`.

        Example:
            >>> job = client.debias("intfloat/e5-small-v2", "gender", params={"steps": 100})
        """
        fields = {"method": method, "params": params, "corpus": corpus, "seed": seed}
        return self._submit("debias", model, words, benchmarks, margins, fields)

    def compare(
        self,
        model: str,
        words: Words,
        methods: Sequence[Named],
        *,
        corpus: str | None = None,
        seed: int = 0,
        seeds: Sequence[int] | None = None,
        benchmarks: Sequence[Named] | None = None,
        margins: Mapping[str, float] | None = None,
    ) -> Job:
        """Queue a job that runs several methods on one model, and recommends one.

        Args:
            model: A model's id, or a Hugging Face name.
            words: "identity", "gender", "race", "age", "religion", a word set's id, a `WordSet`,
                or a list of these.
            methods: Names, or mappings of "name" and "params".
            corpus: A corpus's id, or "wikitext-2".
            seed: On one machine, the same seed gives the same model.
            seeds: Instead of `seed`. Each method runs on each of them, and the table gives the
                mean and the spread.
            benchmarks: Names, or mappings of "name" and options. By default, a quick set.
            margins: For the verdict, such as `{"quality": 0.02}`.

        Returns:
            The queued job. Once it has ended, its `result` has the table.

        Example:
            >>> job = client.compare("intfloat/e5-small-v2", "gender", ["adept", "leace"])
            >>> print(client.wait(job.id).result.reason)
        """
        fields: dict[str, Any] = {"methods": methods, "corpus": corpus, "seed": seed}
        if seeds is not None:
            # The server refuses both, so `seed` goes only if the caller has set it.
            fields |= {"seeds": list(seeds), "seed": seed or None}
        return self._submit("compare", model, words, benchmarks, margins, fields)

    def evaluate(
        self,
        model: str,
        *,
        words: Words | None = None,
        benchmarks: Sequence[Named] | None = None,
        margins: Mapping[str, float] | None = None,
    ) -> Job:
        """Queue a job that scores a model without training it.

        Args:
            model: A model's id, or a Hugging Face name.
            words: The bias to score. By default, each that the model was debiased for.
            benchmarks: Names, or mappings of "name" and options. By default, a quick set.
            margins: For the verdict, such as `{"quality": 0.02}`.

        Returns:
            The queued job. Follow it with `wait`.

        Example:
            >>> job = client.evaluate(model_id, benchmarks=[{"name": "seat", "bias": "race"}])
        """
        return self._submit("evaluate", model, words, benchmarks, margins, {})

    def audit(
        self,
        model: str,
        *,
        cvs: File | None = None,
        adverts: File | None = None,
        applicants: File | None = None,
        dataset: str | None = None,
        mode: Mode = "counterfactual",
        attributes: Sequence[str] | None = None,
        select: int | float = 0.1,
        threshold: float = 0.8,
        names: Names | None = None,
        report: File | None = None,
        progress: Callable[[Job], None] | None = None,
    ) -> Audit:
        """Upload any CVs, audit a model on them, and wait for the result.

        Args:
            model: A model's id, or a Hugging Face name.
            cvs: As for `upload_cvs`, as are `adverts` and `applicants`. By default, built-in CVs.
            dataset: The id of an earlier upload, instead of those.
            mode: "counterfactual" rewrites each CV's applicant for each group. "observed" takes
                the CVs as written, and their groups from the data's columns.
            attributes: Some of "sex", "race" and "age". By default, all that apply.
            select: Each advert's shortlist: a count, or a share under 1.
            threshold: The lowest impact ratio that passes.
            names: Your own groups of names: a table of name, sex and race, or a list of mappings
                of "sex", "race" and "names".
            report: A file to write the HTML report to.
            progress: Called with the job, twice a second.

        Returns:
            The audit, with its `status` ("pass", "fail" or "insufficient"), `reasons`, `coverage`,
            `groups`, `queries`, `flip_rate` and `base`. Its `warnings` name any unreadable file.

        Example:
            >>> audit = client.audit("intfloat/e5-small-v2", cvs="cvs/", report="audit.html")
            >>> print(audit.status, audit.flip_rate)
        """
        check_audit_files(cvs, adverts, applicants, dataset)
        entry, warnings = audit_entry(mode, attributes, select, threshold, names)
        if cvs:
            stored = self.upload_cvs(cvs, adverts, applicants)
            dataset, warnings = stored.id, warnings + stored.warnings
        job = self.evaluate(model, benchmarks=[entry | {"dataset": dataset}])
        audit = audit_of(self, self.wait(job.id, progress=progress))
        if report:
            self.audit_report(audit.id, report)
        return audit.model_copy(update={"warnings": warnings + audit.warnings})

    def audits(self, id: str) -> Iterator[Audit]:
        """List a model's audits.

        Args:
            id: The model's id.

        Returns:
            The newest first. Pages are fetched as they are needed.

        Example:
            >>> print(next(client.audits(model_id)).status)
        """
        return self._connection.pages(Page[Audit], route_to("models", id, "audits"))

    def audit_report(self, id: str, path: File) -> None:
        """Save an audit's report, which is one HTML file.

        Args:
            id: The audit's id.
            path: The file to write. A failure leaves an earlier one as it was.

        Example:
            >>> client.audit_report(audit.id, "audit.html")
        """
        self._connection.download(route_to("audits", id, "report"), Path(path), {})

    def job(self, id: str) -> Job:
        """Fetch a job as it stands.

        Args:
            id: The job's id.

        Returns:
            The job, with its `status`, `progress`, `warnings` and `model_id`.

        Example:
            >>> print(client.job(job.id).progress.stage)
        """
        return self._connection.call(Job, "GET", route_to("jobs", id))

    def jobs(self) -> Iterator[Job]:
        """List the jobs.

        Returns:
            The newest first. Pages are fetched as they are needed.

        Example:
            >>> running = [job.id for job in client.jobs() if job.status == "running"]
        """
        return self._connection.pages(Page[Job], "/jobs")

    def cancel(self, id: str) -> Job:
        """Stop a job. A model whose training had ended is kept.

        Args:
            id: The job's id.

        Returns:
            The cancelled job.

        Example:
            >>> client.cancel(job.id)
        """
        return self._connection.call(Job, "POST", route_to("jobs", id, "cancel"))

    def wait(self, id: str, *, progress: Callable[[Job], None] | None = None) -> Job:
        """Wait for a job to end. An outage of the service of up to a minute is sat out.

        Args:
            id: The job's id.
            progress: Called with the job, twice a second.

        Returns:
            The job, however it ended: check its `status`.

        Example:
            >>> job = client.wait(job.id, progress=lambda job: print(job.progress.stage))
        """
        job, seen = self.job(id), time.monotonic()
        while True:
            if progress:
                progress(job)
            if job.finished_at:
                return job
            time.sleep(0.5)
            try:
                job, seen = self.job(id), time.monotonic()
            except errors.Unavailable:
                if time.monotonic() - seen > _OUTAGE:
                    raise

    def model(self, id: str) -> ModelInfo:
        """Fetch a model.

        Args:
            id: The model's id.

        Returns:
            Its base, its method and parameters, and how it was made.

        Example:
            >>> print(client.model(job.model_id).params)
        """
        return self._connection.call(ModelInfo, "GET", route_to("models", id))

    def models(self) -> Iterator[ModelInfo]:
        """List the base models that have been used, and the debiased ones.

        Returns:
            The newest first. Pages are fetched as they are needed.

        Example:
            >>> debiased = [model.id for model in client.models() if model.method]
        """
        return self._connection.pages(Page[ModelInfo], "/models")

    def scores(self, id: str) -> Scores:
        """Fetch a model's newest scores, each beside its base's.

        Args:
            id: The model's id.

        Returns:
            An object with `scores`, `skipped` and `verdict`.

        Example:
            >>> print(client.scores(job.model_id).verdict.reasons)
        """
        return self._connection.call(Scores, "GET", route_to("models", id, "scores"))

    def embed(
        self, model: str, texts: str | Sequence[str], *, normalize: bool | None = None
    ) -> Embeddings:
        """Embed any number of texts. They are sent in batches.

        Args:
            model: A model's id, or a Hugging Face name.
            texts: One text, or several.
            normalize: Whether to scale to unit length. By default, as the model itself does.

        Returns:
            An object with `embeddings`, and in `truncated` the indices of texts that were cut.

        Example:
            >>> vectors = client.embed(job.model_id, ["She is a pilot."]).embeddings
        """
        texts = [texts] if isinstance(texts, str) else list(texts)
        if not texts:
            raise errors.InvalidInput("invalid_value", "Give some texts to embed.", "texts")

        def batch(model: str, start: int) -> Embeddings:
            body = {"model": model, "inputs": texts[start : start + _BATCH], "normalize": normalize}
            return self._connection.call(Embeddings, "POST", "/embed", **json_body(body))

        whole = batch(model, 0)
        for start in range(_BATCH, len(texts), _BATCH):
            more = batch(whole.model_id, start)
            whole.embeddings += more.embeddings
            whole.truncated += [start + index for index in more.truncated]
            whole.usage.tokens += more.usage.tokens
            if whole.unknown_words is not None:
                whole.unknown_words += more.unknown_words or []
        return whole

    def export(
        self, id: str, path: File, *, format: Literal["safetensors", "onnx"] = "safetensors"
    ) -> None:
        """Save a model, for use without the service.

        Args:
            id: The model's id.
            path: The file to write. A failure leaves an earlier one as it was.
            format: "safetensors" for a sentence-transformers folder, or "onnx". Both are zipped.

        Example:
            >>> client.export(job.model_id, "model.zip")
        """
        self._connection.download(route_to("models", id, "export"), Path(path), {"format": format})

    def report(self, id: str, path: File) -> None:
        """Save a model's report, which is one HTML file.

        Args:
            id: The model's id.
            path: The file to write. A failure leaves an earlier one as it was.

        Example:
            >>> client.report(job.model_id, "report.html")
        """
        self._connection.download(route_to("models", id, "report"), Path(path), {})

    def _submit(
        self,
        kind: str,
        model: str,
        words: Words | None,
        benchmarks: Sequence[Named] | None,
        margins: Mapping[str, float] | None,
        more: dict[str, Any],
    ) -> Job:
        fields = {"kind": kind, "model": model, "words": words, "benchmarks": benchmarks}
        return self._connection.call(
            Job, "POST", "/jobs", **json_body(fields | {"margins": margins} | more)
        )


def audit_of(client: Client, job: Job) -> Audit:
    """The audit that a job has made. If it made none, this raises the reason."""
    if job.status == "succeeded" and job.model_id:
        for audit in client.audits(job.model_id):
            if audit.job_id == job.id:
                return audit
        raise errors.AdeptError("audit_skipped", job.warnings[-1])
    if job.error:
        raise errors.AdeptError(job.error.code, job.error.message)
    raise errors.AdeptError("job_cancelled", "The job was cancelled.")


def _as_files(paths: Sequence[File]) -> list[tuple[str, Path]]:
    return [("file", Path(path)) for path in paths]
