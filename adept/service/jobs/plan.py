"""A job's request once it has been checked, as it is stored for a worker."""

from typing import Any

from pydantic import BaseModel

from adept.service.resources.model_settings import ModelSettings
from adept.service.storage.database import check_version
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
    settings: ModelSettings | None = None  # None in a job that an earlier version queued

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Plan":
        check_version("job", stored["version"], VERSION)
        return cls.model_validate(stored)
