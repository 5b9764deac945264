"""Scores."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from adept.schemas.common import Stored


class Score(Stored):
    benchmark: str
    options: dict[str, Any]
    subset: str
    metric: str
    role: Literal["bias", "quality"] | None = Field(
        description="What the verdict takes this figure as evidence of; null for a detail."
    )
    topic: str | None = Field(description="The bias that it measures, such as `gender`.")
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
    items_url: str = Field(description="The results for each item of the run, as CSV.")


class Skipped(BaseModel):
    benchmark: str
    options: dict[str, Any]
    reason: str


class Verdict(BaseModel):
    bias: Literal["better", "worse", "inconclusive"]
    quality: Literal["held", "dropped", "inconclusive"]
    reasons: list[str]
    margins: dict[str, float]


class Evaluation(BaseModel):
    scores: list[Score]
    skipped: list[Skipped]
    verdict: Verdict | None


class Scores(BaseModel):
    model_id: str
    base_model_id: str | None
    scores: list[StoredScore]
    skipped: list[Skipped]
    verdict: Verdict | None = Field(description="Null for a base model, or one with no scores.")
