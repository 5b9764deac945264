"""Stored evaluations and their scores."""

import json
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from adept.benchmarks import Choice
from adept.benchmarks.base import Item
from adept.benchmarks.scoring import protocol
from adept.schemas.scores import Score, Scores, Skipped, StoredScore
from adept.service.database import get
from adept.service.tables import EvaluationRow, ModelRow, ScoreRow, new_id

_SHARED = {"benchmark", "options", "protocol"}  # kept once, on the evaluation


def save(
    session: Session,
    model_id: str,
    job_id: str,
    choice: Choice,
    *,
    items: list[Item] | None = None,
    scores: Sequence[Score] = (),
    skipped: str | None = None,
) -> None:
    run = EvaluationRow(
        id=new_id("evl"),
        model_id=model_id,
        job_id=job_id,
        benchmark=choice.benchmark.name,
        options=choice.options.shown(),
        protocol=protocol(choice),
        items=items,
        skipped=skipped,
    )
    session.add(run)
    session.flush()
    session.add_all(
        ScoreRow(id=new_id("scr"), evaluation_id=run.id, **score.model_dump(exclude=_SHARED))
        for score in scores
    )


def stored_items(session: Session, model_id: str, choice: Choice) -> list[Item] | None:
    """The items of an earlier run with the same options, data and versions."""
    wanted = (choice.benchmark.name, choice.options.shown(), protocol(choice), None)
    for run in _runs(session, model_id):
        if (run.benchmark, run.options, run.protocol, run.skipped) == wanted:
            return run.items
    return None


def read(session: Session, model_id: str) -> Scores:
    """The newest scores of each benchmark and options. A later skip does not hide them."""
    model = get(session, ModelRow, model_id)
    scored: dict[tuple[str, str], EvaluationRow] = {}
    skipped: dict[tuple[str, str], Skipped] = {}
    for run in _runs(session, model_id):
        key = (run.benchmark, json.dumps(run.options, sort_keys=True))
        if run.skipped is None:
            scored[key] = run
            skipped.pop(key, None)
        else:
            skipped[key] = Skipped(benchmark=run.benchmark, reason=run.skipped)
    rows = [
        StoredScore.model_validate(vars(run) | vars(row))
        for run in scored.values()
        for row in session.scalars(
            select(ScoreRow).where(ScoreRow.evaluation_id == run.id).order_by(ScoreRow.seq)
        )
    ]
    return Scores(
        model_id=model.id,
        base_model_id=model.base_model_id,
        scores=rows,
        skipped=list(skipped.values()),
    )


def _runs(session: Session, model_id: str) -> Sequence[EvaluationRow]:
    query = select(EvaluationRow).where(EvaluationRow.model_id == model_id)
    return session.scalars(query.order_by(EvaluationRow.seq)).all()
