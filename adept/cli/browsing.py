"""The commands that look at jobs and models, and use them."""

import sys
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from adept.cli import display
from adept.cli.options import (
    NOT_GOOD_ENOUGH,
    Check,
    Json,
    LongTexts,
    Url,
    connected,
    notes,
    out,
    print_json,
)
from adept.errors import InvalidInput
from adept.schemas.embeddings import cautions

ModelId = Annotated[str, typer.Argument(metavar="MODEL", help="A model's id.")]
Limit = Annotated[int, typer.Option(min=1, help="How many, from the newest.")]


class InputType(StrEnum):
    query = "query"
    document = "document"


def jobs(
    id: Annotated[str | None, typer.Argument(metavar="[JOB]", help="Show only this one.")] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop that job.")] = False,
    limit: Limit = 20,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """List jobs, or show or cancel one."""
    with connected(url, as_json=as_json) as client:
        if id:
            job = client.cancel(id) if cancel else client.job(id)
            print_json(job) if as_json else display.show_job(out, job)
        elif cancel:
            raise InvalidInput("invalid_value", "Name the job to cancel: adept jobs JOB --cancel")
        else:
            found = list(islice(client.jobs(), limit))
            rows = [(j.id, j.kind, j.status, display.when(j.created_at)) for j in found]
            headings = ("Job", "Kind", "Status", "Started")
            print_json(found) if as_json else display.show_list(out, headings, rows)


def models(limit: Limit = 20, url: Url = None, as_json: Json = False) -> None:
    """List models."""
    with connected(url, as_json=as_json) as client:
        found = list(islice(client.models(), limit))
    rows = [(m.id, m.method or "(base)", m.name, display.when(m.created_at)) for m in found]
    headings = ("Model", "Method", "Base", "Made")
    print_json(found) if as_json else display.show_list(out, headings, rows)


def scores(id: ModelId, check: Check = False, url: Url = None, as_json: Json = False) -> None:
    """Show a model's scores beside its base's, and the verdict."""
    with connected(url, as_json=as_json) as client:
        found = client.scores(id)
    print_json(found) if as_json else display.show_scores(out, found)
    if check and not found.passes():
        raise typer.Exit(NOT_GOOD_ENOUGH)


def embed(
    model: Annotated[str, typer.Argument(help="A model's id, or a Hugging Face name.")],
    texts: Annotated[
        list[str] | None, typer.Argument(help="Without any, each line of the standard input.")
    ] = None,
    input_type: Annotated[
        InputType | None, typer.Option(help="Put the model's instruction for that side first.")
    ] = None,
    long_texts: LongTexts = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Print a vector for each text, one on each line, with tabs between the numbers."""
    with connected(url, as_json=as_json) as client:
        options: dict[str, Any] = {"input_type": input_type, "long_texts": long_texts}
        found = client.embed(model, texts or _lines(), **options)
    if as_json:
        print_json(found)
        return
    sys.stdout.writelines("\t".join(map(str, vector)) + "\n" for vector in found.embeddings)
    display.show_warnings(notes, cautions(found.truncated, found.unknown_words))


def rerank(
    model: Annotated[str, typer.Argument(help="A reranker's id, or its Hugging Face name.")],
    query: Annotated[str, typer.Argument(help="What is searched for.")],
    documents: Annotated[
        list[str] | None, typer.Argument(help="Without any, each line of the standard input.")
    ] = None,
    top_n: Annotated[int | None, typer.Option(min=1, help="How many.", show_default="all")] = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Print each document's index, score and text, the best first, with tabs between them."""
    with connected(url, as_json=as_json) as client:
        documents = documents or _lines()
        found = client.rerank(model, query, documents, top_n=top_n)
    if as_json:
        print_json(found)
        return
    for result in found.results:
        text = " ".join(documents[result.index].split())  # on one line
        sys.stdout.write(f"{result.index}\t{result.relevance_score:.6g}\t{text}\n")
    display.show_warnings(notes, cautions(found.truncated, None))


def _lines() -> list[str]:
    try:
        return [line.decode("utf-8-sig") for line in sys.stdin.buffer.read().splitlines()]
    except UnicodeDecodeError as error:
        raise InvalidInput("invalid_value", "The input is not UTF-8. Convert it.") from error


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
            client.report(id, path)
        else:
            client.export(id, path, format="onnx" if onnx else "safetensors")
    print_json({"path": str(path)}) if as_json else out.print(str(path), soft_wrap=True)
