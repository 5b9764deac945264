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
    """`url` and `api_key` default to ADEPT_URL and ADEPT_API_KEY. Failures raise AdeptError."""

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
        return self._upload(StoredWordSet, "/wordsets", paths)

    def upload_corpus(self, path: File, *, column: str | None = None) -> Corpus:
        return self._upload(Corpus, "/corpora", [path], {"column": column} if column else {})

    def upload_dataset(self, *paths: File) -> Dataset:
        return self._upload(Dataset, "/datasets", paths)

    def upload_model(self, path: File) -> UploadedModel:
        """Word vectors, or an export."""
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
        """Queue a job. The arguments are the fields of POST /jobs."""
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
        return self._submit("evaluate", model, words, benchmarks, margins, {})

    def job(self, id: str) -> Job:
        return self._call(Job, "GET", _path("jobs", id))

    def jobs(self) -> Iterator[Job]:
        """The newest first."""
        return self._pages(Page[Job], "/jobs")

    def cancel(self, id: str) -> Job:
        return self._call(Job, "POST", _path("jobs", id, "cancel"))

    def wait(self, id: str, *, progress: Callable[[Job], None] | None = None) -> Job:
        """The job once it has ended, however that was. `progress` sees it twice a second."""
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
        return self._call(ModelInfo, "GET", _path("models", id))

    def models(self) -> Iterator[ModelInfo]:
        """The newest first."""
        return self._pages(Page[ModelInfo], "/models")

    def scores(self, id: str) -> Scores:
        return self._call(Scores, "GET", _path("models", id, "scores"))

    def embed(
        self, model: str, texts: str | Sequence[str], *, normalize: bool | None = None
    ) -> Embeddings:
        """Any number of texts, which are sent in batches."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        if not texts:
            raise errors.InvalidInput("invalid_value", "Give some texts to embed.", "texts")

        def part(model: str, start: int) -> Embeddings:
            body = {"model": model, "inputs": texts[start : start + _BATCH], "normalize": normalize}
            return self._call(Embeddings, "POST", "/embed", **_json(body))

        whole = part(model, 0)
        for start in range(_BATCH, len(texts), _BATCH):
            more = part(whole.model_id, start)
            whole.embeddings += more.embeddings
            whole.truncated += [start + index for index in more.truncated]
            whole.usage.tokens += more.usage.tokens
            if whole.unknown_words is not None:
                whole.unknown_words += more.unknown_words or []
        return whole

    def export(
        self, id: str, path: File, *, format: Literal["safetensors", "onnx"] = "safetensors"
    ) -> None:
        self._download(_path("models", id, "export"), Path(path), {"format": format})

    def report(self, id: str, path: File) -> None:
        """Save the model's report, which is one HTML file."""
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
