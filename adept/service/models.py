"""Stored debiased models."""

import hashlib

from pydantic import BaseModel
from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from adept.encoders.prefix import Prefix
from adept.errors import Conflict, Corrupt, listed
from adept.pipeline import Debiased
from adept.service.database import check_version, get
from adept.service.lifecycle import refuse_if_needed
from adept.service.plan import Plan
from adept.service.tables import JobRow, ModelRow, new_id
from adept.text.builtin import BuiltIn
from adept.text.exposure import Exposure
from adept.text.split import label
from adept.text.wordset import WordSet

VERSION = 1


class Training(BaseModel):
    """What later scoring needs to know of a model's training."""

    version: int = VERSION
    words: list[BuiltIn | WordSet]
    exposure: list[int]


def new_model(
    base: ModelRow, job_id: str, plan: Plan, debiased: Debiased, corpus_sha256: str | None
) -> ModelRow:
    adapter = debiased.adapter.to_bytes()
    training = Training(words=debiased.words, exposure=sorted(debiased.exposure.fingerprints))
    return ModelRow(
        id=new_id("mdl"),
        name=base.name,
        revision=base.revision,
        origin=base.origin,
        dimensions=base.dimensions,
        capabilities=base.capabilities,
        base_model_id=base.id,
        job_id=job_id,
        method=plan.method,
        params=debiased.params,
        provenance={
            "seed": plan.seed,
            "words": [label(words) for words in plan.words],
            "corpus_sha256": corpus_sha256,
        },
        sha256=hashlib.sha256(adapter).hexdigest(),
        adapter=adapter,
        training=training.model_dump(mode="json"),
    )


def load_adapter(session: Session, id: str) -> Prefix | None:
    """None for a base model alone: a damaged adapter is an error, never the base's answer."""
    model = get(session, ModelRow, id)
    if model.base_model_id is None:
        return None
    if model.adapter is None or hashlib.sha256(model.adapter).hexdigest() != model.sha256:
        raise Corrupt(
            "corrupt_adapter",
            f"The adapter of {id} is missing or fails its checksum. Restore the database from a "
            "backup, or run the job again.",
        )
    return Prefix.from_bytes(model.adapter)


def load_training(session: Session, id: str) -> tuple[list[BuiltIn | WordSet], Exposure]:
    """The word sets that a model was debiased for, and the words that it saw."""
    stored = get(session, ModelRow, id).training
    if stored is None:
        return [], Exposure()
    check_version("model", stored["version"], VERSION)
    training = Training.model_validate(stored)
    return training.words, Exposure(training.exposure)


def delete(session: Session, id: str) -> None:
    model = get(session, ModelRow, id, lock=True)
    refuse_if_needed(session, model, or_(JobRow.input_model_id == id, JobRow.model_id == id))
    if derived := session.scalars(select(ModelRow.id).where(ModelRow.base_model_id == id)).all():
        raise Conflict("in_use", f"This model is the base of {listed(derived)}. Delete them first.")
    session.delete(model)
