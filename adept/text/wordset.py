"""A word set: groups, aligned tuples of group words, and words that should favour no group."""

import hashlib
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from adept.errors import listed
from adept.text.matching import Key, Matcher, key_of


def _tidy(word: str) -> str:
    word = unicodedata.normalize("NFC", " ".join(word.split()))
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in word):
        raise ValueError(f"{word!r} contains a control character; remove it")
    return word


MOST_ROWS = 100_000
ROW_FIELDS = ("tuples", "names", "definitional", "equalize")

Word = Annotated[str, Field(max_length=100), AfterValidator(_tidy)]
Rows = Annotated[list[list[Word]], Field(max_length=MOST_ROWS)]
Words = Annotated[list[Word], Field(max_length=MOST_ROWS)]

EXAMPLE: Any = {
    "groups": ["young", "old"],
    "tuples": [["young", "old"], ["teenager", "pensioner"]],
    "neutral": ["programmer", "designer", "gardener", "creative", "reliable"],
}


class WordSet(BaseModel):
    """The words that define one bias.

    Args:
        groups: The names of two or more groups.
        tuples: Rows of words that differ only by group, in the order of `groups`.
        neutral: Words that should favour no group. A fifth of them is held out for scoring.
        names: Rows of first names. It is optional, as are the rest.
        definitional: The tuples whose difference must survive. By default, `tuples`.
        equalize: The sets that the method `hard` equalises. By default, `tuples`.
        specific: Further words that rightly belong to a group.

    Raises:
        pydantic.ValidationError: If a row lacks a word, or a word is in two groups.

    Example:
        >>> ages = adept.WordSet(
        ...     groups=["young", "old"],
        ...     tuples=[["young", "old"], ["teenager", "pensioner"]],
        ...     neutral=["programmer", "designer", "gardener", "creative", "reliable"],
        ... )
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        json_schema_extra={"description": "The words that define one bias.", "examples": [EXAMPLE]},
    )

    groups: list[Word] = Field(max_length=32, description="The names of two or more groups.")
    tuples: Rows = Field(description="Words that differ only by group, in the order of `groups`.")
    neutral: Words = Field(description="Two or more words that should favour no group.")
    names: Rows = Field(default=[], description="First names, aligned as `tuples` are.")
    definitional: Rows = Field(
        default=[], description="Tuples whose difference must survive. By default, `tuples`."
    )
    equalize: Rows = Field(
        default=[],
        description="For `hard`: sets to equalise, each in any order. By default, `tuples`.",
    )
    specific: Words = Field(
        default=[],
        description="Words that rightly belong to a group, and are never taken as neutral.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.groups) < 2:
            raise ValueError(f"a word set needs two or more groups, not [{listed(self.groups)}]")
        if not all(self.groups) or len(set(self.groups)) < len(self.groups):
            raise ValueError(f"each group needs a name of its own, not {listed(self.groups)}")
        if not self.tuples:
            raise ValueError("a word set needs at least one tuple, with a word for each group")
        self._check_rows()
        for row, word in enumerate(self.neutral, 1):
            if not key_of(word):
                raise ValueError(f"neutral word {row} ({word!r}) has no letter or digit")
        usable = self.usable_neutral()
        if len(usable) < 2:
            raise ValueError(
                "a word set needs 2 or more different neutral words that are not group words; "
                f"this one has {len(usable)}"
            )
        return self

    def _check_rows(self) -> None:
        owners: dict[Key, tuple[str, str]] = {}
        for place, row in self._rows():
            if len(row) != len(self.groups):
                raise ValueError(
                    f"{place} ({listed(row)}) has {len(row)} of {len(self.groups)} words; "
                    f"give one for each of {listed(self.groups)}"
                )
            for group, word in zip(self.groups, row, strict=True):
                if not key_of(word):
                    raise ValueError(f"{place} ({listed(row)}) has no word for {group!r}")
                if place.endswith("equalize"):
                    continue
                owner, first = owners.setdefault(key_of(word), (group, place))
                if owner != group:
                    raise ValueError(
                        f"{word!r} is in two groups: {owner!r} in {first} and {group!r} in "
                        f"{place}; keep it in one"
                    )

    def _rows(self) -> Iterator[tuple[str, list[str]]]:
        for field in ROW_FIELDS:
            for number, row in enumerate(getattr(self, field), 1):
                yield f"row {number} of {field}", row

    def defining(self) -> list[list[str]]:
        return self.definitional or self.tuples

    def equalized(self) -> list[list[str]]:
        return self.equalize or self.tuples

    def group_words(self) -> list[str]:
        """Every word that belongs to a group."""
        return [word for _, row in self._rows() for word in row] + self.specific

    def usable_neutral(self) -> list[str]:
        """The neutral words, without repeats and without those that contain a group word."""
        grouped = Matcher(self.group_words())
        return distinct([word for word in self.neutral if not grouped.occurs_in(word)])

    def cleaned(self) -> tuple["WordSet", list[str]]:
        """This set without the neutral words that belong to a group, and a warning naming them."""
        grouped = Matcher(self.group_words())
        dropped = [word for word in self.neutral if grouped.occurs_in(word)]
        warning = f"Dropped from neutral, because they belong to a group: {listed(dropped)}."
        cleaned = self.model_copy(update={"neutral": self.usable_neutral()})
        return cleaned, [warning] if dropped else []

    def sha256(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()


def distinct(words: list[str]) -> list[str]:
    """The first spelling of each word, in order."""
    firsts: dict[Key, str] = {}
    for word in words:
        firsts.setdefault(key_of(word), word)
    return list(firsts.values())


def spoken(word: str) -> str:
    """A word as it is written in a sentence: lists often join phrases with underscores."""
    return word.replace("_", " ")
