"""A word set: groups, aligned tuples of group words, and words that should favour no group."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, Self, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationInfo,
    model_validator,
)

from adept.errors import listed
from adept.progress import pulse
from adept.text.matching import Key, Matcher, key_of
from adept.text.normal_forms import normalized

MOST_GROUPS, MOST_ROWS, LONGEST_WORD = 32, 100_000, 100
MOST_WORDS = 2**22  # values in any JSON that may hold word sets
ROW_FIELDS = ("tuples", "names", "definitional", "equalize")
# A validation context for word sets that were checked before they were stored.
STORED = {"stored": True}
# Under "place", a context may say where the user finds an item of a field, given its index.
Place = Callable[[str, int], str]

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def _tidy(word: str) -> str:
    if word.isascii() and word.isalnum():
        return word
    word = normalized("NFC", " ".join(word.split()))
    if not word.isprintable() and _CONTROL.search(word):
        raise ValueError(f"{word!r} contains a control character; remove it")
    return word


def _place_in_json(field: str, index: int) -> str:
    return f"word {index + 1} of neutral" if field == "neutral" else f"row {index + 1} of {field}"


Word = Annotated[str, Field(max_length=LONGEST_WORD), AfterValidator(_tidy)]
Words = Annotated[list[Word], Field(max_length=MOST_ROWS, fail_fast=True)]
Rows = Annotated[
    list[Annotated[list[Word], Field(fail_fast=True)]], Field(max_length=MOST_ROWS, fail_fast=True)
]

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

    groups: list[Word] = Field(
        max_length=MOST_GROUPS, description="The names of two or more groups."
    )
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

    @model_validator(mode="wrap")
    @classmethod
    def _checked_once(
        cls, given: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        """The largest set takes seconds to check, and is passed from one model to another."""
        if isinstance(given, cls):
            return given
        if info.context is STORED and isinstance(given, dict):
            return cast(Self, cls.model_construct(**given))
        words = validate(given)
        context = info.context if isinstance(info.context, dict) else {}
        words._check(context.get("place", _place_in_json))
        return words

    def _check(self, place: Place) -> None:
        if len(self.groups) < 2:
            raise ValueError(f"a word set needs two or more groups, not [{listed(self.groups)}]")
        if not all(self.groups) or len(set(self.groups)) < len(self.groups):
            raise ValueError(f"each group needs a name of its own, not {listed(self.groups)}")
        if not self.tuples:
            raise ValueError("a word set needs at least one tuple, with a word for each group")
        self._check_rows(place)
        for index, word in enumerate(self.neutral):
            if not key_of(word):
                raise ValueError(
                    f"{place('neutral', index)} ({word!r}) has no letter or digit; remove it"
                )
        if (usable := len(self.usable_neutral())) < 2:
            raise ValueError(
                "a word set needs 2 or more different neutral words that are not group words; "
                f"this one has {usable}"
            )

    def _check_rows(self, place: Place) -> None:
        owners: dict[int, str] = {}  # by a key's hash, which takes a third of the memory
        for field, index, row in self._rows():
            pulse()
            if len(row) != len(self.groups):
                raise ValueError(
                    f"{place(field, index)} ({listed(row)}) has {len(row)} of {len(self.groups)} "
                    f"words; give one for each of {listed(self.groups)}"
                )
            for group, word in zip(self.groups, row, strict=True):
                if not (key := key_of(word)):
                    raise ValueError(
                        f"{place(field, index)} ({listed(row)}) has no word for {group!r}; add one"
                    )
                if field != "equalize" and (owner := owners.setdefault(hash(key), group)) != group:
                    first = next(each[:2] for each in self._rows() if key in map(key_of, each[2]))
                    raise ValueError(
                        f"{word!r} is in two groups: {owner!r} in {place(*first)} and {group!r} in "
                        f"{place(field, index)}; keep it in one"
                    )

    def _rows(self) -> Iterator[tuple[str, int, list[str]]]:
        for field in ROW_FIELDS:
            for index, row in enumerate(getattr(self, field)):
                yield field, index, row

    def defining(self) -> list[list[str]]:
        return self.definitional or self.tuples

    def equalized(self) -> list[list[str]]:
        return self.equalize or self.tuples

    def group_words(self) -> list[str]:
        """Every word that belongs to a group."""
        return [word for _, _, row in self._rows() for word in row] + self.specific

    def usable_neutral(self) -> list[str]:
        """The neutral words, without repeats and without those that contain a group word."""
        return distinct([word for word in self.neutral if word not in self._grouped_neutral])

    @cached_property
    def _grouped_neutral(self) -> dict[str, None]:
        starts = {part for word in self.neutral for part in key_of(word)}
        grouped = Matcher(w for w in self.group_words() if not starts.isdisjoint(key_of(w)))
        return dict.fromkeys(filter(grouped.occurs_in, self.neutral))

    def cleaned(self) -> tuple["WordSet", list[str]]:
        """This set without the neutral words that belong to a group, and a warning naming them."""
        dropped = self._grouped_neutral
        warning = f"Dropped from neutral, because they belong to a group: {listed(dropped)}."
        usable = self.usable_neutral()
        cleaned = self if usable == self.neutral else self.model_copy(update={"neutral": usable})
        return cleaned, [warning] if dropped else []

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        copy.__dict__.pop("_grouped_neutral", None)  # It may not hold for the new words.
        return copy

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
