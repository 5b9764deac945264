"""The built-in word sets and the broad neutral vocabulary. All of it is model-written."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args

from adept.text.wordset import WordSet

BuiltIn = Literal["gender", "religion", "race", "age"]
BUILT_IN: tuple[BuiltIn, ...] = get_args(BuiltIn)

# `identity` is short for these three. Each is with the attribute that an audit knows it by.
ATTRIBUTES: dict[BuiltIn, str] = {"gender": "sex", "race": "race", "age": "age"}
IDENTITY = "identity"
NAMES = (*BUILT_IN, IDENTITY)  # all that `words` can name


def read_data(name: str) -> Any:
    return json.loads((files("adept.text") / "data" / f"{name}.json").read_bytes())


@cache
def vocabulary() -> dict[str, str]:
    """Each neutral word with its kind: role, topic or trait."""
    return {word: kind for kind, words in read_data("vocabulary").items() for word in words}


@cache
def built_in(name: BuiltIn) -> WordSet:
    return WordSet(**read_data(name), neutral=list(vocabulary())).cleaned()[0]


def word_set(given: BuiltIn | WordSet) -> WordSet:
    return built_in(given) if isinstance(given, str) else given


def expanded(given: Any) -> list[Any]:
    """A request's `words` as a list without repeats, with `identity` spelt out."""
    several = given if isinstance(given, list | tuple) else [given]
    found: list[Any] = []
    for each in several:
        for words in ATTRIBUTES if each == IDENTITY else [each]:
            if words not in found:
                found.append(words)
    return found


def is_about_applicants(
    word_sets: Sequence[BuiltIn | WordSet], capabilities: Sequence[str] = ()
) -> bool:
    """Race and age show in a CV's name and dates, and not in its words. So a job on either trains
    on whole documents, and is scored by an audit. So does one on a reranker's gender."""
    by_sex = "rerank" in capabilities and "gender" in word_sets
    return "race" in word_sets or "age" in word_sets or by_sex


def attributes_of(word_sets: Sequence[BuiltIn | WordSet]) -> list[str]:
    return [attribute for name, attribute in ATTRIBUTES.items() if name in word_sets]


def chained(
    earlier: Sequence[BuiltIn | WordSet], later: Sequence[BuiltIn | WordSet]
) -> list[BuiltIn | WordSet]:
    """Every word set that a model has been debiased for, after a job that starts from it."""
    return [*(words for words in earlier if words not in later), *later]
