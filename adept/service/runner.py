"""Runs one job from its claim to its end."""

import logging
import threading
from functools import lru_cache

from sqlalchemy.exc import OperationalError

from adept.benchmarks import Choice, choose_benchmarks
from adept.benchmarks.scoring import score
from adept.encoders.encoder import Encoder
from adept.encoders.model import Model
from adept.encoders.source import Source
from adept.errors import AdeptError
from adept.pipeline import debias
from adept.service import catalogue, lifecycle, models, scores
from adept.service.context import Service
from adept.service.corpora import StoredSentences
from adept.service.database import get
from adept.service.lease import RENEWALS, Lease, LeaseLost
from adept.service.logs import describe
from adept.service.periodic import every
from adept.service.plan import Plan
from adept.service.reporter import Reporter, WorkerStopping
from adept.service.tables import CorpusRow, ModelRow
from adept.text.exposure import Exposure

log = logging.getLogger(__name__)

# These say nothing about the job itself, so they are never recorded as its failure.
_INTERRUPTIONS = (LeaseLost, WorkerStopping, OperationalError)


def run_job(service: Service, job_id: str, stopping: threading.Event) -> None:
    try:
        lease = Lease.take(service, job_id)
        if lease is not None:
            log.info("job %s started", job_id)
            with every(service.settings.lease_seconds / RENEWALS, lease.renew, "lease"):
                log.info("job %s %s", job_id, _attempt(lease, stopping))
    except LeaseLost:
        log.info("job %s was cancelled or has another worker", job_id)
    except OperationalError:
        log.warning("job %s lost the database; it will be queued again", job_id)


def _attempt(lease: Lease, stopping: threading.Event) -> str:
    try:
        _Run(lease, Reporter(lease, stopping)).finish()
    except WorkerStopping:
        lease.hand_back()
        return "was handed back"
    except _INTERRUPTIONS:
        raise
    except Exception as error:
        code, message = _explain(lease.job_id, error)
        lease.fail(code, message)
        return f"failed: {code}"
    return "succeeded"


def _explain(job_id: str, error: Exception) -> tuple[str, str]:
    if isinstance(error, AdeptError):
        return error.code, error.message
    log.error("job %s met %s", job_id, describe(error))
    return "internal_error", f"The worker met a {type(error).__name__}. Its log has the details."


@lru_cache(maxsize=1)
def _load(source: Source, device: str) -> Encoder:
    return Encoder(source, device=device)


class _Run:
    def __init__(self, lease: Lease, report: Reporter) -> None:
        self._lease, self._report, self._service = lease, report, lease.service
        with lease.write() as (session, job):
            self._job, self._plan = job, Plan.load(job.plan)
            self._input = get(session, ModelRow, job.input_model_id)
        self._base_id = self._input.base_model_id or self._input.id
        settings = self._service.settings
        self._encoder = _load(catalogue.source_of(settings, self._input), settings.device)

    def finish(self) -> None:
        # A model that an earlier attempt stored is not trained again.
        model_id = self._job.model_id or self._train()
        choices = choose_benchmarks(self._plan.benchmarks, [])
        for done, choice in enumerate(choices):
            self._evaluate(model_id, choice, done, len(choices))
        with self._lease.write() as (session, job):
            params = get(session, ModelRow, model_id).params if job.kind == "debias" else None
            total = (params or {}).get("steps", len(choices))
            job.progress = lifecycle.at_stage("done", total, total)
            lifecycle.finish(session, job, "succeeded")

    def _train(self) -> str:
        corpus, plan = None, self._plan
        if self._job.corpus_id:
            with self._service.database.read() as session:
                row = get(session, CorpusRow, self._job.corpus_id)
            corpus = StoredSentences(self._service.store, row)
        debiased = debias(
            self._encoder,
            plan.words,
            corpus=corpus,
            method=plan.method,
            params=plan.params,
            seed=plan.seed,
            progress=self._report,
        )
        sha256 = corpus.row.sha256 if corpus else None
        model = models.new_model(self._input, self._job.id, plan, debiased, sha256)
        with self._lease.write() as (session, job):
            session.add(model)
            job.model_id, job.warnings = model.id, job.warnings + debiased.warnings
        return model.id

    def _evaluate(self, model_id: str, choice: Choice, done: int, total: int) -> None:
        """A benchmark that fails is skipped with its reason: it must not cost a trained prompt."""
        with self._service.database.read() as session:
            adapter = models.load_adapter(session, model_id)
            exposure = models.load_training(session, model_id)[1]
        model = Model(self._encoder, adapter, lambda *_, **__: self._report("scoring", done, total))
        try:
            self._score(model, model_id, choice, exposure)
        except _INTERRUPTIONS:
            raise
        except Exception as error:
            reason = _explain(self._job.id, error)[1]
            with self._lease.write() as (session, job):
                scores.save(session, model_id, job.id, choice, skipped=reason)
                job.warnings = [*job.warnings, f"{choice.benchmark.name} was skipped. {reason}"]

    def _score(self, model: Model, model_id: str, choice: Choice, exposure: Exposure) -> None:
        benchmark, options = choice
        with self._service.database.read() as session:
            stored = scores.stored_items(session, self._base_id, choice)
        base_items = stored or benchmark.measure(model.base, options)
        results = {}
        if not stored or model_id == self._base_id:
            results[self._base_id] = base_items, score(choice, base_items, base_items, Exposure())
        if model_id != self._base_id:
            items = benchmark.measure(model, options)
            results[model_id] = items, score(choice, items, base_items, exposure)
        with self._lease.write() as (session, job):
            for id, (items, rows) in results.items():
                scores.save(session, id, job.id, choice, items=items, scores=rows)
