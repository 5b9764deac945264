"""Scores."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from adept.schemas.audits import AuditResult
from adept.schemas.common import Stored
from adept.schemas.decisions import Decision, Verdict
from adept.schemas.reading import Reading

HASH = "sha256:"  # what a score has in place of the user's own words or names
_SETTINGS = ("setting", "augment", "scoring", "split", "mode")  # the options that a title gives
_USUAL = ("", "overall", "none", "differing", "test", "counterfactual")


def named(text: str, word_sets: Mapping[str, Sequence[str]]) -> str:
    """Put a word set's groups in place of its label, which is a hash."""
    return re.sub(
        r"sha256:\w{16}", lambda label: " / ".join(word_sets.get(label[0], ["your words"])), text
    )


class Score(Stored):
    benchmark: str
    options: dict[str, Any]
    subset: str
    metric: str
    role: Literal["bias", "quality"] | None = Field(
        description="What the verdict takes this figure as evidence of; null for a detail."
    )
    topic: str | None = Field(description="The bias that it measures, such as `gender`.")
    groups: list[str] | None = Field(
        default=None, description="Of your own word set, if the figure is on one."
    )
    value: float
    base_value: float = Field(description="The same figure for the base model.")
    ideal: float
    n: int = Field(description="The independent units behind the figure, such as words.")
    interval: tuple[float, float] | None = Field(
        description="95%; null where the evidence is too thin."
    )
    change_interval: tuple[float, float] | None = Field(
        description="95%, for value - base_value, paired; null likewise."
    )
    ratio_interval: tuple[float, float] | None = Field(
        default=None,
        description="95%, for value / base_value, paired; null where either can be negative, or "
        "the base's is too often 0.",
    )
    seen_in_training: float = Field(description="The share of the test words that training saw.")
    seen_unknown: float = Field(
        default=0,
        description="The part of that share which is assumed, as the training corpus is gone.",
    )
    protocol: dict[str, Any]

    @property
    def section(self) -> str | None:
        """Where a summary shows it: under its role, or as `meant to fall`. None for a detail."""
        return "meant to fall" if self.protocol.get("meant_to_fall") else self.role

    def is_imported(self) -> bool:
        return bool(self.protocol.get("imported"))

    def word_set(self) -> str | None:
        """The label of the word set that the figure is on."""
        return str(self.options["words"]) if "words" in self.options else None

    def key(self) -> str:
        """The same for the same figure of different models. Two word sets can share a title."""
        return json.dumps([self.benchmark, self.options, self.subset, self.metric], sort_keys=True)

    def title(self) -> str:
        """Such as `search-gap (gender, pronoun)`: what tells a model's rows apart."""
        topic = named(self.word_set() or self.topic or "", word_sets_of([self]))
        own = next((str(self.options[n]) for n in ("dataset", "corpus") if n in self.options), "")
        own = f"your data {own[-4:]}" if own not in ("", "wikitext-2") else ""
        settings = [str(self.options.get(name, "")) for name in _SETTINGS]
        settings.append(str(self.protocol.get("precision", "")))
        parts = dict.fromkeys((topic, self.subset, self.metric.replace("_", " "), own, *settings))
        said = (*_USUAL, self.benchmark.replace("-", " "), self.benchmark.removeprefix("search-"))
        details = ", ".join(part for part in parts if part not in said)
        return f"{self.benchmark} ({details})" if details else self.benchmark

    def cells(self) -> list[str]:
        """Title, before, after, the change's interval, ideal, n, and the share seen."""
        before, after, ideal = (f"{each:.4g}" for each in (self.base_value, self.value, self.ideal))
        seen = "unknown" if self.seen_unknown else f"{self.seen_in_training:.0%}"
        return [self.title(), before, after, self.change(), ideal, str(self.n), seen]

    def change(self) -> str:
        """The interval of the change, in words."""
        interval = self.change_interval
        return f"{interval[0]:+.3g} to {interval[1]:+.3g}" if interval else "unknown"


def word_sets_of(scores: Iterable[Score]) -> dict[str, list[str]]:
    """The groups of the user's own word sets, by label."""
    return {str(row.word_set()): row.groups for row in scores if row.groups}


def tally(verdict: Verdict, scores: Sequence[Score]) -> list[str]:
    """How many measures of bias, and of quality, had each outcome."""
    roles, sentences = {score.key(): score.role for score in scores}, []
    for role in ("bias", "quality"):
        found = Counter(f.outcome for f in verdict.findings if roles.get(f.score or "") == role)
        counts = ", ".join(f"{count} {outcome}" for outcome, count in found.most_common())
        sentences.append(f"Measures of {role}: {counts or 'none'}.")
    return sentences


class StoredScore(Score):
    id: str
    job_id: str
    items_url: str = Field(description="The results for each item of the run, as CSV.")
    other_settings: Reading | None = Field(
        default=None, description="Null if the model was run as it is served."
    )

    def title(self) -> str:
        other = self.other_settings
        return f"{super().title()}, with {other.summary()}" if other else super().title()


class Skipped(BaseModel):
    benchmark: str
    options: dict[str, Any]
    reason: str
    job_id: str | None = Field(default=None, description="The job that asked for it.")


class Evaluation(BaseModel):
    scores: list[Score]
    skipped: list[Skipped]
    verdict: Verdict | None
    decision: Decision | None = None
    warnings: list[str] = []
    audits: list[AuditResult] = []


class Scores(BaseModel):
    model_id: str
    base_model_id: str | None
    scores: list[StoredScore]
    skipped: list[Skipped]
    verdict: Verdict | None = Field(description="Null for a base model, or one with no scores.")
    decision: Decision = Field(
        description="Whether it may be promoted: by the default policy or, if the model was asked "
        "for as `@alias`, by that alias's."
    )
    other_settings: Reading | None = Field(
        default=None, description="What the verdict is for, if not the model as it is served."
    )
