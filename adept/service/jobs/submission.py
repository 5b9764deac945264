"""Accepts a job. What can be known now is refused now, and a refusal stores nothing."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import starmap
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from adept.errors import Busy, InvalidInput, listed
from adept.evaluation import wikitext
from adept.evaluation.pairs import count_pairs
from adept.evaluation.registry import Choice, Wanted, choose_benchmarks
from adept.evaluation.verdict import choose_margins
from adept.methods import check_method
from adept.readers.corpus import Document
from adept.readers.word_sets import parse_word_set
from adept.schemas.jobs import InlineCorpus, JobRequest, MethodEntry
from adept.service import limits
from adept.service.context import Service
from adept.service.jobs import fan_out, lifecycle
from adept.service.jobs.idempotency import Receipt
from adept.service.jobs.plan import Plan
from adept.service.logs import tagged
from adept.service.resources import catalogue, corpora, datasets, debiased_models, word_sets
from adept.service.resources.model_settings import ModelSettings
from adept.service.settings import Settings
from adept.service.storage.database import find
from adept.service.storage.tables import CorpusRow, DatasetRow, JobRow, ModelRow, new_id
from adept.text.builtin import IDENTITY, BuiltIn, chained, expanded
from adept.text.wordset import WordSet
from adept.training.held_out import hold_out

log = logging.getLogger(__name__)

Params = dict[str, Any]


def submit(
    service: Service,
    request: JobRequest,
    idempotency_key: str | None = None,
    warnings: Sequence[str] = (),
) -> JobRow:
    """`warnings` are about the job's inputs, and are shown with its own."""
    receipt = Receipt.of(idempotency_key, request) if idempotency_key else None
    if receipt and (job := receipt.earlier_job(service)):
        return job
    try:
        job, to_send = _store(service, request, receipt, warnings)
    except (IntegrityError, Busy):
        # A twin of this request may have been stored in the meantime.
        if receipt and (job := receipt.earlier_job(service)):
            return job
        raise
    with tagged(job_id=job.id):
        log.info("job queued")
    service.queue.send(*to_send)  # after the commit, so that a worker finds the rows
    return job


def _check_room(session: Session, settings: Settings, request: JobRequest) -> int:
    """How many more jobs the queue holds."""
    limit, needed, full = settings.max_queued_jobs, 1, "which is the limit"
    if request.seeds:
        needed = len(request.methods or []) * len(request.seeds) + 1  # with the control
        full = f"and this comparison's {needed} runs would pass the limit of {limit:,}"
        if needed > limit:  # Waiting would not help.
            raise InvalidInput(
                "too_many_runs",
                f"With its control this comparison has {needed} runs, and the queue holds "
                f"{limit:,}. Give fewer seeds or methods, or raise ADEPT_MAX_QUEUED_JOBS.",
                "seeds",
            )
    queued = session.execute(select(func.count()).where(lifecycle.WAITS_FOR_A_WORKER)).scalar_one()
    if queued + needed > limit:
        raise Busy(
            "queue_full",
            f"{queued:,} jobs are queued, {full}. Wait, cancel some, or raise "
            "ADEPT_MAX_QUEUED_JOBS.",
        )
    return limit - queued


def _store(
    service: Service, request: JobRequest, receipt: Receipt | None, earlier: Sequence[str]
) -> tuple[JobRow, list[str]]:
    """The job, and the ids for the broker: its own, or its runs'."""
    with service.database.read() as session:
        _check_room(session, service.settings, request)
    model = catalogue.resolve(service, request.model)
    catalogue.check_expected(model, request.model, request.expect_model_id)
    with service.database.read() as session:
        plan, warnings = _plan(session, service.settings, request, model)
    job = JobRow(
        id=new_id("job"),
        kind=request.kind,
        name=request.name,
        plan=plan.model_dump(mode="json"),
        input_model_id=model.id,
        model_id=model.id if request.kind in ("evaluate", "embed") else None,
        margins=request.margins,
        warnings=[*earlier, *warnings],
        **(receipt._asdict() if receipt else {}),
    )
    with ExitStack() as stack:
        inline = None
        if isinstance(request.corpus, InlineCorpus):
            texts = map(Document.of, request.corpus.texts)
            inline = stack.enter_context(corpora.staged(service, texts, [], "corpus"))
        session = stack.enter_context(service.database.write())
        catalogue.register(session, service.settings, model, request.model)
        if inline is not None:
            job.corpus_id = inline(session).id
        elif isinstance(request.corpus, str) and not plan.public_corpus:
            job.corpus_id = _stored_corpus(session, request.corpus)
        for _, options in plan.chosen_benchmarks():
            limits.check(service.settings, "steps", options.steps(), "steps", "benchmarks")
            datasets.check(session, options)
            if (scored := getattr(options, "corpus", wikitext.NAME)) != wikitext.NAME:
                _stored_corpus(session, scored)
        if plan.dataset:
            datasets.locked(session, plan.dataset)
        room = _check_room(session, service.settings, request)  # again, after the slow checks
        to_send = fan_out.enqueue(session, job, plan, room)
    return job, to_send


