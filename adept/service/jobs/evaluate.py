"""An evaluate job: benchmarks on a model and its base. Jobs that train end with the same."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field, Tag
from sqlalchemy.orm import Session

from adept.audits.options import AuditOptions
from adept.audits.size import outlook_for
from adept.decision import choose_margins
from adept.encoders.device import is_fatal
from adept.encoders.model import Model
from adept.errors import InvalidInput
from adept.evaluation import wikitext
from adept.evaluation.benchmark import Item, budgeted
from adept.evaluation.datasets import check_reranks
from adept.evaluation.loop import Run, run_benchmarks
from adept.evaluation.registry import Choice, Wanted, choose_benchmarks, count_pairs, has_audit
from adept.evaluation.word_maps import word_map
from adept.faults import explain
from adept.readers.word_sets import parse_word_set
from adept.schemas.common import Text, either
from adept.schemas.findings import Findings
from adept.schemas.jobs import Words
from adept.schemas.reading import Reading
from adept.schemas.texts import Instructions, LongTexts
from adept.service import limits
from adept.service.jobs import lifecycle
from adept.service.jobs.base import BaseRequest, ModelPlan, Planning
from adept.service.jobs.lease import INTERRUPTIONS, Lease
from adept.service.jobs.progress import Forecast, Reporter, Stage, scoring_stages
from adept.service.models import catalogue, debiased, loading, scores
from adept.service.models.planned import PlannedBenchmarks
from adept.service.settings import Settings
from adept.service.storage.database import get
from adept.service.storage.tables import JobRow, JobUploadRow, ModelRow
from adept.service.uploads import corpora, datasets, word_sets
from adept.service.uploads.sources import sources_of
from adept.text.builtin import IDENTITY, BuiltIn, expanded, is_about_applicants
from adept.text.exposure import Exposure
from adept.text.wordset import WordSet

Seed = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
_Benchmark = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[dict[str, Any], Tag("<object>")],
    either('a name or {"name": ..., and options}'),
]


class ScoringRequest(BaseRequest):
    """The fields of every job that runs benchmarks."""

    words: Words | None = Field(
        default=None, description="As for a debias job. By default, the model's own."
    )
    instructions: Instructions | None = Field(
        default=None,
        description="A side that is left out is the model's own. A new model keeps them; an "
        "evaluate job changes nothing in its model.",
    )
    seed: Seed = Field(default=0, description="Of training. Benchmarks fix their own.")
    benchmarks: list[_Benchmark] | None = Field(
        default=None,
        max_length=64,
        description="See GET /benchmarks. Omit it for a quick default set; [] runs none.",
    )
    margins: dict[Text, Annotated[float, Field(ge=0, le=1)]] | None = Field(
        default=None,
        description="For the verdict, as shares: `bias`, the least change that counts, and the "
        "most that may be lost on `quality` or on one benchmark, such as `sts`. They replace the "
        "margins that an earlier job set for the model.",
    )

    def columns(self, model: ModelRow) -> dict[str, object]:
        return {"model_id": model.id, "margins": self.margins}

    def require_a_benchmark(self) -> None:
        if self.benchmarks == []:
            message = f"This {self.kind} job needs a benchmark. Name one, or omit benchmarks."
            raise InvalidInput("invalid_value", message, "benchmarks")

    def scoring(self, planning: Planning, usual: LongTexts | None) -> dict[str, Any]:
        """The plan's settings and words. `usual` is how a base reads, unless the request says."""
        choose_margins(self.margins or {})
        model = planning.model
        if self.instructions and model.instructions is None:
            message = "Word vectors take no instructions. Remove them."
            raise InvalidInput("invalid_value", message, "instructions")
        long_texts = self.long_texts or (None if model.base_model_id else usual)
        own = model.reading.changed(self.instructions, long_texts)
        words = earlier_words(planning.session, model) if self.words is None else []
        for given in expanded([] if self.words is None else self.words):
            if (resolved := _resolved(planning, given)) not in words:
                words.append(resolved)
        return {"settings": own, "precision": planning.settings.scoring_precision, "words": words}

    def choose_benchmarks(
        self, planning: Planning, scored: Sequence[BuiltIn | WordSet], *, alone: bool = False
    ) -> list[Choice]:
        """`alone` is for a base with no other model beside it."""

        def with_words(number: int, entry: Wanted) -> Wanted:
            if isinstance(entry, str) or entry.get("words", IDENTITY) == IDENTITY:
                return entry
            words: Any = entry["words"]
            if not isinstance(words, str):
                words = parse_word_set(words, "benchmarks", number, "words")
            return {**entry, "words": _resolved(planning, words)}

        given = self.benchmarks
        wanted = None if given is None else [with_words(*each) for each in enumerate(given)]
        choices = choose_benchmarks(wanted, scored, planning.model.capabilities)
        choices = [_planned_audit(planning, *each) for each in enumerate(choices)]
        if planning.model.reranks:
            planning.warnings.extend(_pair_warnings(planning.session, choices, alone=alone))
        return choices


