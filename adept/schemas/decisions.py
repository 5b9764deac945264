"""What a model's evidence shows, and whether that meets a policy."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from adept.schemas.findings import FOUR_FIFTHS, Status, label_at, standing_at
from adept.schemas.policies import Policy

Bias = Literal["better", "worse", "inconclusive"]
Quality = Literal["held", "dropped", "inconclusive"]
Lack = Literal["failed", "missing", "skipped", "imported", "insufficient", "pending"]
Action = Literal["wait", "audit", "debias", "edit", "score", "retry", "use_base", "promote", "keep"]


class Finding(BaseModel):
    """One thing that the evidence shows. Read `outcome` and `code`; `reason` is for people."""

    subject: str = Field(
        description="A score's title, `bias`, `quality`, or a condition such as `audit`."
    )
    outcome: Bias | Quality | Lack | Literal["met", "note", "warning"]
    code: str = Field(description="Why, such as `within_chance` or `audit_failed`.")
    figures: dict[str, float] = {}
    reason: str
    score: str | None = Field(default=None, description="The key of the one score that it is on.")
    audit_id: str | None = Field(default=None, description="Of the stored audit that it is on.")
    command: str | None = Field(
        default=None, description="It supplies the evidence or, for a failure, shows it."
    )


class Verdict(BaseModel):
    """A debiased model beside its base."""

    bias: Bias
    quality: Quality
    reasons: list[str]
    findings: list[Finding] = Field(default=[], description="One for each reason.")
    margins: dict[str, float]

    def summary(self) -> str:
        return f"bias {self.bias}, quality {self.quality}"

    def is_good(self) -> bool:
        return (self.bias, self.quality) == ("better", "held")

    def is_bad(self) -> bool:
        return self.bias == "worse" or self.quality == "dropped"

    def doubts(self) -> list[Finding]:
        """What stands against it: harm, then what is said of the whole, and then single scores."""

        def weight(found: Finding) -> tuple[bool, ...]:
            is_harm = found.outcome in ("worse", "dropped")
            return not is_harm, found.score is not None, found.code == "within_chance"

        return sorted((f for f in self.findings if f.outcome not in ("better", "held")), key=weight)


class Unmet(BaseModel):
    """A finding that stops a promotion."""

    condition: str = Field(description="Such as `verdict` or `audit`.")
    lack: Lack
    reason: str
    command: str
    audit_id: str | None = None

    def __str__(self) -> str:
        run = f"\n  Run: {self.command}" if self.command else ""
        return f"{self.condition} ({self.lack}): {self.reason}{run}"


class Figure(BaseModel):
    """A score as it stood when a policy was checked."""

    id: str
    job_id: str
    title: str
    value: float
    base_value: float
    n: int
    interval: tuple[float, float] | None
    change_interval: tuple[float, float] | None


class AuditSeen(BaseModel):
    id: str
    dataset_id: str | None
    status: Status
    threshold: float | None = None

    def label(self) -> str:
        return label_at(self.status, self.threshold or FOUR_FIFTHS)

    def standing(self) -> Status:
        return standing_at(self.status, self.threshold or FOUR_FIFTHS)


class NextStep(BaseModel):
    action: Action = Field(description="`promote` or `keep` if the policy is met, and only then.")
    text: str
    audit: AuditSeen | None = Field(default=None, description="The audit that weighs most.")
    benchmarks: list[dict[str, Any]] = Field(
        default=[], description="For `score`, those to run. Empty means the usual ones."
    )


class Decision(BaseModel):
    """A policy, checked against one model's evidence."""

    model_id: str
    require: Policy
    passed: bool
    unmet: list[Unmet]
    warnings: list[str] = Field(description="What does not stop a promotion, and should be known.")
    findings: list[Finding] = Field(
        default=[], description="On the policy's conditions. The verdict has those on each score."
    )
    next_step: NextStep | None = Field(default=None, description="Null in an old move's record.")
    verdict: Verdict | None
    audits: list[AuditSeen] = Field(description="Those that decided it.")
    scores: list[Figure]

    def state(self) -> Literal["met", "failed", "unmet"]:
        return state_of(self.unmet)

    def summary(self) -> str:
        return STATES[self.state()]


STATES = {
    "met": "meets the policy",
    "failed": "fails the policy",
    "unmet": "does not meet the policy",
}


def state_of(unmet: list[Unmet]) -> Literal["met", "failed", "unmet"]:
    return "failed" if any(each.lack == "failed" for each in unmet) else "unmet" if unmet else "met"
