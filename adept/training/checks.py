"""Warns, before training, of word sets that are too small or that a model cannot read."""

from adept.encoders.model import Base
from adept.encoders.static.vectors import Vectors
from adept.errors import InvalidInput, listed
from adept.evaluation.statistics import FEWEST_UNITS
from adept.text.builtin import BuiltIn
from adept.text.split import split
from adept.text.wordset import WordSet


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
