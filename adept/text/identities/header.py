"""Finds the name that heads a CV, and takes no job title, employer or place for one."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from adept.text.addresses import Address, addresses
from adept.text.identities.known_names import is_given_name, is_surname
from adept.text.identities.layout import LINE, is_section_heading
from adept.text.identities.personal_name import (
    TITLES,
    PersonalName,
    is_credential,
    is_initial,
    is_particle,
    parse_name,
)
from adept.text.identities.slots import Spans
from adept.text.lexicon import folded, is_ordinary, listed, proper_names, unaccented
from adept.text.matching import key_of
from adept.text.things import Context, in_proper_name, region_follows

_TOP = 3000  # characters in which to look: a PDF's side column may come before the name
_TOP_LINES = 8  # below these, only a label or an address shows a name
_FIELDS = 6  # of one line
_MOST_WORDS = 6

_SEPARATOR = re.compile(
    r"[|•·●▪◦♦■~\t;<>\[\]\u2013\u2014\ue000-\uf8ff]|[ ][-/][ ]|[ ]{3,}|\+?\(?\d[\d ()./-]*"
)
_LABEL = re.compile(
    r"""
    (?:\W*(?:curriculum[ ]vitae|r[eé]sum[eé]|c\.?v\b\.?|bio-?data|lebenslauf)
        (?:[ ](?:of|for|von|de)\b)?)?
    (?:\W*(?:personal[ ](?:details|information|data)|contact(?:[ ](?:details|information))?)\b)?
    (?P<name>\W*(?:(?:full|legal|(?:candidate|applicant)(?:['’]s)?)[ ])?
        (?:name|nom|nombre|nome|naam|candidate|applicant)[ *]*(?::|$)
      |\W*(?:full[ ])?name[ ])?
    [\W_]*
    """,
    re.IGNORECASE | re.VERBOSE,
)
_FORM = re.compile(
    r"""\b(?:(?P<given>first[ ]?name|given[ ]names?|forenames?)|last[ ]?name|surname|family[ ]name)
    [ *]*[:\t|][ *\t]*(?P<value>[^\W\d_][\w'’-]+)""",
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(
    r"""(?:[ \xa0]{0,2}(?:\([A-Z][a-z]+\)|["“][A-Z][a-z]+["”]))?  # a nickname is passed over
    (?P<comma>,)?[ \xa0*]{0,4}
    (?P<word>(?:[^\W\d_]\.-?){1,3}(?![^\W\d_]{1}\b)
      |[^\W\d_](?:[^\W\d_]|[\u0900-\u0dff]|[-\u2010'’](?![sS]\b)(?=[^\W\d_]))*+)
    (?:(?<=\b[A-Za-z]{2})\.|(?<=\b(?i:mrs|rev))\.|(?<=\b(?i:prof|capt))\.)?""",
    re.VERBOSE,
)
_LETTER_SPACED = re.compile(r"(?<!\S)(?:[^\W\d_][ ]{1,3}(?:[.'’-][ ]{1,3})?){4,40}[^\W\d_](?!\S)")
_PREFIXED = re.compile(r"(?:al|el|d|l|bin|de)[-'’][A-Z]")  # al-Hassan, d'Angelo
_HAN_OR_HANGUL = re.compile(r"[\u4e00-\u9fff\uac00-\ud7a3]{2,4}")


class Header(NamedTuple):
    name: PersonalName
    start: int
    end: int
    # Letter-spaced, or laid out in a way that the rules for running text would not find.
    irregular: bool = False


class _Word(NamedTuple):
    written: str
    start: int
    end: int
    after_comma: bool = False


class _Field(NamedTuple):
    """A stretch of a line, between separators."""

    start: int
    end: int
    labelled: bool
    leads: bool  # only contact details and headings such as "Curriculum Vitae" come before it
    at_top: bool  # it is above the first section


def find_header(text: str, contacts: Sequence[Address], others: Spans) -> Header | None:
    """`contacts` are the CV's addresses, and `others` the stretches about other people."""
    top = text[:_TOP]
    contacts = [each for each in contacts[:20] if each.start not in others]
    found: list[Header] = []
    for field in _fields(top):
        header = None if field.start in others else _in_field(top, field, contacts)
        if header and (field.labelled or _agrees(header.name, contacts)):
            return header
        found += [header] if header else []
    return found[0] if found else None


def form_name(text: str, others: Spans) -> PersonalName | None:
    """The name on a form with a line each for "First name:" and "Surname:"."""
    rows = [row for row in _FORM.finditer(text[:_TOP]) if row.start() not in others]
    given = [row["value"] for row in rows if row["given"]]
    surname = [row["value"] for row in rows if not row["given"]]
    return PersonalName(given[0], (), surname[0]) if given and surname else None


def _fields(top: str) -> Iterator[_Field]:
    masked = list(top)
    for address in addresses(top):
        masked[address.start : address.end] = "|" * (address.end - address.start)
    blanked = "".join(masked)
    leads, at_top, labelled = True, True, False
    for number, line in enumerate(LINE.finditer(blanked)):
        opening_heading = leads and key_of(line[0])[-1:] == ("profile",)
        at_top &= number < _TOP_LINES and (opening_heading or not is_section_heading(line[0]))
        for start, end in _split(blanked, *line.span())[:_FIELDS]:
            label = _LABEL.match(blanked, start, end)
            assert label  # every part of it is optional
            labelled = labelled or bool(label["name"])
            if label.end() < end:
                yield _Field(label.end(), end, labelled, leads and at_top, at_top)
                labelled = False
                leads &= any(map(str.isdigit, line[0])) and len(line[0]) < 120


def _split(text: str, start: int, end: int) -> list[tuple[int, int]]:
    spaced = _LETTER_SPACED.search(text, start, end)
    stretches = []
    for separator in _SEPARATOR.finditer(text, start, end):
        if not (spaced and spaced.start() < separator.start() < spaced.end()):
            stretches.append((start, separator.start()))
            start = separator.end()
    stretches.append((start, end))
    return [(start, end) for start, end in stretches if any(map(str.isalpha, text[start:end]))]


def _in_field(top: str, field: _Field, contacts: Sequence[Address]) -> Header | None:
    if spaced := _LETTER_SPACED.match(top, field.start, field.end):
        return _letter_spaced(spaced, field, contacts)
    words = _words(top, field.start, field.end)
    titled = bool(words) and folded(words[0].written) in TITLES
    while words and folded(words[0].written) in TITLES:
        words.pop(0)
    alone = len(words) == 1 and not any(map(str.isalnum, top[words[0].end : field.end]))
    if alone and (single := _single_word(top, words[0], field, contacts)):
        return single

    fallback = None
    for count in range(min(len(words), _MOST_WORDS), 1, -1):
        name_words, rest = words[:count], words[count:]
        start, end = name_words[0].start, name_words[-1].end
        name = parse_name(top[start:end].replace("*", ""))
        if not name or not _has_shape(name_words) or in_proper_name(_first(top, name_words)):
            continue
        whole = not rest or rest[0].after_comma or not rest[0].written[0].isupper()
        whole = whole or is_credential(rest[0].written)
        spelt = _agrees(name, contacts) and not _is_job_title(name_words)
        if spelt and _plausible(name_words[1:-1], marked=True):
            return Header(name, start, end)
        marked = field.labelled or (titled and field.at_top)
        if not fallback and (marked or field.at_top):
            after = top[end : end + 40]
            if _is_name(name_words, after, marked=marked, leads=field.leads, whole=whole):
                fallback = Header(name, start, end)
    return fallback or _after_comma(top, field, words, contacts)


def _first(top: str, words: list[_Word]) -> Context:
    """The name's first word, with what follows it in the same case on its line."""
    context = Context.of(top, words[0].start, words[0].end)
    last = folded(words[-1].written)
    if len(words) == 2 and last in listed("name_words") and is_given_name(words[0].written):
        # "Anna Church" is a person, if nothing else makes her a place.
        return context._replace(before="", after=top[words[-1].end :][:40])
    return context._replace(before="")


def _after_comma(
    top: str, field: _Field, words: list[_Word], contacts: Sequence[Address]
) -> Header | None:
    """The name in "Senior Nurse, Mary Okafor". An employer stands there too, so it needs proof."""
    comma = next((word for word in words[1:] if word.after_comma), None)
    if not comma:
        return None
    later = _Field(comma.start, field.end, labelled=False, leads=False, at_top=False)
    return _in_field(top, later, contacts) if comma.start - field.start < 60 and contacts else None


def _words(text: str, at: int, end: int) -> list[_Word]:
    words: list[_Word] = []
    while len(words) < _MOST_WORDS + 3 and (found := _WORD.match(text, at, end)):
        words.append(_Word(found["word"], *found.span("word"), bool(found["comma"])))
        at = found.end()
    return words


def _single_word(
    top: str, word: _Word, field: _Field, contacts: Sequence[Address]
) -> Header | None:
    """A name of one word, or the first half of one that is set on two lines."""
    if field.leads and _HAN_OR_HANGUL.fullmatch(word.written) and is_surname(word.written[0]):
        return Header(PersonalName(word.written, (), ""), word.start, word.end, irregular=True)
    if field.labelled:
        return Header(PersonalName(word.written, (), ""), word.start, word.end)
    below = LINE.search(top, field.end)
    second = _words(top, *below.span()) if below else []
    if len(second) != 1 or not _has_shape([word, *second]):
        return None
    name = PersonalName(word.written, (), second[0].written)
    known = field.leads and is_given_name(word.written) and not _is_thing([word])
    if (known or _agrees(name, contacts)) and _plausible([word, *second], marked=False):
        return Header(name, word.start, second[0].end)
    return None


def _letter_spaced(
    spaced: re.Match[str], field: _Field, contacts: Sequence[Address]
) -> Header | None:
    """ "M A R Y  O K A F O R". Where the gaps are all alike, the lists or an address split it."""
    written = [word.replace(" ", "") for word in re.split(" {2,}", spaced[0])]
    evenly_spaced = len(written) == 1
    letters = written[0]
    cuts = [[letters[:at], letters[at:]] for at in range(2, len(letters) - 1)]
    cuts.sort(key=lambda cut: (is_given_name(cut[0]) + is_surname(cut[1]), len(cut[0])))
    for split in reversed(cuts) if evenly_spaced else [written]:
        name, words = parse_name(" ".join(split)), [_Word(word, 0, 0) for word in split]
        if not name or _is_job_title(words):
            continue
        known = not evenly_spaced or _splits_well(*split)
        plain = field.at_top and _is_name(words, "", marked=False, leads=field.leads, whole=True)
        if _agrees(name, contacts, exactly=evenly_spaced and not known) or (known and plain):
            return Header(name, *spaced.span(), irregular=True)
    return None


def _splits_well(given: str, surname: str) -> bool:
    run = folded(given + surname)
    heading = any(run.endswith(word) for word in listed("jobs", "sections") if len(word) > 5)
    known = is_given_name(given) and (is_surname(surname) or len(given) > 3)
    return known and not heading and not is_ordinary(run) and run != "curriculumvitae"


def _has_shape(words: list[_Word]) -> bool:
    """Whether the words are written as one name is, whatever they mean."""
    written = [word.written for word in words]
    commas = [at for at, word in enumerate(words) if word.after_comma and at]
    if commas and not _surname_first(written, commas):
        return False
    full = [word for word in written if not is_initial(word)]
    if not full or (is_credential(written[-1]) and not (len(written) == 2 and not commas)):
        return False
    if all(map(str.islower, written)):
        return len(written) <= 3
    capitals = [word for word in full if not is_particle(word) and not _PREFIXED.match(word)]
    return not written[-1].islower() and not any(word[0].islower() for word in capitals)


def _surname_first(written: list[str], commas: list[int]) -> bool:
    """True of "OKAFOR, Mary" and "Garcia Lopez, Ana", but not of "Mary Okafor, Leeds"."""
    surname = [word for word in written[: commas[0]] if not is_particle(word)]
    given = written[commas[0]]
    if len(commas) > 1 or is_credential(given):
        return False
    if len(surname) > 1:
        return is_given_name(given) and not is_given_name(surname[0])
    return True


def _is_name(words: list[_Word], after: str, *, marked: bool, leads: bool, whole: bool) -> bool:
    """Whether the words mean a name. `whole`: no further capitalised word runs on from them."""
    if not _plausible(words, marked=marked) or _runs_into_place(words):
        return False
    if marked:
        return True
    if _is_thing(words):
        return False
    written = [word.written for word in words if not is_initial(word.written)]
    surname_first = any(word.after_comma for word in words[1:])
    given = written[-1] if surname_first else written[0]
    known = is_given_name(given) or len(written) < len(words)
    if region_follows(after):  # "Mary Okafor, MD" is no town, but "Glen Allen, VA" is
        credential = is_credential(key_of(after)[0].upper()) and not re.match(r", ?\w+ \d", after)
        if not (known and (credential or (leads and not is_ordinary(given)))):
            return False
    if not given[0].isupper():  # lower case, or a script that has none
        return leads and whole and known and not is_ordinary(given)
    if not leads:
        return known and whole and (not is_ordinary(given) or is_surname(written[-1]))
    if whole:
        return True
    return not any(map(is_ordinary, written)) or (known and _plain_surname(written[-1]))


def _plain_surname(word: str) -> bool:
    return is_surname(word) or not is_ordinary(word)


def _plausible(words: list[_Word], *, marked: bool) -> bool:
    """Whether few enough of the words are ordinary English for them to be a name."""
    written = [
        word.written
        for word in words
        if not (is_initial(word.written) or is_particle(word.written))
    ]
    pieces = [piece for word in written for piece in word.split("-")]
    ordinary = [piece for piece in pieces if is_ordinary(piece)]
    listed_names = [piece for piece in pieces if is_given_name(piece) or is_surname(piece)]
    doubtful = [piece for piece in ordinary if folded(piece) not in listed("name_words")]
    if _is_job_title(words) or any(map(_is_tool_or_code, pieces[2:])):
        return False
    if not doubtful:
        return True
    # One ordinary word may be a name beside a sure one: "Goodluck Okafor", "Wei He".
    sure = marked or any(piece not in ordinary for piece in listed_names)
    rare = folded(doubtful[0]) not in listed("vocabulary", "function", "organisations")
    attested = doubtful[0] in listed_names and len(pieces) <= 3
    last_of_several = len(written) > 2 and doubtful[0] == pieces[-1]
    return len(doubtful) == 1 and sure and (rare or attested) and not last_of_several


def _is_tool_or_code(word: str) -> bool:
    return folded(word) in ("cv", "uk", "usa") or (len(word) > 2 and is_credential(word))


def _is_job_title(words: list[_Word]) -> bool:
    """True of "Head Baker" and "Career Summary", and false of "Charlotte Baker"."""
    plain = [folded(word.written) for word in words]
    nouns = [word for word in plain if word in listed("jobs", "sections")]
    if not nouns:
        return False
    others = [word.written for word in words if folded(word.written) not in nouns]
    named = any(not is_ordinary(word) or is_given_name(word) for word in others[:1])
    after_full_name = len(others) > 1 and not (is_initial(others[-1]) or is_given_name(others[-1]))
    return not (named and set(nouns) <= listed("name_words")) or after_full_name


def _key(words: list[_Word]) -> tuple[str, ...]:
    return key_of(unaccented(" ".join(word.written for word in words)))


def _is_thing(words: list[_Word]) -> bool:
    """Whether it is a well-known employer or place, or a town and its region."""
    places, things = proper_names("regions", "towns"), proper_names("employers", "tools")
    if _key(words) in places | things:
        return True
    for cut in range(1, len(words)):
        head, tail = _key(words[:cut]), _key(words[cut:])
        given = is_given_name(words[0].written) and not words[cut].after_comma
        if tail in proper_names("regions") and not given and not is_surname(words[0].written):
            return True
        if not given and head in places | things and tail in places | things:
            return True
    return False


def _runs_into_place(words: list[_Word]) -> bool:
    """Whether a name of two words has run on into a place, as on a flattened line."""
    places = proper_names("regions", "towns")
    if len(words) < 3 or is_initial(words[-2].written) or is_particle(words[-2].written):
        return False
    if len(words) == 3 and is_given_name(words[1].written) and is_surname(words[2].written):
        return False  # "Mary Ann Washington"
    return any(_key(words[cut:]) in places for cut in range(2, len(words)))


def _agrees(name: PersonalName, contacts: Sequence[Address], *, exactly: bool = False) -> bool:
    """Whether an address spells both the given name and the surname, one perhaps by its initial."""
    spellings = name.spellings()
    for address in contacts:
        parts = spellings.parts(address)
        # wellsfargo.com agrees with an employer's line.
        own = [p for p in parts if p.start not in address.host or is_given_name(name.given)]
        if {"given", "surname"} <= {part.role for part in own}:
            apart = any(left.end < right.start for left, right in pairwise(own))
            if not exactly or apart or any(part.is_initial for part in own):
                return True
    return False