class EvaluateRequest(ScoringRequest):
    """Score a model without training."""

    kind: Literal["evaluate"]

    def plan(self, planning: Planning) -> "EvaluatePlan":
        self.require_a_benchmark()
        # The audit asks about the search that is run today: the model's own files, or an alias.
        as_its_files_say = has_audit(self.benchmarks) and not catalogue.is_alias(self.model)
        plan = EvaluatePlan(**self.scoring(planning, "truncate" if as_its_files_say else None))
        alone = planning.model.base_model_id is None
        plan.set_benchmarks(self.choose_benchmarks(planning, plan.words, alone=alone))
        return plan


class EvaluatePlan(ModelPlan, PlannedBenchmarks):
    def lock_uploads(self, session: Session, settings: Settings, job: JobRow) -> list[JobUploadRow]:
        use, uses = partial(JobUploadRow, job_id=job.id), []
        if job.corpus_id is not None:
            uses.append(use(corpus_id=corpora.locked(session, job.corpus_id).id))
        for _, options in self.chosen_benchmarks():
            limits.check(settings, "steps", options.steps(), "steps", "benchmarks")
            datasets.check(session, options)
            if dataset := getattr(options, "dataset", None):
                uses.append(use(dataset_id=dataset))
            if (corpus := getattr(options, "corpus", wikitext.NAME)) != wikitext.NAME:
                uses.append(use(corpus_id=corpora.locked(session, corpus).id))
        return uses

    def stages(self, session: Session, model: ModelRow) -> list[Stage]:
        is_debiased = model.base_model_id is not None
        return scoring_stages(session, model, self.chosen_benchmarks(), own=is_debiased)

    def run(self, lease: Lease, report: Reporter) -> None:
        scoring = Scoring(self, lease, report)
        scoring.score(scoring.input.id)
        lease.succeed(max(1, len(self.benchmarks)))


def earlier_words(session: Session, model: ModelRow) -> list[BuiltIn | WordSet]:
    """Those that a job's model is debiased for already."""
    return debiased.word_sets(session, model.id) if model.base_model_id else []


def _resolved(planning: Planning, given: str | WordSet) -> BuiltIn | WordSet:
    words, warnings = word_sets.resolve(planning.session, planning.settings, given)
    planning.warnings.extend(warnings)
    return words


def _planned_audit(planning: Planning, number: int, choice: Choice) -> Choice:
    """Notes an audit's outlook, and fixes what the name of any second stage means."""
    if not isinstance(options := choice.options, AuditOptions):
        return choice
    if options.rerank:
        try:
            if planning.model.reranks:
                message = "The first stage must be an embedder. Give the reranker only in rerank."
                raise InvalidInput("unsupported_model", message)
            second = planning.resolve(options.rerank.model)
            check_reranks(options.rerank.model, reranks=second.reranks)
        except InvalidInput as error:
            raise error.inside(f"benchmarks.{number}.rerank") from error
        name = second.id if second.base_model_id else f"{second.name}@{second.revision}"
        rerank = options.rerank.model_copy(update={"model": name})
        options = options.model_copy(update={"rerank": rerank})
    counts = (each or 0 for each in datasets.size(planning.session, options))
    planning.outlooks.append(outlook_for(budgeted(options, planning.model.capabilities), *counts))
    return choice._replace(options=options)


