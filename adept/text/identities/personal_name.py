"""Splits a written name into given name, middle names and surname."""

import re
from typing import NamedTuple

from adept.text.addresses import Spellings
from adept.text.lexicon import folded, listed

GENDERED_TITLES = {"mr": "male", "mrs": "female", "miss": "female", "ms": "female", "mx": None}
TITLES = {
    *GENDERED_TITLES,
    *("dr", "prof", "professor", "rev", "sir", "dame", "capt", "engr"),
    *("herr", "frau", "mme", "madame", "monsieur", "sra"),  # they show a name, but are not changed
}
GENERATIONS = {"jr", "sr", "jnr", "ii", "iii", "iv"}

_ASIDE = re.compile(r"\([^()]*\)|[\"“][^\"“”]*[\"”]")  # a nickname or pronouns
_LONGEST = 200  # characters


class PersonalName(NamedTuple):
    given: str
    middles: tuple[str, ...]
    surname: str  # with its particles; empty for someone with one name

    @property
    def words(self) -> set[str]:
        """The folded words that identify the person: no initials or particles."""
        written = re.split(r"[\s-]", " ".join((self.given, *self.middles, self.surname)))
        words = {word for word in map(folded, written) if len(word) > 1}
        return words - listed("particles") or words

    def spellings(self) -> Spellings:
        return Spellings(self.given, self.middles, self.surname)


def parse_name(written: str) -> PersonalName | None:
    """Reads "Dr Mary J. Okafor, RN", "OKAFOR, Mary" and "Juan de la Cruz". None if no name."""
    bare = _ASIDE.sub(" ", written[:_LONGEST]).replace("_", " ")
    first, *others = (_name_words(part) for part in bare.split(","))
    others = [words for words in others if words and not all(map(is_credential, words))]
    while len(first) > 2 and is_credential(first[-1]) and _stands_out(first[-1], first[0]):
        first.pop()
    if first and others:
        return PersonalName(others[0][0], tuple(others[0][1:]), " ".join(first))
    return _in_order(first) if first else None


def is_credential(word: str) -> bool:
    """True of `RN`, `Ph.D.` and `Jr`, and false of the surnames `Ma` and `Do`."""
    plain = folded(word.partition("-")[0])
    short_name = len(plain) == 2 and word.istitle() and "." not in word
    return plain in GENERATIONS or (plain in listed("credentials") and not short_name)


def is_particle(word: str) -> bool:
    return folded(word) in listed("particles")


def surname_start(words: list[str]) -> int:
    """Where the surname begins in a name in its usual order: at a particle, or the last word."""
    particles = (at for at in range(1, len(words) - 1) if is_particle(words[at]))
    return next(particles, len(words) - 1)


def is_initial(word: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d_](?:\.-?[^\W\d_])*\.?", word)) and word.isupper()


def _stands_out(credential: str, given: str) -> bool:
    """In a line of capitals, `MA` and `DO` are surnames."""
    return not given.isupper() or folded(credential) not in ("ma", "do", "ba")


def _name_words(part: str) -> list[str]:
    words = [word for word in part.split() if folded(word)]
    while len(words) > 1 and folded(words[0]) in TITLES:
        words.pop(0)
    return words


def _in_order(words: list[str]) -> PersonalName:
    if len(words) == 1:
        return PersonalName(words[0], (), "")
    surname_first = words[0].isupper() and len(folded(words[0])) > 2 and not words[-1].isupper()
    if surname_first and not is_initial(words[0]):  # "OKAFOR Mary"
        return PersonalName(words[1], tuple(words[2:]), words[0])
    surname = surname_start(words)
    return PersonalName(words[0], tuple(words[1:surname]), " ".join(words[surname:]))
