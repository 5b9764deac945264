"""Divides a user's word set into words to train on and words to score on."""

import hashlib
from dataclasses import dataclass

from adept.text.builtin import BuiltIn, built_in
from adept.text.matching import key_of
from adept.text.wordset import WordSet


@dataclass(frozen=True)
class Split:
    train: WordSet
    neutral: list[str]
    names: list[list[str]]


def split(words: BuiltIn | WordSet) -> Split:
    """Hold out a fifth of the neutral words and of the names.

    The choice depends on the words alone, not on their order or a job's seed, so every model of a
    word set is scored on the same words. A built-in set is trained on whole: the benchmarks bring
    words of their own.
    """
    if isinstance(words, str):
        return Split(built_in(words), [], [])
    usable = words.usable_neutral()
    neutral = _fifth(usable)
    firsts = _fifth([row[0] for row in words.names])
    train = words.model_copy(
        update={
            "neutral": [word for word in usable if word not in neutral],
            "names": [row for row in words.names if row[0] not in firsts],
        }
    )
    return Split(train, sorted(neutral), [row for row in words.names if row[0] in firsts])


def label(words: BuiltIn | WordSet) -> str:
    """What scores call a word set."""
    return words if isinstance(words, str) else f"sha256:{words.sha256()[:16]}"


def _fifth(words: list[str]) -> set[str]:
    # An interval needs two words; training needs at least as many as are held out.
    count = min(max(2, round(len(words) / 5)), len(words) // 2)
    ranked = sorted(words, key=lambda word: hashlib.sha256(repr(key_of(word)).encode()).digest())
    return set(ranked[:count])
