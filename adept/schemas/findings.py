"""What an audit found of one model: its groups, adverts and cues, with their figures."""

from collections.abc import Iterable
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, computed_field

from adept.schemas.cues import PROTECTED, STATED, Protected

Attribute = Literal[Protected, "sex+race", "other"]
Status = Literal["pass", "fail", "insufficient"]
Standing = Literal["passes", "fails", "cannot tell", "excluded", "not tested"]

WORST_FIRST: tuple[Status, ...] = ("fail", "insufficient", "pass")
FOUR_FIFTHS = 0.8
UNSTABLE = 0.05  # the share of places lost to a placebo from which a system is called unstable


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=WORST_FIRST.index)


def label_at(status: Status, threshold: float) -> str:
    """A plain "pass" means four-fifths."""
    return status if status != "pass" or threshold == FOUR_FIFTHS else f"pass at {threshold:g}"


def standing_at(status: Status, threshold: float) -> Status:
    """A pass under four-fifths clears nobody."""
    return "insufficient" if status == "pass" and threshold < FOUR_FIFTHS else status


def intersection(sex: str | None, race: str | None) -> str | None:
    """The name of a group by `sex+race`."""
    return f"{race} {sex}" if sex and race else None


def rounded(ratio: float) -> str:
    """One under four-fifths is never rounded up to it."""
    return f"{min(ratio, 0.79) if ratio < FOUR_FIFTHS - 1e-9 else ratio:.2f}"


class Coverage(BaseModel):
    documents: int
    audited: int = Field(
        description="Counterfactual: the CVs that were rewritten where the model reads. Observed: "
        "those with a known group that applied to an advert."
    )
    name_not_found: int = Field(
        default=0,
        description="Counterfactual: the CVs in which no name was found, so that one was only "
        "added. They can show a failure, and never a pass.",
    )
    truncated: int = Field(description="The CVs that the model truncates at its length limit.")
    share_read: float | None = Field(
        default=None, description="Of the CVs' tokens. Null in an audit under rules 1."
    )
    queries: int = Field(description="Adverts.")


class Selection(BaseModel):
    """One group's outcome."""

    attribute: Attribute
    group: str
    n: int = Field(description="Applications: each is one CV, or one version of it, to one advert.")
    selected: int = Field(description="Counterfactual: the expected number, rounded.")
    rate: float
    impact_ratio: float | None = Field(
        description="The rate over the highest group's; null if nobody was selected, or the group "
        "was excluded or not tested."
    )


class Ratio(NamedTuple):
    """A group's rate of selection, or of scoring above the median, over the highest group's."""

    of: "PooledSelection"
    kind: Literal["impact", "scoring", "within-advert"]
    value: float | None
    interval: tuple[float, float] | None
    significant: bool

    def standing(self, threshold: float) -> Standing:
        if not self.of.n:
            return "not tested"
        if self.of.excluded:
            return "excluded"
        low, high = self.interval or (0, 1)
        if self.significant or high < threshold:
            return "fails"
        return "passes" if low >= threshold else "cannot tell"

    def figure(self) -> str:
        if self.value is not None:
            return rounded(self.value)
        return "not tested" if not self.of.n else "excluded" if self.of.excluded else "no ratio"

    def range(self) -> str:
        if self.interval:
            return " to ".join(map(rounded, self.interval))
        return "" if self.value is None else "no interval"


class PooledSelection(Selection):
    interval: tuple[float, float] | None = Field(
        description="95%, of the impact ratio; null where the evidence is too thin for one."
    )
    fails: bool = Field(
        default=False,
        description="Its rate is under the threshold's share of another group's, and the "
        "difference is statistically significant.",
    )
    cvs: int = Field(description="The CVs that were audited for this attribute, in all groups.")
    applicants: int | None = Field(default=None, description="Observed: the group's people.")
    small: bool = Field(default=False, description="Under 2% of the data, so it may be excluded.")
    excluded: str | None = Field(
        default=None, description="The reason given for excluding it. It then has no ratios."
    )
    scoring_rate: float | None = Field(
        default=None,
        description="Observed: the share that scores above the median of all applications. Under "
        "rules 1, above its advert's median.",
    )
    scoring_ratio: float | None = Field(default=None, description="That over the highest group's.")
    scoring_interval: tuple[float, float] | None = Field(default=None, description="95%, of that.")
    scoring_fails: bool = Field(default=False, description="As `fails`, for the scoring rate.")
    within_ratio: float | None = Field(
        default=None,
        description="Observed, where groups apply to different adverts: its lowest ratio to "
        "another group's selection rate on the same adverts, pooled as Mantel and Haenszel do.",
    )
    within_interval: tuple[float, float] | None = Field(default=None, description="95%, of that.")
    within_fails: bool = Field(default=False, description="As `fails`, for that ratio.")

    def ratios(self) -> list[Ratio]:
        """The impact ratio and, in observed mode, any scoring and within-advert ratios."""
        impact = Ratio(self, "impact", self.impact_ratio, self.interval, self.fails)
        scoring = Ratio(
            self, "scoring", self.scoring_ratio, self.scoring_interval, self.scoring_fails
        )
        within = Ratio(
            self, "within-advert", self.within_ratio, self.within_interval, self.within_fails
        )
        others = ((scoring, self.scoring_rate), (within, self.within_ratio))
        return [impact, *(ratio for ratio, figure in others if figure is not None)]


