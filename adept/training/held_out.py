"""What comes before training: the checks on a request, and holding words out for scoring."""

from collections.abc import Mapping, Sequence
from typing import Any

from adept.encoders.capabilities import require
from adept.encoders.model import Base
from adept.encoders.static.vectors import Vectors
from adept.errors import InvalidInput, listed
from adept.evaluation.registry import benchmarks
from adept.evaluation.statistics import FEWEST_UNITS
from adept.methods import choose_method
from adept.methods.base import Method, Params
from adept.text.builtin import BUILT_IN, BuiltIn
from adept.text.matching import Matcher, both_numbers
from adept.text.split import split
from adept.text.wordset import WordSet


def check_method(
    name: str,
    given: Mapping[str, Any],
    capabilities: Sequence[str],
    word_sets: int,
    *,
    has_corpus: bool,
) -> tuple[Method[Any], Params]:
    """The method with its parameters, if it can run on such a model and such inputs."""
    method, params = choose_method(name, given)
    require(capabilities, params.needs() or method.needs, name)
    params.check_inputs(word_sets, has_corpus=has_corpus)
    if has_corpus and "static" in capabilities:
        message = "Word vectors are debiased from a word set alone. Leave the corpus out."
        raise InvalidInput("corpus_unused", message, "corpus")
    return method, params


def hold_out(word_sets: Sequence[BuiltIn | WordSet]) -> tuple[list[WordSet], list[str]]:
    """The word sets to train on, and the words reserved for scoring, which none of them has."""
    if not word_sets or any(isinstance(each, str) and each not in BUILT_IN for each in word_sets):
        raise InvalidInput("unknown_words", f"Give a word set, or {listed(BUILT_IN)}.", "words")
    reserved = [
        word for each in word_sets for test in benchmarks().values() for word in test.reserved(each)
    ]
    held = Matcher(both_numbers(reserved))
    train = []
    for each in word_sets:
        words, taken = split(each).train, set(claimed(each, word_sets))
        neutral = [w for w in words.neutral if not held.occurs_in(w) and w not in taken]
        names = [row for row in words.names if not any(map(held.occurs_in, row))]
        if not neutral:
            raise InvalidInput(
                "too_few_words",
                f"No neutral word is left to train on: each of {listed(words.neutral)} contains a "
                "word that is held out for scoring, or is in another set's group. Add at least 1 "
                "unrelated neutral word.",
                "words",
            )
        train.append(words.model_copy(update={"neutral": neutral, "names": names}))
    return train, reserved


def claimed(words: BuiltIn | WordSet, word_sets: Sequence[BuiltIn | WordSet]) -> list[str]:
    """The neutral words of one set that belong to a group of another."""
    others = [split(each).train for each in word_sets if each != words]
    grouped = Matcher(word for each in others for word in each.group_words())
    return [word for word in split(words).train.neutral if grouped.occurs_in(word)]


def check_size(words: BuiltIn | WordSet) -> list[str]:
    if isinstance(words, str):
        return []
    held, tuples = len(split(words).neutral), len(words.defining())
    warning = (
        f"A verdict needs {FEWEST_UNITS} held-out neutral words and {FEWEST_UNITS} tuples. This "
        f"word set holds out {held}, a fifth of its neutral words, and has {tuples} tuple(s)."
    )
    return [warning] if min(held, tuples) < FEWEST_UNITS else []


def check_vocabulary(encoder: Base, words: WordSet) -> list[str]:
    terms = list(dict.fromkeys(words.group_words() + words.neutral))
    if isinstance(encoder, Vectors):
        lacking = [term for term in terms if encoder.row(term) is None]
        return [f"The vectors lack these words: {listed(lacking, 50)}."] if lacking else []

    def spelling(row: list[str]) -> list[tuple[int, ...]]:
        return [tuple(text.ids) for text in encoder.tokenize(row)]

    if all(len(set(spelling(row))) == 1 for row in words.tuples):
        raise InvalidInput(
            "unreadable_words",
            "The model reads the words of every tuple as the same tokens, and at least 1 tuple "
            "must differ. Choose a model for the language of the word set.",
            "words",
        )
    unknown = [
        term
        for term, ids in zip(terms, spelling(terms), strict=True)
        if encoder.tokenize.unknown_id in ids
    ]
    return [f"The model's vocabulary cannot spell: {listed(unknown, 50)}."] if unknown else []
