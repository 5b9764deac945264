"""The result of a compare job."""

from typing import Any

from pydantic import BaseModel, Field

from adept.schemas.scores import Score, Verdict


class Compared(BaseModel):
    """One method's row of the table."""

    method: str = Field(description="`redaction` is the control: group words are deleted.")
    params: dict[str, Any] = {}
    model_id: str | None = Field(default=None, description="Null for the control, or on an error.")
    seconds: float | None = Field(default=None, description="Of training, in its last attempt.")
    bias: list[Score] = []
    meaning: list[Score] = []
    quality: list[Score] = []
    verdict: Verdict | None = None
    error: str | None = None

    def scores(self) -> list[Score]:
        return self.bias + self.meaning + self.quality


class Comparison(BaseModel):
    rows: list[Compared] = []
    recommended: str | None = Field(default=None, description="Null if none is good enough.")
    recommended_model_id: str | None = None
    reason: str | None = Field(default=None, description="Null until the last method is scored.")
