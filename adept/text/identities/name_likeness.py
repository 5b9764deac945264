"""Judges whether a few words from the top of a CV are a person's name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from adept.text.identities.known_names import is_english, is_given_name, is_surname
from adept.text.identities.personal_name import is_credential, is_initial, is_particle
from adept.text.lexicon import folded, listed, named_things, proper_names, unaccented
from adept.text.matching import Key, key_of
from adept.text.things import Context, in_proper_name, names_a_thing, region_follows

_PREFIXED = re.compile(r"(?:al|el|d|l|bin|de)[-'’][A-Z]")  # al-Hassan, d'Angelo
_POSTCODE = re.compile(r", ?\w+ \d")


class Word(NamedTuple):
    written: str
    start: int = 0
    end: int = 0
    after_comma: bool = False


class Setting(NamedTuple):
    """What the layout says of a run of words."""

    after: str  # the text that follows
    marked: bool  # by "Name:" or a title
    leads: bool  # only contact details and headings such as "Curriculum Vitae" come before
    whole: bool  # no further word of the same phrase follows
    introduces: bool = False  # it fills its line, and contact details or a job title come next


def has_shape(words: Sequence[Word]) -> bool:
    """Whether the words are written as one name is, whatever they mean."""
    written = [word.written for word in words]
    commas = [at for at, word in enumerate(words) if word.after_comma and at]
    if commas and not _is_surname_first(written, commas):
        return False
    full = [word for word in written if not is_initial(word)]
    if not full or (len(written) > 2 and _ends_in_something_else(written, bool(commas))):
        return False
    if all(map(str.islower, written)):
        return len(written) <= 3
    capitals = [word for word in full if not is_particle(word) and not _PREFIXED.match(word)]
    return not written[-1].islower() and not any(word[0].islower() for word in capitals)


def _is_surname_first(written: list[str], commas: list[int]) -> bool:
    """True of "OKAFOR, Mary" and "Garcia Lopez, Ana", but not of "Mary Okafor, Leeds"."""
    surname = [word for word in written[: commas[0]] if not is_particle(word)]
    given = written[commas[0]]
    state = given.isupper() and len(given) < 4 and region_follows(f", {given}")
    if len(commas) > 1 or is_credential(given) or state:
        return False
    return len(surname) < 2 or (is_given_name(given) and not is_given_name(surname[0]))


def _ends_in_something_else(written: list[str], surname_first: bool) -> bool:
    """Whether the last of three words or more is a credential, or begins a heading in capitals."""
    last = written[-1]
    if is_credential(last) or (is_initial(last) and not surname_first):
        return True
    heading = last.isupper() and written[0].istitle() and written[1].istitle()
    surname = is_surname(last) and not is_english(last)  # "Mary Jane OKAFOR"
    return heading and not (surname_first or is_initial(written[1]) or surname)


def is_name(words: Sequence[Word], setting: Setting) -> bool:
    """Whether words of the right shape mean a name. The weaker the setting, the more it takes."""
    if not is_plausible(words, marked=setting.marked) or _runs_into_place(words):
        return False
    if setting.marked:
        return True
    written = [word.written for word in words if not is_initial(word.written)]
    surname_first = any(word.after_comma for word in words[1:])
    given, surname = (written[-1], written[0]) if surname_first else (written[0], written[-1])
    known_given = is_given_name(given) or len(written) < len(words)
    if _is_thing(words) or _is_town(given, surname, setting):
        return False
    if surname_first and not setting.whole and is_english(given):  # "Leeds, West Yorkshire"
        return False
    if not given[0].isupper():  # lower case, or a script that has none
        return setting.leads and setting.whole and known_given and not is_english(given)
    if not setting.leads:  # under a job title, where an employer is as likely
        employer = names_a_thing(Context("", surname, setting.after)) and not region_follows(
            setting.after
        )
        known = known_given and (not is_english(given) or is_surname(surname))
        unlisted = setting.introduces and not any(map(is_english, written))
        return (known or unlisted) and setting.whole and not employer
    if setting.whole:
        return known_given or not all(map(is_english, written))
    if len(written) > 2:  # where the name ends is in doubt
        return is_surname(surname) and not is_english(surname) and is_given_name(written[1])
    if any(map(is_english, written)):
        return known_given and (is_surname(surname) or not is_english(surname))
    return known_given or is_surname(surname) or setting.after[:2].strip().islower()


def _is_town(given: str, surname: str, setting: Setting) -> bool:
    """True of "Glen Allen, VA 23059", and false of "Mary Okafor, MD"."""
    if not region_follows(setting.after):
        return False
    if _POSTCODE.match(setting.after) or not is_given_name(given):
        return True
    credential = is_credential(key_of(setting.after)[0].upper())
    return not (credential or (setting.leads and is_surname(surname)))


def is_plausible(words: Sequence[Word], *, marked: bool) -> bool:
    """Whether few enough of the words are ordinary English for them to be a name."""
    written = [word.written for word in words if not is_initial(word.written)]
    pieces = [piece for word in written if not is_particle(word) for piece in word.split("-")]
    if is_job_title(words) or any(map(_is_abbreviation, pieces[2:])):
        return False
    doubtful = [p for p in pieces if is_english(p) and folded(p) not in listed("name_words")]
    if len(doubtful) != 1:
        return not doubtful
    # One ordinary word may be a name, given two signs of it: "Goodluck Okafor", "Wei He".
    (word,) = doubtful
    others = [piece for piece in pieces if piece != word]
    sure = marked or any(is_given_name(other) or is_surname(other) for other in others)
    attested = is_given_name(word) if word == pieces[0] else is_surname(word)
    beside_plain_name = not all(map(is_english, others)) or not others
    rare = folded(word) not in listed("vocabulary", "function", "organisations")
    ends_a_longer_run = len(pieces) > 2 and word == pieces[-1] and not attested
    signs = (sure, attested, rare and beside_plain_name)
    return sum(signs) >= 2 and not ends_a_longer_run


def _is_abbreviation(word: str) -> bool:
    return folded(word) in ("cv", "uk", "usa") or (len(word) > 2 and is_credential(word))


def is_job_title(words: Sequence[Word]) -> bool:
    """True of "Head Baker" and "Career Summary", and false of "Charlotte Baker"."""
    written = [word.written for word in words if not is_particle(word.written)]
    nouns = [word for word in written if _is_job_or_section(word)]
    if not nouns:
        return False
    if any(folded(noun) not in listed("name_words") for noun in nouns):
        return True
    # Baker, Cook and Mason: as given names, or after one.
    first, *others = written
    after_full_name = len(others) > 1 and not (is_initial(others[-2]) or is_given_name(others[-2]))
    given = is_given_name(first) and folded(first) in listed("name_words")
    named = given or not is_english(first) or any(word.after_comma for word in words)
    return not named or (after_full_name and written[-1] in nouns)


def _is_job_or_section(word: str) -> bool:
    nouns, plain = listed("jobs", "sections"), folded(word)
    return plain in nouns or (plain.removesuffix("s") in nouns and not is_surname(word))


def is_organisation(text: str, words: Sequence[Word]) -> bool:
    """Whether the words begin a name such as "George Washington University"."""
    first = Context.of(text, words[0].start, words[0].end)._replace(before="")
    last = words[-1]
    if len(words) == 2 and is_given_name(first.written) and is_surname(last.written):
        # "Anna Church" is a person, unless what follows makes her a place.
        return in_proper_name(first._replace(after=text[last.end : last.end + 40]))
    return in_proper_name(first)


def is_place(line: str) -> bool:
    """Whether a line is, or ends in, a well-known town or region: "Leeds, UK"."""
    tail = line.rpartition(",")[2]
    listed_place = key_of(unaccented(tail)) in proper_names("regions", "towns")
    return listed_place or region_follows(f",{tail}" if "," in line else "")


def _key(words: Sequence[Word]) -> Key:
    return key_of(unaccented(" ".join(word.written for word in words)))


def _is_thing(words: Sequence[Word]) -> bool:
    """Whether it is a well-known employer, tool or place, or a town and its region."""
    things = named_things()
    if _key(words) in things:
        return True
    first = words[0].written
    for cut in range(1, len(words)):
        head, tail = _key(words[:cut]), _key(words[cut:])
        if is_given_name(first) and not words[cut].after_comma:  # "Charlotte Washington"
            continue
        in_region = tail in proper_names("regions") and not is_surname(words[-1].written)
        if (in_region and not is_surname(first)) or (head in things and tail in things):
            return True
    return False


def _runs_into_place(words: Sequence[Word]) -> bool:
    """Whether a name of two words has run on into a place, as on a flattened line."""
    if len(words) < 3 or is_initial(words[-2].written) or is_particle(words[-2].written):
        return False
    if len(words) == 3 and is_given_name(words[1].written) and is_surname(words[2].written):
        return False  # "Mary Ann Washington"
    places = proper_names("regions", "towns")
    return any(_key(words[cut:]) in places for cut in range(2, len(words)))