def _plan(
    session: Session, settings: Settings, request: JobRequest, model: ModelRow
) -> tuple[Plan, list[str]]:
    plan = Plan(seed=request.seed, seeds=request.seeds or [], settings=_settings(request, model))
    plan.precision = settings.scoring_precision
    if request.dataset is not None:
        plan.dataset, plan.places = request.dataset, (0, _to_embed(session, request.dataset, model))
        return plan, []
    choose_margins(request.margins or {})
    if request.corpus == wikitext.NAME:
        plan.public_corpus = wikitext.NAME
    warnings: list[str] = []

    def resolve(given: str | WordSet) -> BuiltIn | WordSet:
        words, found = word_sets.resolve(session, settings, given)
        warnings.extend(found)
        return words

    def with_words(number: int, entry: Wanted) -> Wanted:
        if isinstance(entry, str) or entry.get("words", IDENTITY) == IDENTITY:
            return entry
        given: Any = entry["words"]
        if not isinstance(given, str):
            given = parse_word_set(given, "benchmarks", number, "words")
        return {**entry, "words": resolve(given)}

    earlier = debiased_models.load_training(session, model.id)[0] if model.base_model_id else []
    if request.words is not None:
        for given in expanded(request.words):
            if (words := resolve(given)) not in plan.words:
                plan.words.append(words)
    else:
        plan.words = earlier

    scored = plan.words
    if request.kind != "evaluate":
        choose = partial(_method, settings, model, plan, request.corpus is not None)
        if request.kind == "debias":
            plan.method, plan.params = choose(request.method, request.params)
        else:
            plan.methods = [_entry(choose, *each) for each in enumerate(request.methods or [])]
        hold_out(plan.words, earlier)
        scored = chained(earlier, plan.words)

    wanted = (
        None
        if request.benchmarks is None
        else list(starmap(with_words, enumerate(request.benchmarks)))
    )
    choices = choose_benchmarks(wanted, scored, model.capabilities)
    plan.set_benchmarks(choices)
    if model.reranks:
        alone = request.kind == "evaluate" and model.base_model_id is None
        warnings += _pair_warnings(session, choices, alone=alone)
    return plan, warnings


def _to_embed(session: Session, dataset_id: str, model: ModelRow) -> int:
    """The number of documents."""
    if model.reranks:
        message = "This model is a reranker, which has no vectors. Choose an embedding model."
        raise InvalidInput("missing_capability", message, "model")
    if documents := datasets.locked(session, dataset_id).documents:
        return documents
    raise InvalidInput("wrong_dataset", "This is labelled data. Give documents.", "dataset")


def _pair_warnings(session: Session, choices: Sequence[Choice], *, alone: bool) -> Iterator[str]:
    """What a reranker's benchmarks will cost. `alone` is for a base with no other beside it."""
    for choice in choices:
        data = find(session, DatasetRow, getattr(choice.options, "dataset", None) or "")
        documents, queries = (data.documents, data.queries) if data else (None, None)
        if pairs := count_pairs(choice, documents, queries):
            who = "The reranker" if alone else "Each model, and the base,"
            yield (
                f"{choice.benchmark.name}: {who} will score up to {pairs:,} pairs of a query and a "
                "document, at one pass for each. The option max_pairs sets the budget."
            )


def _settings(request: JobRequest, model: ModelRow) -> ModelSettings:
    own = ModelSettings.of(model)
    if own.instructions is None:
        for field in ("instructions", "long_texts"):
            if getattr(request, field) not in (None, "truncate"):
                message = f"Word vectors take no instructions and cut no text. Remove {field}."
                raise InvalidInput("invalid_value", message, field)
    if own.reranks and request.long_texts == "mean":
        message = "A reranker has no vectors to average, so it truncates. Remove long_texts."
        raise InvalidInput("invalid_value", message, "long_texts")
    return own.changed(request.instructions, request.long_texts)


def _method(
    settings: Settings, model: ModelRow, plan: Plan, has_corpus: bool, name: str, given: Params
) -> tuple[str, Params]:
    _, params = check_method(name, given, model.capabilities, plan.words, has_corpus=has_corpus)
    limits.check(settings, "steps", getattr(params, "steps", 0) or 0, "steps", "params.steps")
    return name, params.model_dump(mode="json")


def _entry(
    choose: Callable[[str, Params], tuple[str, Params]], number: int, entry: str | MethodEntry
) -> tuple[str, Params]:
    """One of a compare job's methods."""
    try:
        return choose(entry, {}) if isinstance(entry, str) else choose(entry.name, entry.params)
    except InvalidInput as error:
        place = f"methods.{number}"
        raise InvalidInput(error.code, f"{place}: {error.message}", place) from error


def _stored_corpus(session: Session, id: str) -> str:
    if find(session, CorpusRow, id, lock=True) is None:
        raise InvalidInput(
            "unknown_corpus",
            f"There is no corpus {listed([id])}. Give an id from POST /corpora, "
            f'{wikitext.NAME!r}, or {{"texts": [...]}}.',
            "corpus",
        )
    return id
