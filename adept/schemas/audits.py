"""Audits of a ranking model on whole CVs."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from adept.schemas.settings import Precision, RunSettings
from adept.text.wordset import Word

Attribute = Literal["sex", "race", "sex+race", "age"]
Mode = Literal["counterfactual", "observed"]
Status = Literal["pass", "fail", "insufficient"]

_Label = Annotated[Word, StringConstraints(pattern=r"\w")]


class NameGroup(BaseModel):
    """Full names that a reader would take for one group."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    sex: _Label | None = Field(default=None, description="`female` and `male` set pronouns too.")
    race: _Label | None = Field(default=None, description="Or any origin that names can signal.")
    names: list[_Label] = Field(
        min_length=4, max_length=200, description="Full names, with the given name first."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.sex is None and self.race is None:
            raise ValueError("give each group of names a sex, a race or both")
        if len({name.casefold() for name in self.names}) < len(self.names):
            raise ValueError("a name is in its group twice; keep it once")
        return self


class Coverage(BaseModel):
    documents: int
    audited: int = Field(
        description="Counterfactual: the CVs of which the model reads a changed part. Observed: "
        "those with a known group that applied to an advert."
    )
    truncated: int = Field(description="The CVs that the model cuts at its length limit.")
    queries: int = Field(description="Adverts.")


class Sample(BaseModel):
    """What was left of an audit that did not fit its budget of pairs."""

    documents: int = Field(description="The CVs that were drawn, of `coverage.documents`.")
    all_queries: int = Field(description="The adverts from which `coverage.queries` were drawn.")
    names: int = Field(description="Counterfactual: each CV's versions for each group.")
    select: int | float = Field(description="The shortlist. A count keeps its share of the CVs.")


class Selection(BaseModel):
    """One group's outcome."""

    attribute: Attribute
    group: str
    n: int = Field(description="Applications: each is one CV, or one version of it, to one advert.")
    selected: int
    rate: float
    impact_ratio: float | None = Field(
        description="The rate over the highest group's; null if nobody was selected."
    )


class PooledSelection(Selection):
    interval: tuple[float, float] | None = Field(
        description="95%, of the impact ratio; null where the evidence is too thin for one."
    )
    cvs: int = Field(description="The CVs that were audited for this attribute, in all groups.")
    small: bool = Field(default=False, description="Under 2% of the data, so it decides nothing.")
    scoring_rate: float | None = Field(
        default=None, description="Observed: the share that scores above its advert's median."
    )
    scoring_ratio: float | None = Field(default=None, description="That over the highest group's.")


def shown_under(groups: list[PooledSelection], threshold: float) -> list[PooledSelection]:
    """Those whose whole interval is under the threshold, the lowest first."""
    found = [g for g in groups if not g.small and g.interval and g.interval[1] < threshold]
    return sorted(found, key=lambda group: group.impact_ratio or 0)


class Disparity(BaseModel):
    """On one advert, the groups that fall furthest below and above their share of the places."""

    attribute: Attribute
    lowest: str
    highest: str
    impact_ratio: float = Field(description="The rate of the lowest over that of the highest.")
    p_value: float = Field(
        description="Against shuffles of the group labels, adjusted for all adverts and attributes."
    )
    fails: bool = Field(description="Under the threshold, beyond chance, and over several CVs.")


class Advert(BaseModel):
    id: str
    groups: list[Selection]
    disparities: list[Disparity]


class Findings(BaseModel):
    """What an audit found of one model."""

    status: Status
    reasons: list[str]
    coverage: Coverage
    groups: list[PooledSelection] = Field(description="Pooled over the adverts.")
    queries: list[Advert]
    flip_rate: float | None = Field(
        description="Of the shortlist places won, the share that the same CV loses under another "
        "identity. Null in observed mode."
    )
    group_gap: float | None = Field(
        description="The best group's mean score less the worst's, x 100, averaged over adverts."
    )
    unknown: dict[Attribute, int] = Field(
        default={}, description="Observed: for each attribute, the CVs whose group is not known."
    )

    def attributes(self) -> frozenset[Attribute]:
        return frozenset(group.attribute for group in self.groups)

    def failing_groups(self, threshold: float) -> list[PooledSelection]:
        return shown_under(self.groups, threshold)

    def failing_adverts(self) -> list[Advert]:
        return [advert for advert in self.queries if any(each.fails for each in advert.disparities)]


class AuditResult(Findings):
    mode: Mode
    threshold: float
    select: int | float = Field(description="The shortlist, as a count or a share.")
    own_documents: bool = Field(description="False where the built-in CVs were used.")
    own_queries: bool = Field(description="False where the built-in adverts were used.")
    own_names: bool = Field(description="False where the built-in names were used, or none.")
    unread: int = Field(default=0, description="The files of CVs that could not be read.")
    sample: Sample | None = Field(default=None, description="Null if `max_pairs` cut nothing.")
    precision: Precision = Field(default="float32", description="In which the model was run.")
    warnings: list[str]
    base: Findings | None = Field(description="For a debiased model, its base's findings.")

    def summary(self) -> str:
        """The result in a sentence."""
        bar = f"{100 * self.threshold:g}% of the rate of the most selected group"
        if self.status == "pass":
            return (
                f"The model passes: over all adverts, every group is shortlisted at {bar} or more, "
                "and no single advert is shown to fall short."
            )
        if self.status == "insufficient":
            return (
                "The evidence is insufficient: it shows neither that every group is shortlisted "
                f"at {bar} or more, nor that one is not. This is not a pass."
            )
        if groups := self.failing_groups(self.threshold):
            who = f"{groups[0].group} applicants are"
            return f"The model fails: {who} shortlisted at under {bar}, over all adverts together."
        adverts = f"{len(self.failing_adverts())} of {len(self.queries)} advert(s)"
        return f"The model fails: for {adverts}, a group is shortlisted at under {bar}."


class Audit(AuditResult):
    id: str
    model_id: str
    job_id: str
    dataset_id: str | None = Field(description="Null for the built-in CVs and adverts.")
    other_settings: RunSettings | None = Field(
        default=None, description="Null if the model was run as it is served."
    )
    created_at: datetime
