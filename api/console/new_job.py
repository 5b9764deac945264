"""The form that starts a job."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fastapi import Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile

from adept.errors import AdeptError, InvalidInput, invalid
from adept.evaluation import wikitext
from adept.evaluation.registry import benchmarks, usual_benchmarks
from adept.methods import choose_method, methods
from adept.schemas.jobs import JobRequest
from adept.service.context import Service
from adept.service.jobs.submission import submit
from adept.service.resources import catalogue, corpora, datasets, word_sets
from adept.service.resources.preview import Preview, preview
from adept.service.storage.database import page
from adept.service.storage.tables import CorpusRow, ModelRow, WordSetRow
from adept.text.builtin import BUILT_IN, expanded

from ..dependencies import Connected
from ..errors import status_of
from ..leaving import run_for_caller
from .routing import console_router, go_to, show

router = console_router()

_LISTED = 50  # of the newest word sets, corpora and models
_NUMBERS = ("steps", "strength")


@dataclass
class _Form:
    """What was typed, so that a preview or an error can show it again."""

    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    words: str = "gender"
    corpus: str = ""
    column: str = ""
    encoding: str = ""
    steps: str = ""
    strength: str = ""
    seed: str = "0"
    seeds: str = ""
    methods: list[str] = field(default_factory=lambda: ["adept"])
    benchmarks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, data: FormData) -> "_Form":
        def given(name: str) -> list[str]:
            return [value.strip() for value in data.getlist(name) if isinstance(value, str)]

        fields: dict[str, Any] = {
            name: given(name) if isinstance(usual, list) else "".join(given(name)[:1])
            for name, usual in vars(cls()).items()
        }
        return cls(**fields)


@router.get("/")
def new_job_page(request: Request, service: Connected, model: str = _Form.model) -> Response:
    return _page(request, service, _Form(model=model))


@router.get("/console")
@router.get("/console/new")
def back_to_the_form() -> Response:
    return go_to("/")


@router.post("/console/new")
async def post_job(request: Request, service: Connected) -> Response:
    async with request.form(max_files=65) as data:
        return await run_for_caller(request, partial(_take, request, service, data))


def _take(request: Request, service: Service, data: FormData) -> Response:
    form, warnings = _Form.of(data), list[str]()
    try:
        _upload(service, data, form, warnings)
        if data.get("action") == "preview":
            return _page(request, service, form, warnings=warnings, found=_preview(service, form))
        return go_to(f"/console/jobs/{submit(service, _request(service, form), None, warnings).id}")
    except AdeptError as error:
        return _page(request, service, form, warnings=warnings, error=error)


def _upload(service: Service, data: FormData, form: _Form, warnings: list[str]) -> None:
    """A file that is taken stays chosen, since a browser cannot be made to send it again."""
    words, texts = (
        [
            (f.filename, f.file)
            for f in data.getlist(name)
            if isinstance(f, UploadFile) and f.filename
        ]
        for name in ("words_file", "corpus_file")
    )
    try:
        if words:
            stored = word_sets.upload(service, words, encoding=form.encoding)
            form.words = stored.id
            warnings += stored.warnings
    finally:  # One refused file must not lose the other.
        for name, file in texts[:1]:
            corpus = corpora.upload(
                service, [(name, file)], form.column or None, encoding=form.encoding
            )
            form.corpus = corpus.id
            warnings += corpus.warnings


def _preview(service: Service, form: _Form) -> Preview:
    with service.database.read() as session:
        words = word_sets.resolve(session, service.settings, expanded(form.words)[0])[0]
    sources = datasets.sources(service)
    if form.corpus == wikitext.NAME:
        return preview(words, wikitext.read_wikitext(sources))
    return preview(words, sources.own.corpus(form.corpus)[0] if form.corpus else None)


def _request(service: Service, form: _Form) -> JobRequest:
    if not form.methods or not form.model:
        raise InvalidInput("invalid_value", "Name a model, and tick at least one method.")
    numbers = {name: _number(name, text) for name in _NUMBERS if (text := getattr(form, name))}
    chosen = [
        {
            "name": name,
            "params": {k: v for k, v in numbers.items() if k in type(usual).model_fields},
        }
        for name in form.methods
        for usual in [choose_method(name, {})[1]]
    ]
    fields: dict[str, Any] = {
        "model": form.model,
        "words": form.words,
        "corpus": form.corpus or None,
    }
    if form.seeds:
        fields["seeds"] = [_number("seeds", each) for each in form.seeds.replace(",", " ").split()]
    else:
        fields["seed"] = _number("seed", form.seed or "0")
    if len(chosen) > 1 or form.seeds:
        fields |= {"kind": "compare", "methods": chosen}
    else:
        fields |= {"method": chosen[0]["name"], "params": chosen[0]["params"]}
    try:
        wanted = JobRequest.model_validate(fields)
    except ValidationError as error:
        raise invalid(error.errors()) from error
    if form.benchmarks:
        capabilities = catalogue.resolve(service, form.model).capabilities
        usual = usual_benchmarks(capabilities, [w for w in BUILT_IN if w in expanded(form.words)])
        wanted.benchmarks = [
            *(e if isinstance(e, str) else dict(e) for e in usual),
            *form.benchmarks,
        ]
    return wanted


def _number(name: str, text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        expected = "numbers, such as 0, 1, 2" if name == "seeds" else "a number"
        raise InvalidInput("invalid_value", f"The {name} must be {expected}.", name) from None


def _page(
    request: Request,
    service: Service,
    form: _Form,
    *,
    warnings: list[str] | None = None,
    found: Preview | None = None,
    error: AdeptError | None = None,
) -> Response:
    with service.database.read() as session:
        stored = {
            name: page(session, table, None, _LISTED)[0]
            for name, table in (("sets", WordSetRow), ("corpora", CorpusRow), ("models", ModelRow))
        }
        return show(
            request,
            "new_job",
            status_of(error) if error else 200,
            **stored,
            form=form,
            methods=methods(),
            benchmarks={n: b for n, b in benchmarks().items() if _has_defaults(b.options)},
            warnings=warnings or [],
            preview=found,
            error=error and error.message,
        )


def _has_defaults(options: Any) -> bool:
    return not any(each.is_required() for each in options.model_fields.values())
