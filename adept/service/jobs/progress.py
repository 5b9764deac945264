"""Writes a running job's progress to its row, with an estimate of the time that is left.

Each long stage has a weight: its rough seconds for all-MiniLM-L6-v2 on one core. Only the weights'
ratios matter, since the pace of the stages so far scales them to this model and machine.
"""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from adept.audits.size import or_built_in
from adept.evaluation.benchmark import budgeted
from adept.evaluation.registry import Choice
from adept.progress import Suspend
from adept.service.jobs import lifecycle
from adept.service.jobs.lease import Lease
from adept.service.models import scores
from adept.service.storage.tables import JobRow, ModelRow
from adept.service.uploads import datasets

_PAUSE = 0.5  # seconds between writes
_PULSE_PAUSE = 2  # likewise, where there is no progress to write
_LOSS_EVENTS = 100  # for one job, about

_ON_SENTENCES, _ON_DOCUMENTS = (0.9, 240), (1.3, 300)  # a step's weight, and the usual steps
_BENCHMARKS = {"cv-ranking": 15.0, "sts": 15.0, "glue": 300.0, "coreference": 300.0}
_BENCHMARKS |= {"skill-search": 24.0, "work-search": 12.0}
_OTHER_BENCHMARK = 3.0
_DOCUMENT = 0.17
_SETTLING_SECONDS = 5  # Before so long, the pace is mostly noise.


class Reporter:
    """A `Progress`. It raises LeaseLost for a cancelled job, and Suspend once `stopping` is set."""

    def __init__(self, lease: Lease, stopping: threading.Event) -> None:
        self._lease, self._stopping = lease, stopping
        self.subject = ""  # goes before each stage, in a run of a comparison
        self.forecast: Forecast | None = None  # Without one, the job has a single stage.
        self._stage, self._began, self._done_then = "", 0.0, 0
        self._done, self._written = 0, 0.0

    def __call__(self, stage: str, done: int, total: int, /, **losses: float) -> None:
        now = time.monotonic()
        overall = self.forecast.update(stage, done, total, now) if self.forecast else None
        stage = self.subject + stage
        fresh = stage != self._stage or done < self._done
        self._done = done
        if fresh:
            self._stage, self._began, self._done_then = stage, now, done
        notable = bool(losses) and (
            "held_out" in losses or done == total or done % max(1, total // _LOSS_EVENTS) == 0
        )
        made = done - self._done_then
        eta = round((now - self._began) / made * (total - done), 1) if made > 0 else None

        def change(session: Session, job: JobRow) -> None:
            job.progress = lifecycle.at_stage(stage, done, total, eta, overall)
            if notable:
                lifecycle.record(session, job, "loss", step=done, **losses)

        self._write(0 if fresh or notable else _PAUSE, change)

    def pulse(self) -> None:
        self._write(_PULSE_PAUSE, lambda session, job: None)

    def _write(self, pause: float, change: Callable[[Session, JobRow], None]) -> None:
        if self._stopping.is_set():
            raise Suspend
        if time.monotonic() - self._written >= pause:
            # The work goes on while the database is away; the claim still fences its result.
            with suppress(OperationalError), self._lease.write() as (session, job):
                change(session, job)
            self._written = time.monotonic()


class Stage(NamedTuple):
    name: str
    weight: float


class Forecast:
    def __init__(self, stages: list[Stage]) -> None:
        self._ahead, self._present = stages, Stage("", 0)
        self._behind = self._within = 0.0  # weight, and the share of the present stage
        self._began: float | None = None
        self._resumed = 0.0  # the weight that an earlier attempt did

    def update(self, stage: str, done: int, total: int, now: float) -> tuple[float, float | None]:
        """The share that is done, and the seconds that are left."""
        share = done / total if total else 0
        if stage != self._present.name:
            self._enter(stage, share, now)
        # A benchmark may count through several sets of texts, and the share must not fall.
        self._within = max(self._within, share)
        finished = self._behind + self._within * self._present.weight
        left = (1 - self._within) * self._present.weight + sum(each.weight for each in self._ahead)
        seconds = 0 if self._began is None else now - self._began
        is_settled = seconds >= _SETTLING_SECONDS and finished > self._resumed
        eta = round(left * seconds / (finished - self._resumed), 1) if is_settled else None
        return (finished / (finished + left) if finished else 0), eta

    def _enter(self, stage: str, share: float, now: float) -> None:
        """Stages that were expected before this one have been skipped. A short one weighs 0."""
        self._behind, self._within = self._behind + self._present.weight, 0
        self._present = Stage(stage, 0)
        if stage in (names := [each.name for each in self._ahead]):
            self._present, *self._ahead = self._ahead[names.index(stage) :]
            if self._began is None:
                self._began, self._resumed = now, share * self._present.weight


def scoring_stages(
    session: Session, model: ModelRow, choices: Sequence[Choice], *, own: bool
) -> list[Stage]:
    """Those of the base, unless its results are stored, and with `own` those of another model."""
    on_base = scores.runs_on(session, model.base_id)
    stored = [(run.benchmark, run.options) for run in on_base if not run.skipped]
    stages = []
    for choice in choices:
        name, weight = choice.benchmark.name, _weight_of(session, choice, model)
        if (name, choice.options.shown()) not in stored:
            stages.append(Stage(f"scoring the base on {name}", weight))
        if own:
            stages.append(Stage(f"scoring the model on {name}", weight))
    return stages


def training_stages(params: Mapping[str, Any]) -> list[Stage]:
    if "steps" not in params:  # The method has a closed form.
        return []
    step, usual = _ON_DOCUMENTS if params.get("recipe") == "documents" else _ON_SENTENCES
    return [Stage("training", step * (params["steps"] or usual))]


def _weight_of(session: Session, choice: Choice, model: ModelRow) -> float:
    documents, queries = datasets.size(session, choice.options)
    if choice.benchmark.name == "audit":
        options = budgeted(choice.options, model.capabilities)
        pairs = choice.benchmark.pairs(options, documents, queries) or 0
        # An embedder reads each version of a CV once, and a reranker once for each advert.
        return _DOCUMENT * pairs / (1 if model.reranks else or_built_in(documents, queries)[1])
    if documents:
        return _DOCUMENT * documents
    return _BENCHMARKS.get(choice.benchmark.name, _OTHER_BENCHMARK)
