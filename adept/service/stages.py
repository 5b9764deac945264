"""The two stages of a job: training, and scoring."""

from collections.abc import Iterable
from functools import lru_cache, partial

from adept.benchmarks import Choice, choose_benchmarks
from adept.benchmarks.trial import Trial
from adept.benchmarks.wikitext import read_wikitext
from adept.encoders.encoder import Encoder
from adept.encoders.model import Model
from adept.encoders.source import Source
from adept.pipeline import debias
from adept.service import catalogue, datasets, lifecycle, models, scores
from adept.service.checkpoints import StoredCheckpoints
from adept.service.corpora import StoredSentences
from adept.service.database import get
from adept.service.faults import INTERRUPTIONS, explain
from adept.service.lease import Lease
from adept.service.plan import Plan
from adept.service.reporter import Reporter
from adept.service.tables import CorpusRow, EvaluationRow, ModelRow
from adept.text.exposure import Exposure


@lru_cache(maxsize=1)
def _load(source: Source, device: str) -> Encoder:
    return Encoder(source, device=device)


class Stages:
    def __init__(self, lease: Lease, report: Reporter) -> None:
        self._lease, self._report, self._service = lease, report, lease.service
        with lease.write() as (session, job):
            self._job, self._plan = job, Plan.load(job.plan)
            self._input = get(session, ModelRow, job.input_model_id)
        self._base_id = self._input.base_model_id or self._input.id
        settings = self._service.settings
        self._encoder = _load(catalogue.source_of(settings, self._input), settings.device)

    def run(self) -> None:
        # A model that an earlier attempt stored is not trained again.
        model_id = self._job.model_id or self._train()
        model = Model(self._encoder, models.load_adapter(self._service, model_id), self._report)
        with self._service.database.read() as session:
            exposure = models.load_training(session, model_id)[1]
        choices = choose_benchmarks(self._plan.benchmarks, [])
        for choice in choices:
            self._evaluate(model, model_id, choice, exposure)
        with self._lease.write() as (session, job):
            params = get(session, ModelRow, model_id).params if job.kind == "debias" else None
            total = (params or {}).get("steps", len(choices))
            job.progress = lifecycle.at_stage("done", total, total)
            lifecycle.finish(session, job, "succeeded")

    def _train(self) -> str:
        plan = self._plan
        corpus, sha256 = self._corpus()
        debiased = debias(
            self._encoder,
            plan.words,
            corpus=corpus,
            method=plan.method,
            params=plan.params,
            seed=plan.seed,
            progress=self._report,
            _checkpoints=StoredCheckpoints(self._lease),
        )
        model = models.new_row(self._input, plan.method, plan.seed, debiased, sha256)
        model.job_id = self._job.id
        with (
            models.staged(self._service, model, debiased.adapter) as add,
            self._lease.write() as (session, job),
        ):
            add(session)
            job.model_id = model.id
            lifecycle.warn(job, *debiased.warnings)
            lifecycle.drop_checkpoint(session, job)
        return model.id

    def _corpus(self) -> tuple[Iterable[str] | None, str | None]:
        if self._plan.public_corpus:
            sources = datasets.sources(self._service)
            return read_wikitext(sources), sources.used[0]["sha256"]
        if not self._job.corpus_id:
            return None, None
        with self._service.database.read() as session:
            row = get(session, CorpusRow, self._job.corpus_id)
        return StoredSentences(self._service.store, row), row.sha256

    def _evaluate(self, model: Model, model_id: str, choice: Choice, exposure: Exposure) -> None:
        """A benchmark that fails is skipped with its reason: it must not cost a trained prompt."""
        name, options, base_id = choice.benchmark.name, choice.options.shown(), self._base_id
        new_run = partial(EvaluationRow, job_id=self._job.id, benchmark=name, options=options)
        own_run = partial(new_run, model_id=model_id)
        self._report(f"preparing {name}", 0, 0)
        try:
            trial = Trial(choice, self._encoder.capabilities, datasets.sources(self._service))
            with self._service.database.read() as session:
                stored = scores.stored_items(session, base_id, name, options, trial.protocol)
            base = stored or trial.measure(model.base)
            if not stored and model_id != base_id:
                rows = trial.score(base, base, Exposure())
                run = new_run(model_id=base_id, protocol=trial.protocol)
                run.items = trial.beside(base, base)
                with self._lease.write() as (session, _):
                    scores.save(session, run, rows)
            items = base if model_id == base_id else trial.measure(model)
            rows = trial.score(items, base, exposure)
            run = own_run(protocol=trial.protocol, items=trial.beside(items, base))
        except INTERRUPTIONS:
            raise
        except Exception as error:
            rows, run = [], own_run(protocol={}, skipped=explain(error)[1])
        with self._lease.write() as (session, job):
            scores.save(session, run, rows)
            if run.skipped:
                lifecycle.warn(job, f"{name} was skipped. {run.skipped}")
