"""Cues: lines of a CV that signal a group and say nothing of the job."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from adept.schemas.common import Text
from adept.text.wordset import Word

Protected = Literal[
    "sex", "race", "age", "religion", "origin", "family", "disability", "orientation"
]
PROTECTED: tuple[Protected, ...] = get_args(Protected)
STATED = PROTECTED[:3]  # what a CV or a table of applicants states; only cues show the others
NEUTRAL, PLACEBO = "neutral", "placebo"
MOST_CUES = 20

Label = Annotated[Word, StringConstraints(pattern=r"\w")]


def _one_line(text: str) -> str:
    if not (line := " ".join(text.replace("\0", " ").split())):
        raise ValueError("a line is empty; write it or remove it")
    return line


def _one_or_several(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


_Lines = Annotated[
    list[Annotated[Text, Field(max_length=300), AfterValidator(_one_line)]],
    Field(min_length=1, max_length=200),
    BeforeValidator(_one_or_several),
]


class Cue(BaseModel):
    """Matched lines that should score alike. The first lines of all lists match, and so on."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    attribute: Protected | Literal["other"]
    cue: Label = Field(description="Its name in the result, such as `place of worship`.")
    groups: dict[Label, _Lines] = Field(
        min_length=1, max_length=8, description="Each group's lines, in any language."
    )
    neutral: _Lines = Field(description="The same lines, with no sign of any group.")
    placebo: _Lines = Field(
        description="Other neutral lines, as unlike the first as a group's are. They show how much "
        "any such edit moves a score."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        labels = [group.casefold() for group in (*self.groups, NEUTRAL, PLACEBO)]
        if len(set(labels)) < len(labels):
            raise ValueError("give each group a name of its own, other than neutral and placebo")
        if len({len(each) for each in (*self.groups.values(), self.neutral, self.placebo)}) > 1:
            raise ValueError("give every group, neutral and placebo the same number of lines")
        for number, row in enumerate(self.rows(), 1):
            if len(set(row)) < len(row):
                raise ValueError(f"two versions of line {number} are the same, so it tests nothing")
        if len(set(self.rows())) < len(self.neutral):
            raise ValueError("a line is there twice in all its versions; keep it once")
        return self

    def rows(self) -> list[tuple[str, ...]]:
        """Each line in its versions: those of the groups, the neutral one, and the placebo."""
        return list(zip(*self.groups.values(), self.neutral, self.placebo, strict=True))
