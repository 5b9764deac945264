"""A comparison with `seeds`: each run is a job of its own, and the comparison gathers them.

No worker takes the comparison's own row, so none waits for another. That row is worked out from
the runs' rows, by a worker when a run starts or ends, and by the reconciler in case it died first.

A transaction that locks both locks the comparison first. A run's own never lock the comparison.
"""

from collections.abc import Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from adept.evaluation.comparison import conclude
from adept.evaluation.seeds import across_seeds
from adept.schemas.comparisons import CONTROL, Compared, Comparison, SeedRun
from adept.service.context import Service
from adept.service.jobs import lifecycle
from adept.service.jobs.comparing import topics_of
from adept.service.jobs.plan import Plan
from adept.service.storage.database import get
from adept.service.storage.tables import UNFINISHED, JobRow, new_id


def enqueue_runs(session: Session, job: JobRow, plan: Plan) -> list[str]:
    """Queue a comparison's runs in its own transaction, and give their ids."""
    ids: list[str] = []

    def enqueue(**changes: object) -> str:
        run = JobRow(
            id=new_id("job"),
            kind=job.kind,
            parent_id=job.id,
            plan=plan.model_copy(update={"seeds": [], **changes}).model_dump(mode="json"),
            input_model_id=job.input_model_id,
            corpus_id=job.corpus_id,
            margins=job.margins,
            warnings=[],
        )
        lifecycle.enqueue(session, run)
        ids.append(run.id)
        return run.id

    # The control goes first: it stores the base's scores while other workers are still training.
    control = Compared(method=CONTROL, job_id=enqueue(methods=[]))
    rows = [Compared(method=method, params=params) for method, params in plan.methods]
    for seed in plan.seeds:
        for row, method in zip(rows, plan.methods, strict=True):
            row.runs.append(SeedRun(seed=seed, job_id=enqueue(methods=[method], seed=seed)))
    job.result = Comparison(rows=[*rows, control]).model_dump(mode="json")
    job.run_count, job.progress = len(ids), lifecycle.at_stage("queued", 0, len(ids))
    return ids


def gather(service: Service, id: str | None) -> None:
    """Bring a comparison up to date with its runs. `id` is any job's `parent_id`."""
    if id is not None:
        with service.database.write() as session:
            _gather(session, get(session, JobRow, id, lock=True))


def gather_all(service: Service) -> None:
    waiting = select(JobRow).where(JobRow.status.in_(UNFINISHED), JobRow.run_count > 0)
    with service.database.read() as session:
        ids = session.scalars(waiting.with_only_columns(JobRow.id)).all()
    for id in ids:
        with service.database.write() as session:
            query = waiting.where(JobRow.id == id).with_for_update(skip_locked=True)
            if job := session.scalar(query):
                _gather(session, job)


def cancel(service: Service, id: str) -> JobRow:
    """Cancel any job. A comparison takes its runs with it, and goes on without one of them."""
    with service.database.write() as session:
        job = get(session, JobRow, id, lock=True)
        if job.run_count and job.status in UNFINISHED:
            runs = session.scalars(_runs_of(job).with_for_update()).all()
            for run in runs:
                if run.status in UNFINISHED:
                    lifecycle.finish(session, run, "cancelled")
            job.result = Comparison(rows=_rows(session, job, runs)).model_dump(mode="json")
        lifecycle.cancel(session, id)
    gather(service, job.parent_id)
    return job


def _runs_of(job: JobRow) -> Select[JobRow]:
    return select(JobRow).where(JobRow.parent_id == job.id).order_by(JobRow.seq)


def _gather(session: Session, job: JobRow) -> None:
    runs = session.scalars(_runs_of(job)).all()
    if job.status not in UNFINISHED or not any(run.claim or run.finished_at for run in runs):
        return
    job.attempt = max(job.attempt, *(run.attempt for run in runs))
    if job.status == "queued" and job.attempt:
        job.status = "running"
        lifecycle.record(session, job, "running", attempt=job.attempt)
    result = Comparison(rows=_rows(session, job, runs))
    lifecycle.warn(job, *(each for run in runs for each in run.warnings), *_failures(result))

    ended = sum(run.status not in UNFINISHED for run in runs)
    stages = [run.progress["stage"] for run in runs if run.status == "running"]
    job.progress = lifecycle.at_stage("; ".join(stages) or "queued", ended, len(runs))
    if ended == len(runs):
        job.progress = lifecycle.at_stage("done", ended, ended)
        *methods, _ = result.rows
        if all(row.error for row in methods):
            error = {"code": "all_methods_failed", "message": f"No method ran. {methods[0].error}"}
            lifecycle.finish(session, job, "failed", error)
        else:
            result = conclude(result.rows, topics_of(session, job))
            lifecycle.finish(session, job, "succeeded")
    job.result = result.model_dump(mode="json")


def _rows(session: Session, job: JobRow, runs: Sequence[JobRow]) -> list[Compared]:
    """The comparison's table, whose rows name their runs' jobs, filled in from those jobs."""
    by_id, topics = {run.id: run for run in runs}, topics_of(session, job)

    def outcome(job_id: str | None, row: Compared) -> Compared:
        run = by_id[str(job_id)]
        stored = Comparison.model_validate(run.result or {}).rows
        own = stored[0] if stored else Compared(method=row.method, params=row.params)
        own.job_id = run.id
        if run.status in ("failed", "cancelled"):
            own.error = run.error["message"] if run.error else "The run was cancelled."
        return own

    *methods, control = Comparison.model_validate(job.result).rows
    rows = []
    for row in methods:
        outcomes = {run.seed: outcome(run.job_id, row) for run in row.runs}
        # Training fills in the parameters that were left to the method.
        row.params = next((each.params for each in outcomes.values() if each.model_id), row.params)
        seed_runs = [SeedRun(seed=seed, **dict(each)) for seed, each in outcomes.items()]
        rows.append(across_seeds(row, seed_runs, topics))
    return [*rows, outcome(control.job_id, control)]


def _failures(result: Comparison) -> list[str]:
    return [
        f"{row.method} has no result for seed {run.seed}. {run.error}"
        for row in result.rows
        for run in row.runs
        if run.error
    ]
