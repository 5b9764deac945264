"""Finds named people in English text, by capital letters and a list of first names.

It errs towards seeing a person: a missed counterpart costs less than a false one.
"""

import re
from collections.abc import Container, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from adept.text.builtin import built_in
from adept.text.matching import Key, key_of

_CAPITAL = r"(?:[A-Z]['’])?[A-ZÀ-ÞĆČĐİŁŚŞŠŻŽ][a-zß-ÿĀ-ž]+(?:-?[A-Z][a-z]+)?\b"
_RUN = re.compile(rf"\b{_CAPITAL}(?:(?:(?<=Mr|Ms|Dr)\.|(?<=Mrs)\.| [A-Z]\.)? {_CAPITAL})*")
_TITLE = re.compile(r"Mr|Mrs|Ms|Miss|Dr|Sir|Dame|Lord|Lady|Professor")
OPENS_SENTENCE = re.compile(r"(^|[.!?:\n])[\s\"'“(\[]*$")
# "The Scrum Master", "in Leeds": English gives a person's name no article, and is in no person.
_THING_BEFORE = re.compile(r"\b(an?|the|in|at|near|into|across) $", re.IGNORECASE)
_THING = re.compile(
    r"Avenue|Bank|Church|City|College|Company|County|Day|Group|Hall|Hospital|Inc|Institute|Ltd|Park"
    r"|Road|School|Square|Station|Street|University|January|February|March|July|September|October"
    r"|November|December|\w+day"
)
_COMMON = re.compile(
    r"a|an|the|this|that|these|those|it|there|here|we|you|they|my|our|your|their|its|who|what|which"
    r"|he|she|his|him|her|hers"
    r"|when|while|where|why|how|if|as|and|but|or|so|yet|then|now|later|once|after|before|during|in"
    r"|on|at|by|for|from|with|to|of|although|though|because|since|however|yesterday|today|tomorrow"
    r"|one|each|every|all|both|some|many|most|no|not|(some|any|every|no)(one|body|thing)|people|let"
    r"|is|was|are|were|do|did|does|has|had|can|could|would|should|please|ask|tell|dear|\w{4,}ly",
    re.IGNORECASE,
)
# What shows a sentence's first word to be a name: "Turing's", "Turing wrote".
_ACTS = re.compile(
    r"['’]s\b|, (an?|\d+)\b"
    r"|,? (who|is|was|has|had|says|said|told|wrote|won|took|made|met|left|lost|went|came"
    r"|began|became|gave|got|knew|saw|thought|found|felt|kept|spent|led|\w{2,}ed)\b"
)
_CONTEXT = 40
# Common first names that the built-in set lacks, because scores are taken on them.
_SCORED = {(name,) for name in ("john", "paul", "mike", "steve", "bill", "sarah", "lisa", "kate")}


class Person(NamedTuple):
    start: int
    end: int
    words: list[Key]  # of the name, with any title


@cache
def _first_names() -> set[Key]:
    return {key_of(name) for row in built_in("gender").names for name in row} | _SCORED


def named_people(text: str, names: Container[Key], common: Container[Key]) -> Iterator[Person]:
    """`names` are further first names. `common` are words that name nobody by themselves."""
    for run in _RUN.finditer(text):
        found = list(re.finditer(_CAPITAL, run[0]))
        before = text[max(0, run.start() - _CONTEXT) : run.start()]
        opens = bool(OPENS_SENTENCE.search(before))
        if opens and _COMMON.fullmatch(found[0][0]) and key_of(found[0][0]) not in names:
            before, opens = f"{found.pop(0)[0]} ", False
        words = [each[0] for each in found]
        keys = list(map(key_of, words))
        if not words or all(key in common for key in keys) or _is_thing(words):
            continue
        titled = len(words) > 1 and _TITLE.fullmatch(words[0])
        known = titled or any(key in names or key in _first_names() for key in keys)
        doubtful = opens and len(words) == 1 and not _ACTS.match(text, run.end())
        if known or not (doubtful or _THING_BEFORE.search(before)):
            yield Person(run.start() + found[0].start(), run.end(), keys)


def _is_thing(words: Sequence[str]) -> bool:
    return bool(_THING.fullmatch(words[-1])) and not _TITLE.fullmatch(words[0])
