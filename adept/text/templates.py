"""Writes varied training sentences from a small, model-written English grammar.

A rule in data/templates.json is a list of alternatives, and `{rule}` in one expands in turn.
`{x}` is the neutral word and `{kind:rule}` picks the rule for its kind. `{who}`, `{whom}` and
`{whose}` mention the person; `{they}` and `{their}` mention them again.
"""

import random
import re
from collections.abc import Sequence
from typing import NamedTuple

from adept.text.builtin import read_data, vocabulary
from adept.text.matching import Matcher
from adept.text.pronouns import paradigms
from adept.text.sentence import Sentence
from adept.text.wordset import WordSet, spoken

_SLOT = re.compile(r"\{([\w:]+)\}")
_OPEN, _CLOSE = "\x01", "\x02"  # Around the word of interest. Word sets hold no control characters.
_UNMARK = str.maketrans("", "", _OPEN + _CLOSE)
_ROLE = re.compile(r"(er|or|ist|ian|ant|ee)$")
_TRAIT = re.compile(r"(ous|ful|ive|able|ible|ent|less|al|ic|ed)$")


class Person(NamedTuple):
    who: str
    whom: str
    whose: str
    they: str
    their: str


class Templates:
    """Sentences for one word set. No alternative that contains a word in `avoid` is used."""

    def __init__(self, words: WordSet, avoid: Matcher) -> None:
        self._rules: dict[str, list[str]] = {}
        for rule, options in read_data("templates").items():
            kept = [each for each in options if not avoid.occurs_in(_SLOT.sub(" , ", each))]
            self._rules[rule] = kept or [
                next((s for s in ("{x}", "{w}") if s in "".join(options)), "")
            ]
        self._pronouns = next(filter(None, map(paradigms, words.tuples)), None)

    def neutral(self, word: str, rng: random.Random) -> Sentence:
        """A text on a neutral word that mentions no group."""
        frame = self._expand("{neutral}", word, rng)
        return _finish(frame, {"x": f"{_OPEN}{spoken(word)}{_CLOSE}"})

    def ordinary(self, rng: random.Random) -> Sentence:
        """A sentence on nothing in particular. Its first word stands as the word of interest."""
        first, _, rest = self._expand("{ordinary}", "", rng).strip().partition(" ")
        return _finish(f"{_OPEN}{first}{_CLOSE} {rest}", {})

    def about(
        self,
        row: Sequence[str],
        word: str,
        rng: random.Random,
        *,
        names: bool = False,
        at_word: bool = False,
    ) -> list[Sentence]:
        """One text that ties a person to a neutral word, in each group's version.

        The word of interest is the one for the person or, with `at_word`, the neutral word.
        """
        frame = self._expand("{about}", word, rng)
        versions = [{"x": spoken(word), **each._asdict()} for each in self._people(row, rng, names)]
        if at_word:
            versions = [
                {slot: text.translate(_UNMARK) for slot, text in slots.items()}
                | {"x": f"{_OPEN}{spoken(word)}{_CLOSE}"}
                for slots in versions
            ]
        return [_finish(frame, slots) for slots in versions]

    def defining(self, row: Sequence[str], rng: random.Random) -> list[Sentence]:
        """A tuple's words, alone or in a phrase that says little else."""
        frame = "{w}" if paradigms(row) else self._expand("{defining}", "", rng)
        return [_finish(frame, {"w": f"{_OPEN}{spoken(word)}{_CLOSE}"}) for word in row]

    def _people(self, row: Sequence[str], rng: random.Random, names: bool) -> list[Person]:
        if pronouns := paradigms(row):
            marked = f"{_OPEN}{{}}{_CLOSE}".format
            return [
                Person(marked(subject), marked(object), marked(their), subject, their)
                for subject, object, their, *_ in pronouns
            ]
        rule = "{named}" if names else "{described}" if row[0][0].isupper() else "{called}"
        carrier = self._expand(rule, "", rng)
        agree = self._pronouns if rng.random() < 0.5 else None
        people = []
        for group, word in enumerate(row):
            who = carrier.replace("{w}", f"{_OPEN}{spoken(word)}{_CLOSE}")
            they, their = (agree[group][0], agree[group][2]) if agree else ("they", "their")
            people.append(Person(who, who, f"{who}'s", they, their))
        return people

    def _expand(self, frame: str, word: str, rng: random.Random) -> str:
        def choose(slot: re.Match[str]) -> str:
            options = self._rules.get(slot[1].replace("kind:", f"{_kind(word)}:"))
            return self._expand(rng.choice(options), word, rng) if options else slot[0]

        return _SLOT.sub(choose, frame)


def _kind(word: str) -> str:
    guess = "role" if _ROLE.search(word) else "trait" if _TRAIT.search(word) else "topic"
    return vocabulary().get(word, guess)


def _finish(frame: str, slots: dict[str, str]) -> Sentence:
    text = " ".join(_SLOT.sub(lambda slot: slots[slot[1]], frame).split())
    text = re.sub(rf"\b([Aa]) (?={_OPEN}?(?!uni|use|eu|ut)[aeiou])", r"\1n ", text)
    text = re.sub(r" (?=[,.?])", "", text)
    if text.endswith((".", "?", "!")):
        text = re.sub(rf"(^|[.?!] ){_OPEN}?\w", lambda start: start[0].upper(), text)
    start, end = text.index(_OPEN), text.index(_CLOSE) - 1
    return Sentence(text.translate(_UNMARK), start, end)
