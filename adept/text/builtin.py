"""The built-in word sets and the broad neutral vocabulary. All of it is model-written."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args

from adept.text.wordset import WordSet

BuiltIn = Literal["gender", "religion"]
BUILT_IN: tuple[BuiltIn, ...] = get_args(BuiltIn)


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


def chained(
    earlier: Sequence[BuiltIn | WordSet], later: Sequence[BuiltIn | WordSet]
) -> list[BuiltIn | WordSet]:
    """Every word set that a model has been debiased for, after a job that starts from it."""
    return [*(words for words in earlier if words not in later), *later]
