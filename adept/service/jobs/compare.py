"""A compare job: a run for each method on each seed, and one for the control.

Each run is a job of its own, whose `result` has one row. The comparison gathers them into a table.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from pydantic import Field, Tag
from sqlalchemy.orm import Session

from adept.decision import Evidence, decide
from adept.decision.comparison import conclude, with_decision
from adept.decision.seeds import across_seeds
from adept.errors import InvalidInput
from adept.evaluation.control import run_control
from adept.schemas.common import Request, Text, either
from adept.schemas.comparisons import CONTROL, Compared, Comparison, SeedRun
from adept.schemas.jobs import JobProgress
from adept.schemas.policies import Policy
from adept.service.jobs import lifecycle
from adept.service.jobs.base import Planning
from adept.service.jobs.debias import Params, Training, TrainingPlan, TrainingRequest
from adept.service.jobs.evaluate import Seed
from adept.service.jobs.lease import Lease
from adept.service.jobs.progress import Reporter, Stage, scoring_stages, training_stages
from adept.service.models import debiased, decisions
from adept.service.settings import Settings
from adept.service.storage.database import get
from adept.service.storage.tables import UNFINISHED, JobRow, ModelRow
from adept.service.uploads.sources import sources_of
from adept.text.builtin import chained
from adept.text.split import label
from adept.training.held_out import hold_out


class MethodEntry(Request):
    name: Text
    params: Params = Field(default={})


_Method = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[MethodEntry, Tag("<object>")],
    either('a name or {"name": ..., "params": ...}'),
]


class CompareRequest(TrainingRequest):
    """Train and score several methods beside redaction, and recommend one."""

    kind: Literal["compare"]
    methods: list[_Method] = Field(
        min_length=1, max_length=16, description="Give names from GET /methods, or with `params`."
    )
    seeds: list[Seed] | None = Field(
        default=None,
        min_length=1,
        max_length=16,
        description="Instead of `seed`. Each method runs on each of them.",
    )

    def places_in_queue(self, settings: Settings) -> int:
        runs = len(self.methods) * len(self.seeds or [self.seed]) + 1
        if runs > settings.max_queued_jobs:  # Waiting would not help.
            raise InvalidInput(
                "too_many_runs",
                f"With its control this comparison has {runs} runs, and the queue holds "
                f"{settings.max_queued_jobs:,}. Give fewer seeds or methods, or raise "
                "ADEPT_MAX_QUEUED_JOBS.",
                "seeds" if self.seeds else "methods",
            )
        return runs

    def plan(self, planning: Planning) -> "ComparePlan":
        self.require_a_benchmark()
        seeds = self.seeds or []
        if seeds and "seed" in self.model_fields_set:
            raise InvalidInput("invalid_value", "Give seed or seeds, and not both.", "seeds")
        if len(set(seeds)) < len(seeds):
            message = "The seeds must differ: the same seed gives the same model again."
            raise InvalidInput("invalid_value", message, "seeds")
        plan = ComparePlan(**self.training(planning), methods=[], seeds=seeds)
        for number, entry in enumerate(self.methods):
            name, given = (entry, {}) if isinstance(entry, str) else (entry.name, entry.params)
            try:
                plan.methods.append((name, self.checked(planning, plan, name, given)))
            except InvalidInput as error:
                raise error.inside(f"methods.{number}") from error
        self.add_benchmarks(planning, plan)
        return plan


class ComparePlan(TrainingPlan):
    """A run's has one method, or none for the control."""

    methods: list[tuple[str, Params]]
    seeds: list[int]  # empty where the request gave none; the table then lists no `runs`

    def all_params(self) -> list[Params]:
        return [params for _, params in self.methods]

    def split(self, job: JobRow, room: int) -> list[JobRow]:
        # The control goes first: it stores the base's scores while other workers are training.
        runs = [self.run_of(job, methods=[])] + [
            self.run_of(job, methods=[method], seed=seed)
            for seed in self.seeds or [self.seed]
            for method in self.methods
        ]
        job.result = Comparison(rows=self._rows(runs, [])).model_dump(mode="json")
        job.progress = lifecycle.at_stage("queued", 0, len(runs))
        return runs

    def gather(self, session: Session, job: JobRow, runs: Sequence[JobRow]) -> None:
        """The comparison goes on without a run that fails or is cancelled."""
        topics = self.topics(session, job)
        result = Comparison(rows=self._rows(runs, topics))
        *methods, _ = result.rows
        if job.status in UNFINISHED:  # A cancelled one only keeps its table.
            lifecycle.warn(job, *(each for row in methods for each in _failures(row)))
            job.progress = _progress(runs)
            if all(run.status not in UNFINISHED for run in runs):
                if all(row.error for row in methods):
                    message = f"No method ran. {methods[0].error}"
                    error = {"code": "all_methods_failed", "message": message}
                    lifecycle.finish(session, job, "failed", error)
                else:
                    result = conclude(result.rows, topics)
                    lifecycle.finish(session, job, "succeeded")
        job.result = result.model_dump(mode="json")

    def topics(self, session: Session, job: JobRow) -> list[str]:
        """The labels of the word sets that its models are debiased for."""
        earlier = debiased.word_sets(session, str(job.input_model_id))
        return list(map(label, chained(earlier, self.words)))

    def _rows(self, runs: Sequence[JobRow], topics: Sequence[str]) -> list[Compared]:
        """The table, from the runs in the order of `split`."""
        control, *trained = runs
        rows = []
        for number, (method, params) in enumerate(self.methods):
            own = [_row(run, method, params) for run in trained[number :: len(self.methods)]]
            # Training fills in the parameters that were left to the method.
            row = next((each for each in own if each.model_id), own[0])
            if self.seeds:
                pairs = zip(self.seeds, own, strict=True)
                row = across_seeds(row, [SeedRun(seed=s, **dict(r)) for s, r in pairs], topics)
            rows.append(row)
        return [*rows, _row(control, CONTROL, {})]

    def stages(self, session: Session, model: ModelRow) -> list[Stage]:
        scoring = scoring_stages(session, model, self.chosen_benchmarks(), own=True)
        return [each for _, params in self.methods for each in training_stages(params)] + scoring

    def run(self, lease: Lease, report: Reporter) -> None:
        run = _Run(self, lease, report)
        row = run.method(*self.methods[0]) if self.methods else run.control()
        with lease.write() as (_, job):
            job.result = Comparison(rows=[row]).model_dump(mode="json")
        lease.succeed(1)


