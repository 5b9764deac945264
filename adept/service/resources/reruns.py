"""Which of a model's benchmarks must run again before its scores can be relied on."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from adept.encoders.capabilities import meets
from adept.evaluation.registry import benchmarks
from adept.schemas.scores import Scores, Skipped, StoredScore
from adept.service.storage.database import find
from adept.service.storage.tables import CorpusRow, DatasetRow, ModelRow, WordSetRow

HASH = "sha256:"  # what a score has in place of the user's own words or names


def needed(session: Session, model: ModelRow, found: Scores) -> list[Skipped | StoredScore]:
    """Those that were skipped, and those that were imported and can be run here."""
    imported = (row for row in found.scores if row.role and is_imported(row))
    return [
        *(each for each in found.skipped if not can_never_run(model, each)),
        *(row for row in imported if has_data(session, row.options)),
    ]


def options_to_send(session: Session, name: str, shown: Mapping[str, Any]) -> dict[str, Any]:
    """The options that ask for a benchmark's run again, from those that its scores show."""
    fields = benchmarks()[name].options.model_fields if name in benchmarks() else {}
    options = {}
    for option, value in shown.items():
        if option == "words" and str(value).startswith(HASH):
            # Without the option, the model's own word sets are scored.
            same = WordSetRow.sha256.startswith(value.removeprefix(HASH), autoescape=True)
            value = session.scalar(select(WordSetRow.id).where(same).limit(1))
        is_usual = option != "words" and option in fields and value == fields[option].default
        if not (is_usual or value is None or str(value).startswith(HASH)):
            options[option] = value
    return options


def can_never_run(model: ModelRow, skipped: Skipped) -> bool:
    benchmark = benchmarks().get(skipped.benchmark)
    return benchmark is not None and not meets(model.capabilities, benchmark.needs)


def is_imported(row: StoredScore) -> bool:
    return bool(row.protocol.get("imported"))


def has_data(session: Session, options: Mapping[str, Any]) -> bool:
    """Whether any uploads that a benchmark's options name are here."""
    dataset, corpus = options.get("dataset"), str(options.get("corpus"))
    if corpus.startswith("cor_") and not find(session, CorpusRow, corpus):
        return False
    return dataset is None or find(session, DatasetRow, str(dataset)) is not None
