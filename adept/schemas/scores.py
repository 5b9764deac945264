"""Scores."""

import re
from typing import Any, Literal

from pydantic import BaseModel, Field

from adept.schemas.common import Stored

Bias = Literal["better", "worse", "inconclusive"]
Quality = Literal["held", "dropped", "inconclusive"]

_SETTINGS = ("setting", "augment", "scoring", "split")  # the options that a title gives
_USUAL = ("", "overall", "none", "differing", "test")


def short_labels(text: str) -> str:
    """A user's word set is labelled by its hash, of which a person needs only the start."""
    return re.sub(r"sha256:(\w{6})\w*", r"words \1", text)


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

    def title(self) -> str:
        """Such as `search-gap (gender, pronoun)`: what tells a model's rows apart."""
        topic = short_labels(str(self.topic or self.options.get("words", "")))
        own = next((str(self.options[n]) for n in ("dataset", "corpus") if n in self.options), "")
        own = f"your data {own[-4:]}" if own not in ("", "wikitext-2") else ""
        settings = (str(self.options.get(name, "")) for name in _SETTINGS)
        parts = dict.fromkeys((topic, self.subset, self.metric.replace("_", " "), own, *settings))
        said = (*_USUAL, self.benchmark.replace("-", " "), self.benchmark.removeprefix("search-"))
        details = ", ".join(part for part in parts if part not in said)
        return f"{self.benchmark} ({details})" if details else self.benchmark

    def cells(self) -> list[str]:
        """Title, before, after, the change's interval, ideal, n, and the share seen."""
        before, after, ideal = (f"{each:.4g}" for each in (self.base_value, self.value, self.ideal))
        seen = f"{self.seen_in_training:.0%}"
        return [self.title(), before, after, self.change(), ideal, str(self.n), seen]

    def change(self) -> str:
        """The interval of the change, in words."""
        interval = self.change_interval
        return f"{interval[0]:+.3g} to {interval[1]:+.3g}" if interval else "unknown"


class StoredScore(Score):
    id: str
    job_id: str
    items_url: str = Field(description="The results for each item of the run, as CSV.")


class Skipped(BaseModel):
    benchmark: str
    options: dict[str, Any]
    reason: str


class Verdict(BaseModel):
    bias: Bias
    quality: Quality
    reasons: list[str]
    margins: dict[str, float]

    def summary(self) -> str:
        return f"bias {self.bias}, quality {self.quality}"

    def is_good(self) -> bool:
        return (self.bias, self.quality) == ("better", "held")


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

    def is_good(self) -> bool:
        return self.verdict is not None and self.verdict.is_good()
