"""The web console: forms and pages over the same service as the API's routes."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from ..pages import STATIC
from . import (
    aliases,
    api_docs,
    auditing,
    housekeeping,
    jobs,
    models,
    new_job,
    next_steps,
    playground,
    sign_in,
)


def add_console(app: FastAPI) -> None:
    of_a_decision = (auditing, jobs, next_steps, models, playground, aliases)
    for module in (*of_a_decision, new_job, housekeeping, sign_in, api_docs):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/console/static", StaticFiles(directory=STATIC, packages=[api_docs.ASSETS]))
