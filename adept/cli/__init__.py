"""The `adept` command. Those that need torch import it late, so that --help is quick."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from adept.cli import aliases, audit, embedding, jobs, stored
from adept.errors import AdeptError

app = typer.Typer(
    help="Remove social bias from a text encoder, score the result, and serve it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for command in (
    audit.audit,
    jobs.debias,
    jobs.compare,
    jobs.evaluate,
    embedding.embed,
    embedding.rerank,
    embedding.redact,
    aliases.promote,
    aliases.rollback,
    aliases.aliases,
    stored.jobs,
    audit.audits,
    stored.models,
    stored.datasets,
    stored.documents,
    stored.scores,
    stored.export,
    stored.rename,
    stored.delete,
):
    app.command(rich_help_panel="Using a server")(command)

DataDir = Annotated[
    Path | None,
    typer.Option(help="Where data is kept.", show_default="ADEPT_DATA_DIR, or ~/.adept"),
]


@app.command(rich_help_panel="Running a server")
def serve(
    host: Annotated[str, typer.Option(help="Beyond loopback, set ADEPT_API_KEYS.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    data_dir: DataDir = None,
) -> None:
    """Migrate the database and start the API, with a worker unless ADEPT_BROKER_URL is set."""
    from adept.cli import processes

    processes.serve(host, port, data_dir)


@app.command(rich_help_panel="Running a server")
def worker(
    data_dir: DataDir = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only ask whether a worker on this host is alive.")
    ] = False,
    parent: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run jobs, one at a time. Start one for each GPU."""
    from adept.cli import processes

    raise typer.Exit(
        processes.check_worker(data_dir) if check else processes.work(data_dir, parent)
    )


@app.command(rich_help_panel="Running a server")
def migrate(data_dir: DataDir = None) -> None:
    """Create the database's tables, or bring them up to date."""
    from adept.cli import processes

    processes.migrate(data_dir)


@app.command(rich_help_panel="Running a server")
def doctor(data_dir: DataDir = None) -> None:
    """Check this machine's device, connections and numbers. Exits with 1 if a check fails."""
    from adept.cli import processes

    raise typer.Exit(processes.doctor(data_dir))


@app.command(rich_help_panel="Running a server")
def demo(
    data_dir: DataDir = None,
    model: Annotated[
        str, typer.Option(help="The model to debias.")
    ] = "sentence-transformers/all-MiniLM-L6-v2",
    steps: Annotated[
        int | None,
        typer.Option(min=1, help="Training steps. For identity, fewer than a job's by default."),
    ] = None,
    words: Annotated[str, typer.Option(help="The bias to remove, such as gender.")] = "identity",
    seed: jobs.Seed = 0,
) -> None:
    """Start the service, audit a model, debias it, and audit it again."""
    from adept.cli.demo import run_demo

    run_demo(data_dir, model, words, steps, seed)


def main() -> None:
    gc.set_threshold(20_000)  # which takes a second off importing torch and transformers
    try:
        app()
    except AdeptError as error:
        sys.exit(f"adept: {error.message}")
