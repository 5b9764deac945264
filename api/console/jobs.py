"""Pages on jobs."""

from fastapi import Request, Response

from adept.schemas.comparisons import CONTROL
from adept.schemas.jobs import Job
from adept.service.jobs import fan_out
from adept.service.jobs.plan import Plan
from adept.service.resources import evidence, scores
from adept.service.storage.database import find, get
from adept.service.storage.tables import JobRow, ModelRow

from ..dependencies import Connected, Pager
from ..pages import charts
from ..routes.jobs import showing
from .routing import console_router, go_to, show

router = console_router()


@router.get("/console/jobs")
def jobs_page(request: Request, pager: Pager) -> Response:
    def summary(row: JobRow) -> tuple[Job, str]:
        return Job.model_validate(row), _methods(row)

    # A comparison's page leads to its runs.
    return show(request, "jobs", jobs=pager(JobRow, summary, JobRow.parent_id.is_(None)))


@router.get("/console/jobs/{id}")
def job_page(id: str, request: Request, service: Connected) -> Response:
    with service.database.read() as session:
        row = get(session, JobRow, id)
        job, source = showing(service)(row), find(session, ModelRow, row.input_model_id)
        made = (
            find(session, ModelRow, job.model_id or "")
            if job.finished_at and job.kind != "embed"
            else None
        )
        training = len(job.result.rows) if job.result and not job.parent_id else 0
        return show(
            request,
            "job",
            job=job,
            methods=_methods(row),
            source=source.name if source else "a deleted model",
            losses=evidence.losses(session, id, training if job.kind == "compare" else None),
            scores=scores.read(session, made.id, id) if made else None,
            charts=charts,
        )


@router.post("/console/jobs/{id}/cancel")
def cancel_job_page(id: str, service: Connected) -> Response:
    return go_to(f"/console/jobs/{fan_out.cancel(service, id).id}")


def _methods(job: JobRow) -> str:
    plan = Plan.load(job.plan)
    if job.kind == "embed":
        return f"{plan.places[1] - plan.places[0]:,} documents"
    compared = ", ".join(name for name, _ in plan.methods)
    if job.parent_id:
        return f"{compared}, seed {plan.seed}" if compared else CONTROL
    if plan.seeds:
        return f"{compared}, on {len(plan.seeds)} seed(s)"
    return compared or plan.method or "scores only"
