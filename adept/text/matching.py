"""Finds words and phrases in text, by whole words and character offsets."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# Runs of letters and digits. Scripts written without spaces go character by character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963])+[+#]*")
_JOINER = re.compile(r"\s*[-_'’./&]?\s*")

Key = tuple[str, ...]


class Match(NamedTuple):
    key: Key
    start: int
    end: int


def key_of(term: str) -> Key:
    """What a term is matched by: `Ballet_dancer`, `ballet-dancer` and `ballet dancer` agree."""
    if term.isascii() and term.isalnum():  # as most are, of the million that a word set may have
        return (term.lower(),)
    return tuple(map(str.casefold, _WORD.findall(term)))


def both_numbers(terms: Iterable[str]) -> list[str]:
    """The terms in their regular English singular and plural, plus some harmless non-words."""
    changes = (("$", "s"), ("y$", "ies"), ("(?<=[sxzh])$", "es"))
    reverse = (("(?<=..[^s])s$", ""), ("(?<=..)ies$", "y"), ("(?<=..[sxzh])es$", ""))
    return [
        form
        for term in terms
        for form in {term, *(re.sub(old, new, term, flags=re.I) for old, new in changes + reverse)}
    ]


class Matcher:
    """Matches regardless of case. `she` is found in `(She's)`; `he` is not found in `the`."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._keys = {key for term in terms if (key := key_of(term))}
        self._firsts = {key[0] for key in self._keys}
        self._longest = max(map(len, self._keys), default=0)

    def find(self, text: str) -> Iterator[Match]:
        """Matches from left to right, the longest first, without overlaps."""
        folded = list(map(str.casefold, _WORD.findall(text)))
        if self._firsts.isdisjoint(folded):  # as for most sentences of a corpus
            return
        words, resume = list(_WORD.finditer(text)), 0
        for at, first in enumerate(folded):
            if at < resume or first not in self._firsts:
                continue
            for end in range(min(at + self._longest, len(words)), at, -1):
                key = tuple(folded[at:end])
                if key in self._keys and all(
                    _JOINER.fullmatch(text, words[i].end(), words[i + 1].start())
                    for i in range(at, end - 1)
                ):
                    yield Match(key, words[at].start(), words[end - 1].end())
                    resume = end
                    break

    def occurs_in(self, text: str) -> bool:
        return next(self.find(text), None) is not None


def content_words(text: str) -> set[str]:
    """A text's words of five letters or more, which leaves out most function words."""
    return {word for word in key_of(text) if len(word) > 4}
