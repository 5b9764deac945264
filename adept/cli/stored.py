"""The commands that list, show, save, rename and delete what is stored."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from adept.cli import display
from adept.cli.connection import FAILED, NOT_GOOD_ENOUGH, connected
from adept.cli.display import out, print_json
from adept.cli.options import Check, Full, Json, Limit, Url
from adept.errors import InvalidInput

ModelId = Annotated[
    str,
    typer.Argument(metavar="MODEL", help="A model's id, an @alias, or a base model's hub name."),
]


def jobs(
    id: Annotated[str | None, typer.Argument(metavar="[JOB]", help="Show only this one.")] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop that job.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for that job to end.")] = False,
    limit: Limit = 20,
    full: Full = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """List jobs, or show, wait for or cancel one."""
    with connected(url, as_json=as_json) as client:
        if id:
            job = client.cancel(id) if cancel else client.wait(id) if wait else client.job(id)
            print_json(job) if as_json else display.show_job(out, job, full=full)
            if wait and not cancel and job.status != "succeeded":
                raise typer.Exit(FAILED)
        elif cancel or wait:
            flag = "--cancel" if cancel else "--wait"
            raise InvalidInput("invalid_value", f"Name the job: adept jobs JOB {flag}")
        else:
            found = list(islice(client.jobs(), limit))
            rows = [
                (
                    j.id,
                    "(run)" if j.parent_id else j.kind,
                    j.status,
                    display.when(j.created_at),
                    j.name or "",
                )
                for j in found
            ]
            headings = ("Job", "Kind", "Status", "Started", "Name")
            print_json(found) if as_json else display.show_list(out, headings, rows)


def models(limit: Limit = 20, url: Url = None, as_json: Json = False) -> None:
    """List models."""
    with connected(url, as_json=as_json) as client:
        found = list(islice(client.models(), limit))
    rows = [
        (m.id, m.method or "(base)", Path(m.name).name, display.when(m.created_at), m.label or "")
        for m in found
    ]
    headings = ("Model", "Method", "Base", "Made", "Name")
    print_json(found) if as_json else display.show_list(out, headings, rows)


def datasets(limit: Limit = 20, url: Url = None, as_json: Json = False) -> None:
    """List data sets."""
    with connected(url, as_json=as_json) as client:
        found = list(islice(client.datasets(), limit))
    rows = [
        (
            d.id,
            f"{d.documents or d.examples:,}",
            f"{d.queries:,}",
            display.when(d.created_at),
            d.name or "",
        )
        for d in found
    ]
    headings = ("Data set", "Texts", "Queries", "Uploaded", "Name")
    print_json(found) if as_json else display.show_list(out, headings, rows, "adept audit --cvs")


def documents(
    dataset: Annotated[str, typer.Argument(help="A data set's id.")],
    adverts: Annotated[bool, typer.Option("--adverts", help="Show these, not the CVs.")] = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Show each text of a data set as it was read, the name found, and what was left out."""
    with connected(url, as_json=as_json) as client:
        found = client.documents(dataset, role="queries" if adverts else "corpus")
    if as_json:
        print_json(found)
        return
    for each in found.data:
        name = "" if adverts else f" (name found: {each.name or 'none'})"
        out.print(each.id + name, style="bold")
        out.print(each.text + "\n", soft_wrap=True)
    for missing in found.left_out:
        out.print(f"Left out {missing.name}: {missing.cause}")


def rename(
    id: Annotated[str, typer.Argument(help="Of a model, a data set, a corpus or a word set.")],
    name: str,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Give something a name of your own."""
    with connected(url, as_json=as_json) as client:
        client.rename(id, name)
    print_json({"id": id, "name": name}) if as_json else out.print(f"Renamed {id}")


def delete(
    id: Annotated[str, typer.Argument(help="Any id, or @name for an alias.")],
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Delete a model, an ended job, an audit, an upload or an alias."""
    with connected(url, as_json=as_json) as client:
        client.delete(id)
    print_json({"deleted": id}) if as_json else out.print(f"Deleted {id}")


def scores(
    id: ModelId, check: Check = False, full: Full = False, url: Url = None, as_json: Json = False
) -> None:
    """Show a model's verdict, what did not hold, and whether it may be promoted."""
    with connected(url, as_json=as_json) as client:
        found = client.scores(id)
    print_json(found) if as_json else display.show_scores(out, found, full=full)
    if check and not found.decision.passed:
        raise typer.Exit(NOT_GOOD_ENOUGH)


def export(
    id: ModelId,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="It is replaced.", show_default="named after the model"
        ),
    ] = None,
    onnx: Annotated[bool, typer.Option("--onnx", help="An ONNX graph instead.")] = False,
    report: Annotated[bool, typer.Option("--report", help="The HTML report instead.")] = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Save a model, for use without the service, or its report."""
    with connected(url, as_json=as_json) as client:
        if onnx and report:
            raise InvalidInput("invalid_value", "Give --onnx or --report, and not both.")
        model = client.model(id)
        ending = ".vectors" if "static" in model.capabilities else "-onnx.zip" if onnx else ".zip"
        path = output or Path(Path(model.id).name + (".html" if report else ending))
        if report:
            client.report(model.id, path)
        else:
            client.export(model.id, path, format="onnx" if onnx else "safetensors")
    print_json({"path": str(path)}) if as_json else out.print(str(path), soft_wrap=True)
