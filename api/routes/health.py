"""Health checks. They need no key."""

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from sqlalchemy.exc import OperationalError

from adept.service.jobs.workers import count_alive

from ..dependencies import Connected

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(BaseModel):
    database: bool
    broker: bool
    workers: int = Field(description="How many are alive. Without one, jobs wait in the queue.")


@router.get("/healthz")
async def healthz() -> Health:
    """The process is up."""
    return Health()


@router.get("/readyz", responses={503: {"model": Readiness}})
def readyz(service: Connected, response: Response) -> Readiness:
    """200 when the database and the broker answer."""
    state = Readiness(database=True, broker=service.queue.depth() is not None, workers=0)
    try:
        with service.database.read() as session:
            state.workers = count_alive(session)
    except OperationalError:
        state.database = False
    response.status_code = 200 if state.database and state.broker else 503
    return state
