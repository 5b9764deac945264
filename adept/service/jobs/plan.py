"""A job's request once it has been checked, as it is stored for a worker."""

from typing import Any

from pydantic import BaseModel

from adept.schemas.settings import Precision
from adept.service.resources.model_settings import ModelSettings
from adept.service.storage.database import check_version
from adept.service.storage.tables import JobRow, new_id
from adept.text.builtin import BuiltIn
from adept.text.wordset import WordSet

VERSION = 1


class Plan(BaseModel):
    version: int = VERSION
    method: str = ""
    params: dict[str, Any] = {}
    methods: list[tuple[str, dict[str, Any]]] = []  # of a compare job, with their parameters
    words: list[BuiltIn | WordSet] = []
    public_corpus: str | None = None
    seed: int = 0
    seeds: list[int] = []  # of a compare job whose runs are jobs of their own
    benchmarks: list[dict[str, Any]] = []
    dataset: str | None = None  # of an embed job, as is the next
    places: tuple[int, int] = (0, 0)  # of its documents in the data set: the first, and the end
    settings: ModelSettings | None = None  # None in a job that an earlier version queued
    precision: Precision = "float32"  # in which it scores or embeds

    def run_of(self, job: JobRow, **changes: object) -> JobRow:
        """A job that does part of the work of `job`, whose plan this is."""
        return JobRow(
            id=new_id("job"),
            kind=job.kind,
            name=job.name,
            parent_id=job.id,
            plan=self.model_copy(update=changes).model_dump(mode="json"),
            input_model_id=job.input_model_id,
            model_id=job.model_id,
            corpus_id=job.corpus_id,
            margins=job.margins,
            warnings=[],
        )

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Plan":
        check_version("job", stored["version"], VERSION)
        return cls.model_validate(stored)
