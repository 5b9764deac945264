"""The two stages of a job: training, and scoring."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from adept.encoders.model import Model
from adept.evaluation.benchmark import Item
from adept.evaluation.paired import PairedBenchmark
from adept.evaluation.registry import Choice, choose_benchmarks
from adept.evaluation.wikitext import read_wikitext
from adept.evaluation.word_maps import word_map
from adept.pipeline import debias
from adept.service.jobs import lifecycle
from adept.service.jobs.checkpoints import StoredCheckpoints
from adept.service.jobs.faults import INTERRUPTIONS, explain
from adept.service.jobs.lease import Lease
from adept.service.jobs.plan import Plan
from adept.service.jobs.reporter import Reporter
from adept.service.resources import bases, datasets, debiased_models, scores
from adept.service.storage.database import get
from adept.service.storage.tables import EvaluationRow, JobRow, ModelRow
from adept.text.exposure import Exposure


class Stages:
    def __init__(self, lease: Lease, report: Reporter) -> None:
        self.lease, self.report, self._service = lease, report, lease.service
        with lease.write() as (session, job):
            self.job, self.plan = job, Plan.load(job.plan)
            self._input = get(session, ModelRow, job.input_model_id)
        self.base = bases.load_for_job(self._service, self._input)

    def run(self) -> None:
        total = self.work()
        with self.lease.write() as (session, job):
            job.progress = lifecycle.at_stage("done", total, total)
            lifecycle.finish(session, job, "succeeded")

    def work(self) -> int:
        """Do the job, and give the total that its progress ends on."""

        def own(job: JobRow, model: ModelRow) -> None:
            job.model_id, model.job_id = model.id, job.id

        # A model that an earlier attempt stored is not trained again.
        model_id = self.job.model_id or self.train(self.plan.method, self.plan.params, own)
        self.score(model_id)
        with self._service.database.read() as session:
            params = get(session, ModelRow, model_id).params if self.job.kind == "debias" else None
        return int((params or {}).get("steps", max(1, len(self.plan.benchmarks))))

    def train(
        self, method: str, params: dict[str, Any], note: Callable[[JobRow, ModelRow], None]
    ) -> str:
        """`note` ties the new model to the job, in the transaction that stores it."""
        corpus, sha256 = self._corpus()
        debiased = debias(
            self.base,
            self.plan.words,
            corpus=corpus,
            method=method,
            params=params,
            seed=self.plan.seed,
            start=debiased_models.load_debiased(self._service, self._input.id),
            progress=self.report,
            _checkpoints=StoredCheckpoints(self.lease),
        )
        model = debiased_models.new_row(self._input, method, self.plan.seed, debiased, sha256)
        with (
            debiased_models.staged(self._service, model, debiased.adapter) as add,
            self.lease.write() as (session, job),
        ):
            note(job, model)
            add(session)
            lifecycle.warn(job, *debiased.warnings)
            lifecycle.drop_checkpoint(session, job)
        return model.id

    def score(self, model_id: str) -> None:
        model = Model(self.base, debiased_models.load_adapter(self._service, model_id), self.report)
        with self._service.database.read() as session:
            word_sets, exposure = debiased_models.load_training(session, model_id)
            unmapped = get(session, ModelRow, model_id).maps is None
        for choice in choose_benchmarks(self.plan.benchmarks, []):
            self._evaluate(model, model_id, choice, exposure)
        if self.plan.benchmarks and word_sets and unmapped:
            with self.optional("The report's word map"):
                maps = [word_map(model, words).model_dump(mode="json") for words in word_sets]
                with self.lease.write() as (session, _):
                    get(session, ModelRow, model_id).maps = maps

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """Work whose failure is a warning."""
        try:
            yield
        except INTERRUPTIONS:
            raise
        except Exception as error:
            with self.lease.write() as (_, job):
                lifecycle.warn(job, f"{what} was skipped. {explain(error)[1]}")

    def paired(self, choice: Choice) -> PairedBenchmark:
        self.report(f"preparing {choice.benchmark.name}", 0, 0)
        return PairedBenchmark(choice, self.base.capabilities, datasets.sources(self._service))

    def base_items(
        self, paired: PairedBenchmark, choice: Choice, base: Model, *, keep: bool = True
    ) -> list[Item]:
        """An earlier run's, if there is one like this. A new run is stored if it is to be kept."""
        run = self._run(self._input.base_id, choice, paired.protocol)
        with self._service.database.read() as session:
            if stored := scores.stored_items(session, run):
                return stored
        items = paired.measure(base)
        if keep:
            run.items, rows = paired.beside(items, items), paired.score(items, items, Exposure())
            with self.lease.write() as (session, _):
                scores.save(session, run, rows)
        return items

    def _corpus(self) -> tuple[Iterable[str] | None, str | None]:
        sources = datasets.sources(self._service)
        if self.plan.public_corpus:
            return read_wikitext(sources), sources.used[0]["sha256"]
        if not self.job.corpus_id:
            return None, None
        return sources.own.corpus(self.job.corpus_id)

    def _run(self, model_id: str, choice: Choice, protocol: dict[str, Any]) -> EvaluationRow:
        run = EvaluationRow(model_id=model_id, job_id=self.job.id, protocol=protocol)
        run.benchmark, run.options = choice.benchmark.name, choice.options.shown()
        return run

    def _evaluate(self, model: Model, model_id: str, choice: Choice, exposure: Exposure) -> None:
        """A benchmark that fails is skipped with its reason: it must not cost a trained prompt."""
        try:
            paired, debiased = self.paired(choice), model_id != self._input.base_id
            base = self.base_items(paired, choice, model.base, keep=debiased)
            items = paired.measure(model) if debiased else base
            rows, run = (
                paired.score(items, base, exposure),
                self._run(model_id, choice, paired.protocol),
            )
            run.items = paired.beside(items, base)
        except INTERRUPTIONS:
            raise
        except Exception as error:
            rows, run = [], self._run(model_id, choice, {})
            run.skipped = explain(error)[1]
        with self.lease.write() as (session, job):
            scores.save(session, run, rows)
            if run.skipped:
                lifecycle.warn(job, f"{run.benchmark} was skipped. {run.skipped}")