def _row(run: JobRow, method: str, params: Params) -> Compared:
    """A run's, as far as it has got."""
    stored = Comparison.model_validate(run.result or {}).rows
    row = stored[0] if stored else Compared(method=method, params=params)
    row.job_id = run.id
    if run.status in ("failed", "cancelled"):
        row.error = run.error["message"] if run.error else "The run was cancelled."
    return row


def _failures(row: Compared) -> list[str]:
    if not row.runs:
        return [f"{row.method} failed. {row.error}"] if row.error else []
    failed = [run for run in row.runs if run.error]
    return [f"{row.method} has no result for seed {run.seed}. {run.error}" for run in failed]


def _progress(runs: Sequence[JobRow]) -> dict[str, object]:
    """The runs that wait are taken to be as long as those that are running."""
    running = [JobProgress(**run.progress) for run in runs if run.status == "running"]
    unfinished = sum(run.status in UNFINISHED for run in runs)
    left = unfinished - sum(each.overall_share for each in running)
    speed = sum(
        (1 - p.overall_share) / p.overall_eta_seconds for p in running if p.overall_eta_seconds
    )
    stage = "; ".join(each.stage for each in running) or ("queued" if unfinished else "done")
    overall = 1 - left / len(runs), round(left / speed, 1) if speed else None
    return lifecycle.at_stage(stage, len(runs) - unfinished, len(runs), None, overall)


class _Run(Training):
    """One attempt at a run."""

    plan: ComparePlan

    def __init__(self, plan: ComparePlan, lease: Lease, report: Reporter) -> None:
        super().__init__(plan, lease, report)
        self._policy = Policy(margins=self.job.margins or {})
        self._precision = self.start.in_precision(plan.precision).precision

    def method(self, method: str, params: Params) -> Compared:
        title = f"{method}, seed {self.plan.seed}" if self.plan.seeds else method
        self.report.subject = f"{title}: "
        row, began = _row(self.job, method, params), time.monotonic()

        def note(job: JobRow, model: ModelRow) -> None:
            model.label = job.name and f"{job.name} ({title})"
            model.provenance = (model.provenance or {}) | {"compare_job_id": job.parent_id}
            row.model_id, row.params = model.id, model.params or {}
            row.seconds = round(time.monotonic() - began, 1)
            job.result = Comparison(rows=[row]).model_dump(mode="json")

        model_id = row.model_id or self.train(method, params, note)
        if not row.verdict:
            self.score(model_id)
        with self.service.database.read() as session:
            model = get(session, ModelRow, model_id)
            found = decisions.evidence(session, self.service.settings, model)
        # Its scoring has ended, although this job has not.
        return self._decided(row, replace(found, pending=(), precision=self._precision))

    def control(self) -> Compared:
        self.report.subject = f"{CONTROL}: "
        start = self.to_score(self.input)
        runs, names = run_control(
            start,
            self.plan.words,
            hold_out(self.plan.words)[0],
            self.plan.chosen_benchmarks(),
            sources_of(self.service),
            partial(self.run_benchmarks, exposure=start.exposure),
        )
        with self.service.database.read() as session:
            topics = self.plan.topics(session, self.job)
        found = Evidence.of_runs(
            runs,
            self.job.id,
            topics=topics,
            capabilities=self.start.capabilities,
            precision=self._precision,
        )
        return self._decided(Compared(method=CONTROL, names=names), found)

    def _decided(self, row: Compared, found: Evidence) -> Compared:
        return with_decision(row, found.scores, found.skipped, decide(found, self._policy))