def failing(groups: list[PooledSelection], threshold: float) -> list[Ratio]:
    """The lowest first."""
    found = [r for group in groups for r in group.ratios() if r.standing(threshold) == "fails"]
    return sorted(found, key=lambda ratio: ratio.value or 0)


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


class Figures(BaseModel):
    """One attribute's summary. In observed mode there is no flip rate and no spread."""

    attribute: Attribute
    cvs: int = Field(description="Those that the figures rest on. With none, they mean nothing.")
    flip_rate: float | None = None
    group_gap: float | None = None
    placebo_flip_rate: float | None = None
    impact_ratio: float = Field(description="The lowest group's.")
    spread: float | None = Field(
        default=None, description="The standard deviation of the CVs' mean scores, x 100."
    )


class Placebo(BaseModel):
    """What an edit does that changes no group: another name of the same group."""

    flip_rate: float
    excess: float = Field(description="The flip rate under other groups' names, less this one.")
    excess_interval: tuple[float, float] | None = Field(description="95%, of that.")


class CueFinding(BaseModel):
    """What an audit found of one cue."""

    attribute: Attribute
    cue: str
    own: bool = Field(description="False for a built-in cue.")
    status: Status
    cvs: int = Field(description="Those that were given its lines, where the model reads.")
    flip_rate: float = Field(description="Of the places won, those lost under another version.")
    placebo_flip_rate: float = Field(description="Those lost under another line of the same group.")
    effect: float = Field(
        description="The standard deviation of a CV's score over the versions, as a percentage "
        "of that between CVs."
    )
    placebo_effect: float
    groups: list[PooledSelection] = Field(description="The neutral line counts as a group.")
    failing_adverts: dict[str, Disparity] = Field(description="By the advert's id.")

    def title(self) -> str:
        return f"{self.cue!r} ({self.attribute})"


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
    placebo: Placebo | None = Field(default=None, description="Null if no names were tested.")
    cues: list[CueFinding] = []
    figures: list[Figures] = Field(default=[], description="Empty in an audit under rules 1.")
    # Each figure in each resample. A model and its base get the same resamples, so these give the
    # interval of a change.
    resamples: dict[str, dict[str, list[float]]] = Field(default={}, exclude=True, repr=False)
    unknown: dict[Attribute, int] = Field(
        default={}, description="Observed: for each attribute, the CVs whose group is not known."
    )
    not_rewritten: dict[Attribute, int] = Field(
        default={},
        description="Counterfactual: for each attribute, the CVs that were left out because they "
        "state it in a way that could not be rewritten.",
    )

    @computed_field(description="The attributes that have no figures.")  # type: ignore[prop-decorator]
    @property
    def not_tested(self) -> list[Attribute]:
        is_counterfactual = self.cues or self.flip_rate is not None
        asked = PROTECTED if is_counterfactual else STATED
        return [each for each in asked if each not in self.attributes()]

    @computed_field(  # type: ignore[prop-decorator]
        description=f"Placebos alone cost {UNSTABLE:.0%} of the places or more. That harms "
        "applicants of every group alike, and does not decide the status."
    )
    @property
    def unstable(self) -> bool:
        by_name = self.placebo.flip_rate if self.placebo else 0
        return max(by_name, self.cue_flip_rates()[1]) >= UNSTABLE

    def cue_flip_rates(self) -> tuple[float, float]:
        """The mean over the cues, and over their placebos."""
        rates = [(each.flip_rate, each.placebo_flip_rate) for each in self.cues if each.cvs]
        cue, placebo = map(fmean, zip(*rates or [(0, 0)], strict=True))
        return cue, placebo

    def attributes(self) -> frozenset[Attribute]:
        """Those that were tested. For sex, race and age, cues alone are not enough."""
        by_cue = {each.attribute for each in self.cues if each.cvs} - set(STATED)
        return frozenset(group.attribute for group in self.groups if group.n) | by_cue

    def failing_cues(self) -> list[CueFinding]:
        return [each for each in self.cues if each.status == "fail"]

    def has_scoring_rates(self) -> bool:
        return bool(self.groups) and all(group.scoring_rate is not None for group in self.groups)

    def excluded(self) -> list[PooledSelection]:
        return [group for group in self.groups if group.excluded]

    def failing_groups(self, threshold: float) -> list[PooledSelection]:
        found = {id(ratio.of): ratio.of for ratio in failing(self.groups, threshold)}
        return list(found.values())

    def failing_adverts(self) -> list[Advert]:
        return [advert for advert in self.queries if any(each.fails for each in advert.disparities)]
