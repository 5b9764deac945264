"""A client of the service. It imports neither torch nor anything of the server's."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from adept import errors
from adept.schemas.common import ErrorBody, Page
from adept.schemas.embeddings import Embeddings
from adept.schemas.jobs import Job
from adept.schemas.resources import Corpus, Dataset, ModelInfo, StoredWordSet, UploadedModel
from adept.schemas.scores import Scores
from adept.text.wordset import WordSet

T = TypeVar("T", bound=BaseModel)
File = str | os.PathLike[str]
Words = str | WordSet | Sequence[str | WordSet]
Named = str | Mapping[str, Any]  # a name, or {"name": ..., and more}

DEFAULT_URL = "http://127.0.0.1:8000"
_ERRORS = {404: errors.NotFound, 409: errors.Conflict, 429: errors.Unavailable}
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
        url, key = url or os.environ.get("ADEPT_URL"), api_key or os.environ.get("ADEPT_API_KEY")
        try:
            address = httpx.URL(url or DEFAULT_URL)
            if address.scheme not in ("http", "https") or not (key or "a").isascii():
                raise httpx.InvalidURL("")
        except httpx.InvalidURL as error:
            message = f"Give a URL such as {DEFAULT_URL}, and a key of ASCII characters."
            raise errors.InvalidInput("invalid_url", message, "url") from error
        self.url = str(address.copy_with(username=None, password=None)).rstrip("/")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key.strip()}"} if key else {},
            timeout=httpx.Timeout(1800, connect=5),  # A first request may download a model.
            transport=transport,
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),  # for proxies
        )

    def close(self) -> None:
        self._http.close()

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
        return self._upload(StoredWordSet, "/wordsets", paths)

    def upload_corpus(self, path: File, *, column: str | None = None) -> Corpus:
        """Store a corpus to train on.

        Args:
            path: A file of text, a table or JSON Lines, gzipped or not.
            column: The column with the text, where several could be.

        Returns:
            The corpus, with its `id` and any `warnings`.

        Example:
            >>> corpus = client.upload_corpus("profiles.csv", column="summary")
        """
        return self._upload(Corpus, "/corpora", [path], {"column": column} if column else {})

    def upload_dataset(self, *paths: File) -> Dataset:
        """Store data to score a model on.

        Args:
            paths: Files in BEIR's layout, a zip of them, or one table of labelled examples.

        Returns:
            The data set, with its `id` and any `warnings`.

        Example:
            >>> data = client.upload_dataset("corpus.jsonl", "queries.jsonl", "qrels.tsv")
        """
        return self._upload(Dataset, "/datasets", paths)

    def upload_model(self, path: File) -> UploadedModel:
        """Store word vectors, or import an export.

        Args:
            path: A word2vec, GloVe or fastText .vec file, or an export's zip file.

        Returns:
            The model, with its `id` and any `warnings`.

        Example:
            >>> model = client.upload_model("glove.6B.100d.txt")
        """
        return self._upload(UploadedModel, "/models", [path])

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
            words: "gender", "religion", a word set's id, a `WordSet`, or a list of these.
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
        benchmarks: Sequence[Named] | None = None,
        margins: Mapping[str, float] | None = None,
    ) -> Job:
        """Queue a job that runs several methods on one model, and recommends one.

        Args:
            model: A model's id, or a Hugging Face name.
            words: "gender", "religion", a word set's id, a `WordSet`, or a list of these.
            methods: Names, or mappings of "name" and "params".
            corpus: A corpus's id, or "wikitext-2".
            seed: On one machine, the same seed gives the same model.
            benchmarks: Names, or mappings of "name" and options. By default, a quick set.
            margins: For the verdict, such as `{"quality": 0.02}`.

        Returns:
            The queued job. Once it has ended, its `result` has the table.

        Example:
            >>> job = client.compare("intfloat/e5-small-v2", "gender", ["adept", "leace"])
            >>> print(client.wait(job.id).result.reason)
        """
        fields = {"methods": methods, "corpus": corpus, "seed": seed}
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

    def job(self, id: str) -> Job:
        """Fetch a job as it stands.

        Args:
            id: The job's id.

        Returns:
            The job, with its `status`, `progress`, `warnings` and `model_id`.

        Example:
            >>> print(client.job(job.id).progress.stage)
        """
        return self._call(Job, "GET", _path("jobs", id))

    def jobs(self) -> Iterator[Job]:
        """List the jobs.

        Returns:
            The newest first. Pages are fetched as they are needed.

        Example:
            >>> running = [job.id for job in client.jobs() if job.status == "running"]
        """
        return self._pages(Page[Job], "/jobs")

    def cancel(self, id: str) -> Job:
        """Stop a job. A model whose training had ended is kept.

        Args:
            id: The job's id.

        Returns:
            The cancelled job.

        Example:
            >>> client.cancel(job.id)
        """
        return self._call(Job, "POST", _path("jobs", id, "cancel"))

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
        return self._call(ModelInfo, "GET", _path("models", id))

    def models(self) -> Iterator[ModelInfo]:
        """List the base models that have been used, and the debiased ones.

        Returns:
            The newest first. Pages are fetched as they are needed.

        Example:
            >>> debiased = [model.id for model in client.models() if model.method]
        """
        return self._pages(Page[ModelInfo], "/models")

    def scores(self, id: str) -> Scores:
        """Fetch a model's newest scores, each beside its base's.

        Args:
            id: The model's id.

        Returns:
            An object with `scores`, `skipped` and `verdict`.

        Example:
            >>> print(client.scores(job.model_id).verdict.reasons)
        """
        return self._call(Scores, "GET", _path("models", id, "scores"))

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
            return self._call(Embeddings, "POST", "/embed", **_json(body))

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
        self._download(_path("models", id, "export"), Path(path), {"format": format})

    def report(self, id: str, path: File) -> None:
        """Save a model's report, which is one HTML file.

        Args:
            id: The model's id.
            path: The file to write. A failure leaves an earlier one as it was.

        Example:
            >>> client.report(job.model_id, "report.html")
        """
        self._download(_path("models", id, "report"), Path(path), {})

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
        return self._call(Job, "POST", "/jobs", **_json(fields | {"margins": margins} | more))

    def _pages(self, kind: type[Page[T]], path: str) -> Iterator[T]:
        page = self._call(kind, "GET", path)
        yield from page.data
        while page.next:
            page = self._call(kind, "GET", path, params={"cursor": page.next})
            yield from page.data

    def _upload(
        self, kind: type[T], route: str, paths: Sequence[File], params: dict[str, str] | None = None
    ) -> T:
        with ExitStack() as stack:
            files = []
            for path in map(Path, paths):
                with _using(path, "read"):
                    files.append((path.name, stack.enter_context(path.open("rb"))))
            return self._call(
                kind, "POST", route, params=params, files=[("file", f) for f in files]
            )

    def _download(self, route: str, path: Path, params: dict[str, str]) -> None:
        """A failure leaves an earlier file of that name as it was."""
        partial = path.parent / f".{path.name}.{os.getpid()}.part"
        with self._stream("GET", route, params=params) as response, _using(path, "write"):
            try:
                with partial.open("wb") as file:
                    file.writelines(response.iter_bytes())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def _call(self, kind: type[T], method: str, route: str, **options: Any) -> T:
        with self._stream(method, route, **options) as response:
            try:
                return kind.model_validate_json(response.read(), extra="ignore")
            except ValidationError as error:
                raise self._foreign(response) from error

    @contextmanager
    def _stream(self, method: str, route: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, route, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.TransportError as error:
            raise errors.Unavailable(
                "no_server",
                f"No ADEPT server answers at {self.url} ({type(error).__name__}). Start one with "
                "`adept serve`, or name another with --url or ADEPT_URL.",
            ) from error

    def _refusal(self, response: httpx.Response) -> errors.AdeptError:
        try:
            error = ErrorBody.model_validate_json(response.read()).error
        except ValidationError:
            return self._foreign(response)
        if (status := response.status_code) == 401:
            error.message = "The server needs a valid API key. Set ADEPT_API_KEY."
        other = errors.Unavailable if status == 503 else errors.AdeptError
        kind = _ERRORS.get(status, errors.InvalidInput if status < 500 else other)
        return kind(error.code, error.message, error.param)

    def _foreign(self, response: httpx.Response) -> errors.Unavailable:
        return errors.Unavailable(
            "no_server",
            f"{self.url} answered {response.status_code}, and not as ADEPT does. Check the URL, or "
            "start a server with `adept serve`.",
        )


def _path(kind: str, id: str, *rest: str) -> str:
    if not id.strip("."):
        raise errors.InvalidInput("invalid_value", "Give an id.", "id")
    return "/".join(["", kind, quote(id, safe=""), *rest])


def _json(fields: dict[str, Any]) -> dict[str, Any]:
    try:
        content = to_json({name: value for name, value in fields.items() if value is not None})
    except PydanticSerializationError as error:
        message = "A value is not valid text or cannot be sent as JSON. Check the arguments."
        raise errors.InvalidInput("invalid_value", message) from error
    return {"content": content, "headers": {"Content-Type": "application/json"}}


@contextmanager
def _using(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise errors.InvalidInput(
            "file_error", f"Cannot {verb} {path}: {error.strerror}."
        ) from error