def _pair_warnings(session: Session, choices: Sequence[Choice], *, alone: bool) -> Iterator[str]:
    """What a reranker's benchmarks will cost."""
    for choice in choices:
        if pairs := count_pairs(choice, *datasets.size(session, choice.options)):
            who = "The reranker" if alone else "Each model, and the base,"
            yield (
                f"{choice.benchmark.name}: {who} will score up to {pairs:,} pairs of a query and a "
                "document, at one pass for each, or for each window of a long document. The option "
                "max_pairs sets the budget."
            )


class Scoring:
    """One attempt at a plan's benchmarks. `start` is the model that the job was given."""

    def __init__(self, plan: EvaluatePlan, lease: Lease, report: Reporter) -> None:
        self.plan, self.lease, self.report, self.service = plan, lease, report, lease.service
        with lease.write() as (session, job):
            self.job, self.input = job, get(session, ModelRow, str(job.input_model_id))
            report.forecast = Forecast(plan.stages(session, self.input))
        self._datasets = {each["dataset"] for each in plan.benchmarks if each.get("dataset")}
        self.start = loading.load_with_training(self.service, self.input, plan.settings)

    def to_score(self, row: ModelRow) -> Model:
        """With what its training saw of this job's data sets."""
        model = loading.load_with_training(self.service, row, self.start.reading, self._datasets)
        return replace(model, progress=self.report)

    def score(self, model_id: str) -> None:
        with self.service.database.read() as session:
            row = get(session, ModelRow, model_id)
            unmapped = row.maps is None
        model, choices = self.to_score(row), self.plan.chosen_benchmarks()
        for run in self.run_benchmarks(model, choices, model.exposure):
            with self.lease.write() as (session, job):
                scores.save(session, model_id, job.id, run, model.reading)
        # A map is of words, which a job on applicants leaves as they were.
        of_words = model.words and not is_about_applicants(model.words, model.capabilities)
        if choices and unmapped and of_words:
            self._map_words(model, model_id)

    def _map_words(self, model: Model, model_id: str) -> None:
        """The report can do without its maps, so a failure is only a warning."""
        try:
            maps = [word_map(model, words).model_dump(mode="json") for words in model.words]
        except Exception as error:
            if isinstance(error, INTERRUPTIONS) or is_fatal(error):
                raise
            with self.lease.write() as (_, job):
                lifecycle.warn(job, f"The report's word map was skipped. {explain(error)[1]}")
        else:
            with self.lease.write() as (session, _):
                get(session, ModelRow, model_id).maps = maps

    def run_benchmarks(
        self, model: Model, choices: Sequence[Choice], exposure: Exposure
    ) -> Iterator[Run]:
        """The job takes on their warnings, and warns of each one that is skipped."""
        second = partial(
            loading.load_second_stage, self.service, model.reading, self.plan.precision
        )
        sources = sources_of(self.service, second)
        storage = _BaseRuns(self.lease, self.input.base_id, model.reading)
        model = loading.with_recent_windows(model, self._datasets).in_precision(self.plan.precision)
        for run in run_benchmarks(model, choices, sources, exposure, storage):
            warnings = [f"{run.benchmark}: {warning}" for warning in run.warnings]
            if run.skipped:
                warnings.append(f"{run.benchmark} was skipped. {run.skipped}")
            if warnings:
                with self.lease.write() as (_, job):
                    lifecycle.warn(job, *warnings)
            yield run


@dataclass(frozen=True)
class _BaseRuns:
    """The evaluation loop's `Storage`, in the database."""

    lease: Lease
    base_id: str
    reading: Reading
    interruptions = INTERRUPTIONS

    def base_items(self, like: Run) -> list[Item] | Findings | None:
        with self.lease.service.database.read() as session:
            return scores.stored_items(session, self.base_id, like)

    def save_base(self, run: Run) -> None:
        with self.lease.write() as (session, job):
            scores.save(session, self.base_id, job.id, run, self.reading)
