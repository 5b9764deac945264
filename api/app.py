"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer

from adept.schemas.common import ErrorBody
from adept.service.aliases.watch import Watch
from adept.service.context import Service
from adept.service.jobs.reconciler import Reconciler
from adept.service.webhooks import Sender

from .access import Access
from .bodies import BodyLimit
from .console import add_console
from .engine import Engine
from .errors import Unhandled, add_error_handlers
from .monitoring import Metrics, RequestLog
from .routes import (
    aliases,
    analogies,
    audits,
    augment,
    corpora,
    datasets,
    embed,
    exports,
    health,
    jobs,
    models,
    openai,
    outside_audits,
    redact,
    registries,
    rerank,
    word_sets,
)

_DESCRIPTION = """
Removes social bias from a text encoder, shows whether it worked, and serves the result.

1. `POST /jobs` with a model and a word set, then follow `GET /jobs/{id}`.
2. `GET /models/{id}/scores` puts each figure beside the base model's.
3. `POST /embed` with the new model's id, or point an OpenAI client at `/v1`.
   A reranker answers at `POST /v1/rerank`.
4. `PUT /aliases/production` if the scores allow it, and then ask for `@production`.
"""


def create_app(service: Service) -> FastAPI:
    sender = Sender(service.database, service.settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with Reconciler(service).running(), sender.running(), Watch(service).running():
            yield

    app = FastAPI(
        title="ADEPT",
        version=version("adept-debias"),
        description=_DESCRIPTION,
        openapi_tags=[{"name": name} for name in ("jobs", "models", "embeddings")],  # shown first
        lifespan=lifespan,
        docs_url=None,  # FastAPI's page needs the internet, so the console has its own.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.state.engine = Engine(service)
    app.state.metrics = Metrics(service, app.state.engine)
    inputs = (corpora, word_sets, datasets, augment, redact)
    # A hub name has a slash in it, so /models/{id} would match the others' paths, and goes last.
    on_models = (audits, exports, analogies, models)
    work = (embed, openai, rerank, jobs, aliases, outside_audits)
    for module in (*work, *on_models, *inputs, registries, health):
        app.include_router(
            module.router,
            dependencies=[Security(HTTPBearer(auto_error=False))],  # for the docs; Access checks
            responses={
                "4XX": {"model": ErrorBody, "description": "The request was refused."},
                "5XX": {"model": ErrorBody, "description": "The service could not answer."},
            },
        )
    app.include_router(health.keyless)
    add_console(app)
    add_error_handlers(app)
    app.add_middleware(BodyLimit, settings=service.settings)
    app.add_middleware(Access, settings=service.settings)
    app.add_middleware(Unhandled)
    app.add_middleware(RequestLog, metrics=app.state.metrics)
    return app
