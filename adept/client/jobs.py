"""The client's calls that start jobs and follow them."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from adept import errors
from adept.client.connection import Connection, File, json_body, route_to
from adept.schemas.common import Page
from adept.schemas.jobs import Job
from adept.schemas.texts import Instructions, LongTexts
from adept.text.wordset import WordSet

Words = str | WordSet | Sequence[str | WordSet]
Named = str | Mapping[str, Any]  # a name, or {"name": ..., and more}

_OUTAGE = 60  # seconds without the service that a wait sits out, as for a restart


class JobCalls:
    _connection: Connection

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
        instructions: Instructions | Mapping[str, str] | None = None,
        long_texts: LongTexts | None = None,
        name: str | None = None,
    ) -> Job:
        """Queue a job that debiases a model and scores the result.

        Args:
            model: A model's id, an `@alias`, or a Hugging Face name.
            words: "identity", "gender", "race", "age", "religion", a word set's id, a `WordSet`,
                or a list of these.
            corpus: A corpus's id, or "wikitext-2".
            method: Such as "adept", "hard" or "leace".
            params: The method's parameters.
            seed: On one machine, the same seed gives the same model.
            benchmarks: Names, or mappings of "name" and options. By default, a quick set.
            margins: For the verdict, such as `{"quality": 0.02}`.
            instructions: Such as `{"query": "query: ", "document": "passage: "}`. By default the
                model's own. A new model keeps them.
            long_texts: "mean" reads a long text whole, and "truncate" cuts it. By default the
                model's own. A new model keeps it.
            name: Your name for the job, and the `label` of a new model.

        Returns:
            The queued job. Follow it with `wait`.

        Example:
            >>> job = client.debias("intfloat/e5-small-v2", "gender", params={"steps": 100})
        """
        fields: dict[str, Any] = {
            "method": method,
            "params": params,
            "corpus": corpus,
            "name": name,
        }
        fields |= {"seed": seed, "instructions": instructions, "long_texts": long_texts}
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
        instructions: Instructions | Mapping[str, str] | None = None,
        long_texts: LongTexts | None = None,
        name: str | None = None,
    ) -> Job:
        """Queue a job that runs several methods on one model, and recommends one.

        Args:
            model: A model's id, an `@alias`, or a Hugging Face name.
            words: "identity", "gender", "race", "age", "religion", a word set's id, a `WordSet`,
                or a list of these.
            methods: Names, or mappings of "name" and "params".
            corpus: A corpus's id, or "wikitext-2".
            seed: On one machine, the same seed gives the same model.
            seeds: Instead of `seed`. Each method runs on each of them, and the table gives the
                mean and the spread.
            benchmarks: Names, or mappings of "name" and options. By default, a quick set.
            margins: For the verdict, such as `{"quality": 0.02}`.
            instructions: Such as `{"query": "query: ", "document": "passage: "}`. By default the
                model's own. A new model keeps them.
            long_texts: "mean" reads a long text whole, and "truncate" cuts it. By default the
                model's own. A new model keeps it.
            name: Your name for the job, and the `label` of a new model.

        Returns:
            The queued job. Once it has ended, its `result` has the table.

        Example:
            >>> job = client.compare("intfloat/e5-small-v2", "gender", ["adept", "leace"])
            >>> print(client.wait(job.id).result.reason)
        """
        fields: dict[str, Any] = {"methods": methods, "corpus": corpus, "seed": seed}
        fields |= {"instructions": instructions, "long_texts": long_texts, "name": name}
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
        instructions: Instructions | Mapping[str, str] | None = None,
        long_texts: LongTexts | None = None,
    ) -> Job:
        """Queue a job that scores a model without training it.

        Args:
            model: A model's id, an `@alias`, or a Hugging Face name.
            words: The bias to score. By default, each that the model was debiased for.
            benchmarks: Names, or mappings of "name" and options. By default, a quick set.
            margins: For the verdict, such as `{"quality": 0.02}`.
            instructions: Such as `{"query": "query: ", "document": "passage: "}`. By default the
                model's own. They are for this job alone.
            long_texts: "mean" reads a long text whole, and "truncate" cuts it. By default the
                model's own. It is for this job alone.

        Returns:
            The queued job. Follow it with `wait`.

        Example:
            >>> job = client.evaluate(model_id, benchmarks=[{"name": "seat", "bias": "race"}])
        """
        fields = {"instructions": instructions, "long_texts": long_texts}
        return self._submit("evaluate", model, words, benchmarks, margins, fields)

    def embed_dataset(
        self,
        model: str,
        dataset: str,
        *,
        long_texts: LongTexts | None = None,
        expect_model_id: str | None = None,
        name: str | None = None,
    ) -> Job:
        """Queue a job that embeds every document of a data set.

        Args:
            model: A model's id, an `@alias`, or a Hugging Face name.
            dataset: A data set's id.
            long_texts: "mean" reads a long text whole, and "truncate" cuts it. By default the
                model's own.
            expect_model_id: Refuse unless `model` resolves to this id.
            name: Your name for the job.

        Returns:
            The queued job. Follow it with `wait`, and then save its `vectors`.

        Example:
            >>> job = client.wait(client.embed_dataset("@production", data.id).id)
        """
        fields = {"dataset": dataset, "long_texts": long_texts, "name": name}
        return self._submit(
            "embed", model, None, None, None, fields | {"expect_model_id": expect_model_id}
        )

    def vectors(self, id: str, path: File) -> None:
        """Save an embed job's result: Parquet, with the columns id, embedding and truncated.

        Args:
            id: The job's id.
            path: The file to write. A failure leaves an earlier one as it was.

        Example:
            >>> client.vectors(job.id, "cvs.parquet")
        """
        self._connection.download(route_to("jobs", id, "vectors"), Path(path), {})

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
            progress: Called with the job, about four times a second.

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
            time.sleep(0.25)
            try:
                job, seen = self.job(id), time.monotonic()
            except errors.Unavailable:
                if time.monotonic() - seen > _OUTAGE:
                    raise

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
