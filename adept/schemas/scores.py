"""Scores."""

from typing import Any

from pydantic import BaseModel, Field

from adept.schemas.common import Stored


class Score(Stored):
    benchmark: str
    options: dict[str, Any]
    subset: str
    metric: str
    value: float
    base_value: float = Field(description="The same figure for the base model.")
    ideal: float
    n: int = Field(description="The independent units behind the figure, such as words.")
    interval: tuple[float, float] | None = Field(description="95%; null where n is 1.")
    change_interval: tuple[float, float] | None = Field(
        description="95%, for value - base_value, paired; null where n is 1."
    )
    seen_in_training: float = Field(description="The share of the test words that training saw.")
    protocol: dict[str, Any]


class StoredScore(Score):
    id: str
    job_id: str


class Skipped(BaseModel):
    benchmark: str
    reason: str


class Scores(BaseModel):
    model_id: str
    base_model_id: str | None
    scores: list[StoredScore]
    skipped: list[Skipped]
    verdict: None = None
