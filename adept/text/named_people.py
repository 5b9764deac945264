"""Finds named people in English text, by capital letters and a list of first names.

It tells a swap what to leave, and errs towards seeing a person: a missed counterpart costs less
than a false one. Redaction deletes what it finds, so `identities/people.py` errs the other way.
"""

import re
from collections.abc import Container, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from adept.text.builtin import built_in
from adept.text.lexicon import (
    first_names,
    folded,
    is_ordinary,
    listed,
    may_be_name,
    named_things,
)
from adept.text.matching import Key, key_of
from adept.text.namesakes import (
    Context,
    acts_as_person,
    in_capitals,
    is_ambiguous,
    is_capitalised,
    names_a_thing,
    verb_follows,
)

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
_CAPITALS = re.compile(r"\b[A-ZÀ-Þ][A-ZÀ-Þ'’-]{1,30}\b(?:\.? [A-ZÀ-Þ][A-ZÀ-Þ'’-]{0,30}\b){0,5}")
_REST_OF_NAME = re.compile(r"(?: [A-Z]\.)* ([^\W\d_][\w'’-]*?)(?:['’][sS])?(?![\w'’-])")
_SURNAME_FIRST = re.compile(r"(?:^|\n)([^\W\d_][\w'’-]+), $")
_TITLE_BEFORE = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof)\.? $", re.IGNORECASE)
_LISTED_BEFORE = re.compile(r"([A-Z][\w+#]*)(?:, ?| ?/ ?|,? and )$")
_LISTED_AFTER = re.compile(r"(?:, ?| ?/ ?|,? and )([A-Z][\w+#]*)")
# "Sales Assistant, Karen Millen": a job title that opens its line is followed by the employer.
_JOB_BEFORE = re.compile(r"(?:^|\n)\W*(?!My|The|Our|Her|His)(?:\w+ ){0,3}(\w+)(?:,| [\u2013-]) $")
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
    text = _CAPITALS.sub(_as_name, text)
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


def _as_name(capitals: re.Match[str]) -> str:
    """Turns "MARY OKAFOR" into "Mary Okafor". Acronyms stay, and so do the offsets."""
    context = Context.of(capitals.string, *capitals.span())
    words = capitals[0].split()
    titled = _TITLE_BEFORE.search(context.before) or _TITLE.fullmatch(words[0].title().strip("."))
    known = titled or any(key_of(word) in _first_names() for word in words)
    unknown = not any(map(is_ordinary, words)) and len(words[-1]) > 4
    heads = len(words) > 1 and not context.before and context.after[:1] in ("\n", "\r", ",")
    if not (known or (unknown and (heads or verb_follows(context)))):
        return capitals[0]
    return " ".join(word.title() if may_be_name(word) else word for word in words)


def _is_thing(words: Sequence[str]) -> bool:
    return bool(_THING.fullmatch(words[-1])) and not _TITLE.fullmatch(words[0])


def rest_of_name(first: Context) -> tuple[str, ...]:
    """The middle names and the surname that go with a first name."""
    if first.written.islower():  # with no capitals to go by, it is the next word
        return (first.following,) if first.following else ()
    words, at = list[str](), 0
    while len(words) < 4 and (found := _REST_OF_NAME.match(first.after, at)):
        particle = found[1] in listed("particles")
        if not (particle or (is_capitalised(found[1]) and may_be_name(found[1]))):
            break
        words.append(found[1])
        at = found.end()
    while words and words[-1].islower():
        words.pop()
    if not words and (surname := _SURNAME_FIRST.search(first.before)):
        return (surname[1],) if not is_ambiguous(surname[1]) else ()
    return tuple(words)


def is_first_name(name: Context) -> bool:
    """Whether a capitalised first name is used as one: not "Lockheed Martin" or "Charlotte, NC"."""
    if names_a_thing(name):
        return False
    if rest_of_name(name):
        return not _follows_job_title(name)
    if _is_surname(name):
        return False
    if acts_as_person(name):
        return True
    acronym = name.written.isupper() and len(name.written) < 5 and not in_capitals(name)
    if acronym or _listed_with_things(name):
        return False
    if not is_ambiguous(name.written):
        return True
    # A word such as "mark" has its capital in mid-sentence only as a name. A place always has.
    only_a_word = key_of(name.written) not in named_things()
    return only_a_word and name.previous.islower() and not is_capitalised(name.following)


def _is_surname(name: Context) -> bool:
    """True in "Mr James" and "Maurice Martin", and false in "Aunt Mary" and "OKAFOR Mary"."""
    previous = name.previous
    if _TITLE_BEFORE.search(name.before):
        return True
    if not is_capitalised(previous) or not may_be_name(previous) or _TITLE.fullmatch(previous):
        return False
    if folded(previous) in first_names():
        return True
    if (previous.lower(),) in _kin() or (previous.isupper() and not name.written.isupper()):
        return False
    opens = OPENS_SENTENCE.search(name.before[: -len(previous) - 1])
    return not (opens and verb_follows(name))  # "Perhaps Mary left"


@cache
def _kin() -> set[Key]:
    return {key_of(word) for row in built_in("gender").tuples for word in row}


def _follows_job_title(name: Context) -> bool:
    job = _JOB_BEFORE.search(name.before)
    if job is None or job[1].lower() not in listed("jobs"):
        return False
    return job[0].endswith(", ") or "\n" in name.before  # "Nurse - Mary Okafor" may head a CV


def _listed_with_things(name: Context) -> bool:
    """True in "Python, Ella and SQL"."""
    neighbours = (_LISTED_BEFORE.search(name.before), _LISTED_AFTER.match(name.after))
    words = [found[1] for found in neighbours if found and folded(found[1]) not in first_names()]
    things = named_things()
    return any(key_of(word) in things or folded(word) in listed("microsoft") for word in words)
