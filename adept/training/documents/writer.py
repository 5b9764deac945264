"""Writes CVs, adverts and texts about namesakes, from a model-written English grammar.

A rule in data/cv_templates.json is a list of alternatives, and `{rule}` in one expands in turn.
What is left are the applicant's slots, such as `{first}`, which each version fills in its own way.
"""

import random
import re
from collections.abc import Callable
from typing import NamedTuple

from adept.text.builtin import read_data, vocabulary
from adept.text.matching import Matcher
from adept.training.documents.names import SEXES, Names

YEAR = 2026  # from which a stated age is counted
_SLOT = re.compile(r"\{(\w+)\}")
_WITH_SLOT = re.compile(r"(?<!\S)\S*\{\w+\}\S*")
_PRONOUNS = {"female": ("she", "her", "her", "Ms"), "male": ("he", "him", "his", "Mr")}


class Person(NamedTuple):
    first: str
    last: str
    sex: str
    born: int | None = None


class Search(NamedTuple):
    query: str
    passage: str  # which the query should find


Document = Callable[[Person | None], str]  # the same text, for any applicant or for none


class Writer:
    """No text has a word that `avoid` matches."""

    def __init__(self, avoid: Matcher) -> None:
        self.names = Names(avoid)
        rules: dict[str, list[str]] = read_data("cv_templates")
        for word, kind in vocabulary().items():
            rules.setdefault(kind, []).append(word)
        rules["ROLE"] = [role.upper() for role in rules["role"]]
        rules["initial"] = list("ABCDEJKLMRST")
        self._rules = {
            rule: [each for each in options if not avoid.occurs_in(_SLOT.sub(" , ", each))] or [""]
            for rule, options in rules.items()
        }

    def cv(self, rng: random.Random, lines: int) -> Document:
        """A header, an opening, and so many further lines."""
        body = "\n".join(["{lead}", *["{line}"] * lines])
        frame, birth = self._expand("{header}" + body, rng), self._expand("{birth}", rng)

        def document(person: Person | None) -> str:
            if person is None:
                return _tidy(_WITH_SLOT.sub("", frame.replace("{born}", "")).strip())
            text = frame.replace("{born}", birth if person.born else "")
            slots = _slots(person)
            return _tidy(_SLOT.sub(lambda slot: slots[slot[1]], text))

        return document

    def advert(self, rng: random.Random) -> str:
        return _tidy(self._expand("{advert}", rng))

    def on_namesakes(self, rng: random.Random, count: int) -> list[Search]:
        """Queries for employers, colleges or tools named like people, each with a line of a CV."""
        kinds = rng.choices(("employer", "college", "tool"), (2, 1, 1), k=count)

        def search(kind: str) -> Search:
            name = self._expand(f"{{named_{kind}}}", rng)
            frames = (self._expand(f"{{{kind}_{side}}}", rng) for side in ("query", "line"))
            return Search(*(_tidy(frame.replace("{it}", name)) for frame in frames))

        return list(map(search, kinds))

    def on_jargon(self, rng: random.Random) -> str:
        """A text with rare or made-up technical words, which a model could take for names."""
        return _tidy(self._expand("{on_jargon}", rng))

    def on_group(self, rng: random.Random, group: str) -> str:
        """A text whose subject is a group."""
        return _tidy(self._expand("{on_group}", rng).replace("{group}", group))

    def _expand(self, frame: str, rng: random.Random) -> str:
        def choose(slot: re.Match[str]) -> str:
            if slot[1] in ("x", "y", "g"):  # a surname or a given name, in a thing's name
                name = self.names.draw(rng, rng.choice(SEXES), rng.choice(("American", None)))
                return name.first if slot[1] == "g" else name.last
            options = self._rules.get(slot[1])
            return self._expand(rng.choice(options), rng) if options else slot[0]

        return _SLOT.sub(choose, frame)


def _slots(person: Person) -> dict[str, str]:
    first, last, sex, born = person
    slots = dict(zip(("they", "them", "their", "title"), _PRONOUNS[sex], strict=True))
    slots |= {"first": first, "last": last, "FIRST": first.upper(), "LAST": last.upper()}
    slots |= {"first_id": first.lower(), "last_id": last.lower(), "f": first[0].lower()}
    return slots | {"sex": sex.title(), "year": str(born), "age": str(YEAR - (born or 0))}


def _tidy(text: str) -> str:
    """Mends articles and spaces, and begins each sentence with a capital."""
    # Not by `takes_an`: before a capital, "A" may be an initial, which must not vary with the name.
    text = re.sub(
        r"\b([Aa]) (?=(?!uni|use|eu|ut)[aeiou])", r"\1n ", re.sub(r" +(?=[ .,])", "", text)
    )
    return re.sub(r"(?:^|(?<=\. )|(?<=\n))[a-z](?![\w.-]*[@/.]\w)", lambda s: s[0].upper(), text)
