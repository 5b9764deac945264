"""The web console: forms and pages over the same service as the API's routes."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from ..pages import STATIC
from . import jobs, models, new_job, playground, sign_in


def add_console(app: FastAPI) -> None:
    for module in (new_job, jobs, models, playground, sign_in):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/console/static", StaticFiles(directory=STATIC))
