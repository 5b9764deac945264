"""Gathers a stored model's evidence for `decide`."""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from adept.decision import AuditFacts, Evidence, decide
from adept.decision.audits import standing_failures
from adept.decision.evidence import uploads_in
from adept.schemas.decisions import Decision
from adept.schemas.policies import Policy
from adept.schemas.reading import Reading
from adept.schemas.scores import HASH, Scores, StoredScore
from adept.service import files
from adept.service.context import Service
from adept.service.models import audits, scores
from adept.service.models.planned import scoring_jobs, unscored
from adept.service.settings import Settings
from adept.service.storage.database import check_version, find, get, now
from adept.service.storage.tables import (
    UNFINISHED,
    AliasRow,
    AuditRow,
    CorpusRow,
    DatasetRow,
    EvaluationRow,
    FailureRow,
    ModelRow,
    WordSetRow,
)

_FAILURE_VERSION = 1


def on(session: Session, settings: Settings, model: ModelRow, policy: Policy) -> Decision:
    return decide(evidence(session, settings, model, policy), policy)


def with_scores(
    session: Session,
    settings: Settings,
    model: ModelRow,
    policy: Policy | None = None,
    job_id: str | None = None,
) -> Scores:
    """With `job_id`, the scores and verdict are for the reading that the job ran it with."""
    reading = scores.reading_of_job(session, model, job_id) if job_id else model.reading
    found = evidence(session, settings, model, policy, reading)
    decision, other = decide(found, policy), reading.unless(model.reading)
    return Scores(
        model_id=model.id,
        base_model_id=model.base_model_id,
        scores=[row for row in found.scores if isinstance(row, StoredScore)],
        skipped=list(found.skipped),
        verdict=decision.verdict,
        decision=on(session, settings, model, policy or Policy()) if other else decision,
        other_settings=other,
    )


def evidence(
    session: Session,
    settings: Settings,
    model: ModelRow,
    policy: Policy | None = None,
    reading: Reading | None = None,
) -> Evidence:
    reading, twins = reading or model.reading, _with_same_weights(session, model)
    jobs = scoring_jobs(session, model)  # first: one that ends meanwhile then counts as unfinished
    rows, skipped = scores.newest(session, model, reading)
    skipped += unscored(session, jobs, model) if reading == model.reading else []
    named = [row.options for row in rows] + [each.options for each in skipped]
    named += [limit.options for limit in policy.limits] if policy else []
    named += [{"dataset": policy.audit.dataset}] if policy and policy.audit else []
    audited = _audits(session, model, twins)
    named += [{"dataset": audit.dataset_id} for audit in audited]
    return Evidence(
        model_id=model.id,
        topics=model.provenance["words"] if model.provenance else None,
        trained="steps" in (model.params or {}),
        capabilities=model.capabilities,
        reading=reading,
        precision="float32" if "static" in model.capabilities else settings.scoring_precision,
        scores=rows,
        skipped=skipped,
        margins=scores.margins(session, model),
        audits=audited,
        twin_scores=list(_twin_scores(session, model, twins, reading, rows)),
        pending=[job.id for job in jobs if job.status in UNFINISHED],
        aliases=session.scalars(select(AliasRow.name).where(AliasRow.model_id == model.id)).all(),
        deleted=_deleted(session, {id for options in named for id in uploads_in(options)}),
        word_set_ids=dict(_word_set_ids(session, {str(each.get("words")) for each in named})),
    )


def failures(session: Session, settings: Settings, model: ModelRow) -> list[AuditFacts]:
    """Those that stand against a model's weights."""
    return standing_failures(evidence(session, settings, model))


def keep_failures(
    session: Session, model: ModelRow, failed: Iterable[AuditFacts], at: float | None = None
) -> None:
    """Hold audits against a model's weights, where the audits themselves are not to be stored."""
    for audit in failed:
        stored = audit.model_dump(mode="json") | {"id": "", "model_id": ""}
        row = FailureRow(weights=_weights(model), version=_FAILURE_VERSION, audit=stored)
        row.created_at = at or now(session)
        session.add(row)


def delete_audit(service: Service, id: str) -> None:
    """A failure keeps its place among the model's audits, and the model keeps its scores."""
    with files.deleting(service) as session:
        # The model first, as its own deletion has it.
        model = find(session, ModelRow, get(session, AuditRow, id).model_id or "", lock=True)
        row = get(session, AuditRow, id, lock=True)
        if model and row.evaluation_id:
            failed = [a for _, a in _audits_of(session, model) if a.id == id and a.status == "fail"]
            keep_failures(session, model, failed, row.created_at)
        session.delete(row)


def _weights(model: ModelRow) -> str:
    """A revision is a commit or a digest of files, and `sha256` is the adapter's."""
    return f"{model.revision}/{model.sha256 or ''}"


def _with_same_weights(session: Session, model: ModelRow) -> list[ModelRow]:
    same = (ModelRow.revision == model.revision, ModelRow.sha256.is_not_distinct_from(model.sha256))
    return list(session.scalars(select(ModelRow).where(*same).order_by(ModelRow.seq)))


def _twin_scores(
    session: Session,
    model: ModelRow,
    twins: Sequence[ModelRow],
    reading: Reading,
    own: Sequence[StoredScore],
) -> Iterator[StoredScore]:
    """Of the benchmarks that the model itself has not run."""
    known = {row.key() for row in own}
    for twin in (each for each in twins if each.id != model.id and model.base_model_id):
        for row in scores.newest(session, twin, reading)[0]:
            if row.key() not in known:
                known.add(row.key())
                yield row


def _audits(session: Session, model: ModelRow, twins: Sequence[ModelRow]) -> list[AuditFacts]:
    """Less those that took the weights for another kind or size of model."""
    dated = [each for twin in twins for each in _audits_of(session, twin)]
    for row in session.scalars(select(FailureRow).where(FailureRow.weights == _weights(model))):
        check_version("failed audit", row.version, _FAILURE_VERSION)
        dated.append((row.created_at, AuditFacts.model_validate(row.audit)))
    return [
        audit
        for _, audit in sorted(dated, key=lambda each: each[0])
        if audit.reading and audit.reading.same_outputs(model.reading)
    ]


def _audits_of(session: Session, model: ModelRow) -> Iterator[tuple[float, AuditFacts]]:
    is_audit = (EvaluationRow.model_id == model.id, EvaluationRow.benchmark == "audit")
    runs = session.scalars(select(EvaluationRow).where(*is_audit)).all()
    rows = scores.of_runs(session, runs)
    query = select(AuditRow).where(audits.stored_for(model.id)).order_by(AuditRow.seq)
    for row in session.scalars(query):
        same = (row.job_id, row.dataset_id)
        own = (each for each in rows if (each.job_id, each.options.get("dataset")) == same)
        about = {"id": row.id, "model_id": model.id, "dataset_id": row.dataset_id}
        if (audit := audits.show(row)).is_of_the_model():
            yield row.created_at, AuditFacts.of(audit, own, reading=row.reading, **about)


def _deleted(session: Session, ids: set[str]) -> frozenset[str]:
    return frozenset(
        id for id in ids if not (find(session, DatasetRow, id) or find(session, CorpusRow, id))
    )


def _word_set_ids(session: Session, labels: set[str]) -> Iterator[tuple[str, str]]:
    for label in (each for each in labels if each.startswith(HASH)):
        same = WordSetRow.sha256.startswith(label.removeprefix(HASH), autoescape=True)
        if id := session.scalar(select(WordSetRow.id).where(same).limit(1)):
            yield label, id
