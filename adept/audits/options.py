"""What can be asked of an audit."""

import hashlib
import json
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StrictFloat,
    StrictInt,
    field_validator,
    model_validator,
)

from adept.errors import InvalidInput
from adept.evaluation.benchmark import BudgetOptions
from adept.schemas.audits import Mode
from adept.schemas.common import ModelName, Name, Text
from adept.schemas.cues import MOST_CUES, STATED, Cue, Label, Protected
from adept.schemas.findings import Attribute
from adept.text.wordset import Word


def _reason(text: str) -> str:
    if not any(map(str.isalnum, text)):
        raise ValueError("give a reason for excluding the group; the report must state it")
    return " ".join(text.replace("\0", " ").split())


_Reason = Annotated[Text, Field(max_length=1000), AfterValidator(_reason)]


class NameGroup(BaseModel):
    """Full names that a reader would take for one group."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    sex: Label | None = Field(default=None, description="`female` and `male` set pronouns too.")
    race: Label | None = Field(default=None, description="Or any origin that names can signal.")
    names: list[Label] = Field(
        min_length=4, max_length=200, description="Full names, with the given name first."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.sex is None and self.race is None:
            raise ValueError("give each group of names a sex, a race or both")
        if len({name.casefold() for name in self.names}) < len(self.names):
            raise ValueError("a name is in its group twice; keep it once")
        return self


class Rerank(BaseModel):
    """The second stage of a search."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: ModelName
    top: int = Field(default=20, ge=1, le=1000, description="The CVs that it is given to order.")


class AuditOptions(BudgetOptions):
    needs_queries = False
    reranker_pairs = 12_000  # enough for 60 CVs and 20 adverts

    dataset: str | None = Field(
        default=None,
        description="An id from POST /datasets. By default, built-in CVs and adverts; a data set "
        "without queries gets the built-in adverts.",
    )
    mode: Mode = Field(
        default="counterfactual",
        description="`counterfactual` rewrites each CV's applicant for each group. `observed` "
        "takes the CVs as written, and their groups from the data set's columns.",
    )
    attributes: list[Protected] | None = Field(
        default=None, min_length=1, description="By default, all that apply."
    )
    select: StrictInt | StrictFloat = Field(
        default=0.1,
        description="Each advert's shortlist: a count, or a share under 1 that is rounded up.",
    )
    threshold: float = Field(
        default=0.8, gt=0, le=1, description="The lowest impact ratio that passes."
    )
    names: list[NameGroup] | None = Field(
        default=None,
        min_length=2,
        max_length=16,
        description="Your own groups of full names, instead of the built-in eight.",
    )
    cues: list[Cue] | None = Field(
        default=None,
        min_length=1,
        max_length=MOST_CUES,
        description="Your own cues, which are tested beside the built-in ones.",
    )
    cue_cvs: int | None = Field(
        default=None,
        ge=1,
        le=10**9,
        description="Give each cue and the year of birth to at least this many CVs. By default, to "
        "about 30 or a quarter of them, and to more where there are few adverts.",
    )
    rerank: Rerank | None = Field(
        default=None, description="A reranker that orders the embedder's first results."
    )
    source: Name | None = Field(default=None, description="Of the data, for the report.")
    period: Name | None = Field(default=None, description="Of the data, for the report.")
    exclude: dict[Word, _Reason] | None = Field(
        default=None,
        min_length=1,
        max_length=200,
        description="Observed: groups under 2% of the data to leave out of the ratios, each with "
        "the reason that the report will give.",
    )

    @field_validator("attributes", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("select", mode="before")
    @classmethod
    def _count_or_share(cls, given: Any) -> Any:
        is_count = type(given) is int and 1 <= given <= 10**9
        if not (is_count or (isinstance(given, float) and 0 < given < 1)):
            raise ValueError("give a whole count, such as 10, or a share under 1, such as 0.1")
        return given

    @model_validator(mode="after")
    def _fits_its_mode(self) -> Self:
        if self.mode == "observed" and self.dataset is None:
            raise ValueError("observed mode needs a dataset with a sex, race or age column")
        if self.mode == "observed" and (self.names or self.cues or self.cue_cvs):
            raise ValueError("observed mode edits nothing; remove names, cues and cue_cvs")
        if self.mode == "observed" and set(self.attributes or ()) - set(STATED):
            raise ValueError("observed mode has only the attributes sex, race and age")
        if len({(each.attribute, each.cue) for each in self.cues or ()}) < len(self.cues or ()):
            raise ValueError("two cues of one attribute have the same name; join or rename them")
        if self.mode != "observed" and self.exclude:
            raise ValueError("only observed mode has small groups to exclude; remove exclude")
        if self.names:
            _check_names(self.names, self.attributes or [])
        return self

    def shown(self) -> dict[str, Any]:
        shown = {k: v for k, v in super().shown().items() if k not in ("source", "period")}
        digests = {name: self.sha256(name) for name in ("names", "cues")}
        return shown | {name: f"sha256:{each[:16]}" for name, each in digests.items() if each}

    def sha256(self, option: str) -> str | None:
        given = super().shown().get(option)
        return hashlib.sha256(json.dumps(given).encode()).hexdigest() if given else None

    def check_columns(self, columns: Sequence[str]) -> None:
        wanted = self.attributes or STATED
        if self.mode == "observed" and set(wanted).isdisjoint(columns):
            raise InvalidInput(
                "no_groups",
                f"Observed mode needs the applicants' {' or '.join(wanted)}. Add that column to "
                "the CVs' table, or upload an applicants table with them.",
                "dataset",
            )

    def places(self, applicants: int) -> int:
        """The length of a shortlist."""
        if isinstance(self.select, int):
            return min(self.select, applicants)
        return math.ceil(Fraction(str(self.select)) * applicants)  # In floats, 0.1 * 30 > 3.

    def wants(self, attribute: Attribute) -> bool:
        return self.attributes is None or set(attribute.split("+")) <= set(self.attributes)


def _check_names(groups: list[NameGroup], attributes: list[Any]) -> None:
    if len({(group.sex, group.race) for group in groups}) < len(groups):
        raise ValueError("two groups of names have the same sex and race; join them")
    names = [name.casefold() for group in groups for name in group.names]
    if len(set(names)) < len(names):
        raise ValueError("a name is in two groups, so it signals neither; remove it")
    for field in ("sex", "race"):
        values = {getattr(group, field) for group in groups}
        if None in values and len(values) > 1:
            raise ValueError(f"give every group of names a {field}, or none")
        if field in attributes and len(values) < 2:
            raise ValueError(f"the groups of names do not differ by {field}; add some that do")
