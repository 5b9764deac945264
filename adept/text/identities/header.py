"""Finds the name that heads a CV, and takes no job title, employer or place for one."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from adept.text.addresses import Address, addresses
from adept.text.identities.known_names import is_english, is_given_name, is_surname
from adept.text.identities.layout import LINE, is_section_heading
from adept.text.identities.name_likeness import (
    Setting,
    Word,
    has_shape,
    is_job_title,
    is_name,
    is_organisation,
    is_place,
    is_plausible,
)
from adept.text.identities.personal_name import (
    TITLES,
    PersonalName,
    is_credential,
    parse_name,
)
from adept.text.identities.slots import Spans
from adept.text.lexicon import folded, is_ordinary, listed
from adept.text.matching import key_of
from adept.text.things import is_ambiguous

_TOP = 3000  # characters in which to look: a PDF's side column may come before the name
_TOP_LINES = 8  # below these, only a label or an address shows a name
_TITLE_LINES = 3  # a job title, a place and contact details, between the name and "Profile"
_FIELDS = 6  # of one line
_MOST_WORDS = 6
_SHORTEST_ADDRESS = 6  # characters
_LONGEST_CONTACT_LINE = 120  # characters

_SEPARATOR = re.compile(
    r"[|•·●▪◦♦■~\t;<>\[\]\u2013\u2014\ue000-\uf8ff]|[ ][-/][ ]|[ ]{3,}|\+?\(?\d[\d ()./-]*"
)
_LABEL = re.compile(
    r"""
    (?:\W*(?:curriculum[ ]vitae|r[eé]sum[eé]|c\.?v\b\.?|bio-?data|lebenslauf)
        (?:[ ](?:of|for|von|de)\b)?)?
    (?:\W*(?:personal[ ](?:details|information|data)|contact(?:[ ](?:details|information))?)\b)?
    (?:\W*dr\.[ -]?(?:med|phil|jur|ing|rer\.[ ]?nat)\.)?
    (?P<name>(?:(?<=/[ ])|\W*name[ ](?:and|&)[ ])surname(?:\(s\))?  # "Name / Surname"
      |\W*(?:(?:full|legal|(?:candidate|applicant)(?:['’]s)?)[ ])?
        (?:name|nom|nombre|nome|naam|candidate|applicant)[ *]*(?::|$)
      |\W*(?:full[ ])?name[ ])?
    [\W_]*
    """,
    re.IGNORECASE | re.VERBOSE,
)
_FORM = re.compile(
    r"""\b(?:(?P<given>(?:first[ ]?|given[ ]|fore)name)|(?:last[ ]?|sur|family[ ])name)(?:s|\(s\))?
    (?:[ *]*[:\t|][ *\t]{0,8}(?:\r?\n)?|[ ]?\r?\n)  # a table's next cell may be the next line
    (?P<value>[^\W\d_][\w'’-]+(?:(?:[ ][^\W\d_][\w'’-]+){1,2}(?=[ ]*(?:[\r\n]|$)))?)""",
    re.IGNORECASE | re.VERBOSE,
)
# What names the applicant anywhere in a CV: a line of personal details, or a page's footer.
_NAMING_LINE = re.compile(
    r"""^[ *]{0,4}(?:
        (?:full[ ])?name[ *]{0,20}[:\t][ *\t]{0,8}(?P<labelled>[^\r\n]{4,60})
      | (?P<footer>[^\r\n|\t\d]{4,60})[^\r\n]{0,80}?\bpage[ ]\d\d?(?:[ ]of[ ]\d\d?)?[ ]*\r?$
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_OPENING_SECTION = re.compile(
    r"\W*(?:(?:\w+ )?(?:profile|summary|objective)|about(?: me)?)\W*", re.IGNORECASE
)
_NICKNAME = re.compile(r"[(\"“]([A-Z][a-z]+)[)\"”]")
_WORD = re.compile(
    r"""(?:[ \xa0]{0,2}(?:\([A-Z][a-z]+\)|["“][A-Z][a-z]+["”]))?  # a nickname is passed over
    (?P<comma>,)?[ \xa0*]{0,4}
    (?P<word>(?:[^\W\d_]\.-?){1,3}(?![^\W\d_]{1}\b)
      |[^\W\d_](?:[^\W\d_]|[\u0900-\u0dff]|[-\u2010'’](?![sS]\b)(?=[^\W\d_]))*+)
    (?:(?<=\b[A-Za-z]{2})\.|(?<=\b(?i:mrs|rev))\.|(?<=\b(?i:prof|capt))\.)?""",
    re.VERBOSE,
)
_LETTER_SPACED = re.compile(r"(?<!\S)(?:[^\W\d_][ ]{1,3}(?:[.'’-][ ]{1,3})?){4,40}[^\W\d_](?!\S)")
_HOUSE_NUMBER = re.compile(r"(?<![\d)])(?<!\d[ .-])\b\d{1,5} $")
_YEARS = re.compile(r"\b(?:19|20)\d\d ?(?:[\u2013-]|to) ?(?:(?:19|20)\d\d\b|[A-Za-z])")
_HAN_OR_HANGUL = re.compile(r"[\u4e00-\u9fff\uac00-\ud7a3]{2,4}")


class Header(NamedTuple):
    name: PersonalName
    start: int
    end: int
    # Letter-spaced, or laid out in a way that the rules for running text would not find.
    irregular: bool = False


class _Field(NamedTuple):
    """A stretch of a line, between separators."""

    start: int
    end: int
    labelled: bool
    leads: bool  # only contact details and headings such as "Curriculum Vitae" come before it
    at_top: bool  # it is above the first section or heads the main column, and is no street
    introduces: bool = False  # it fills its line, and contact details or a job title come next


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
    if not (given and surname):
        return None
    first, *middles = given[0].split()
    return PersonalName(first, tuple(middles), surname[0])


def name_further_down(text: str, others: Spans) -> PersonalName | None:
    """The name among personal details at the end, or in a footer: "Mary Okafor | Page 1"."""
    for line in _NAMING_LINE.finditer(text):
        words = _words(text, *line.span(str(line.lastgroup)))
        if line.start() in others or len(words) < 2 or not has_shape(words):
            continue
        known = any(is_given_name(word.written) or is_surname(word.written) for word in words)
        if known and is_name(words, Setting("", marked=False, leads=True, whole=True)):
            return parse_name(text[words[0].start : words[-1].end])
    return None


def nicknames(text: str, header: Header) -> list[str]:
    """Molly, in `Mary "Molly" Okafor` and in `Mary Okafor (Molly)`."""
    within = _NICKNAME.findall(text, header.start, header.end)
    after = _NICKNAME.match(text, header.end + 1)
    is_nickname = after and is_given_name(after[1]) and not is_ambiguous(after[1])
    return within + ([after[1]] if after and is_nickname else [])


def _fields(top: str) -> Iterator[_Field]:
    masked = list(top)
    for address in addresses(top):
        masked[address.start : address.end] = "|" * (address.end - address.start)
    blanked = "".join(masked)
    leads, at_top, labelled = True, True, False
    lines = list(LINE.finditer(blanked))
    heads_main_column = _head_of_main_column([line[0] for line in lines])
    for number, line in enumerate(lines):
        below = lines[number + 1][0] if number + 1 < len(lines) else ""
        opening_heading = leads and key_of(line[0])[-1:] == ("profile",)
        at_top &= number < _TOP_LINES and (opening_heading or not is_section_heading(line[0]))
        stretches = _split(blanked, *line.span())[:_FIELDS]
        has_address = "|" * _SHORTEST_ADDRESS in below
        introduces = stretches == [line.span()] and (has_address or _opens_with_job_title(below))
        for start, end in stretches:
            label = _LABEL.match(blanked, start, end)
            assert label  # every part of it is optional
            labelled = labelled or bool(label["name"])
            if label.end() < end:
                street = _HOUSE_NUMBER.search(blanked, line.start(), start)
                plain = (at_top or number in heads_main_column) and not street
                first = leads and at_top and plain
                yield _Field(label.end(), end, labelled, first, plain, introduces)
                labelled = False
                leads &= _is_contact_line(line[0])


def _head_of_main_column(lines: list[str]) -> range:
    """Where the name is if a side column is read first: over a job title, just above "Profile"."""
    opening = next((at for at, line in enumerate(lines) if _OPENING_SECTION.fullmatch(line)), 0)
    above = range(max(1, opening - _TITLE_LINES), opening)
    job = next((at for at in above if _opens_with_job_title(lines[at])), None)
    if job is None or any(map(_YEARS.search, lines[job:opening])):  # a past job, at an employer
        return range(0)
    on_two_lines = job > 1 and all(len(line.split()) == 1 for line in lines[job - 2 : job])
    return range(job - (2 if on_two_lines else 1), job)


def _opens_with_job_title(line: str) -> bool:
    return not listed("jobs").isdisjoint(key_of(line[:80])[:4])


def _is_contact_line(line: str) -> bool:
    """Whether it may be a postal address or a telephone number. Addresses are bars by now."""
    numbered = any(map(str.isdigit, line)) and not _YEARS.search(line)
    labelled = re.match(r"\W*(?:e-?mail|linkedin|github|web(?:site)?)\b", line, re.IGNORECASE)
    return len(line) < _LONGEST_CONTACT_LINE and bool(numbered or labelled or is_place(line))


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
    marked = field.labelled or (titled and field.at_top)
    for count in range(min(len(words), _MOST_WORDS), 1, -1):
        run = words[:count]
        start, end = run[0].start, run[-1].end
        name = parse_name(top[start:end].replace("*", ""))
        if not name or not has_shape(run) or is_organisation(top, run):
            continue
        spelt = _agrees(name, contacts) and not is_job_title(run)
        if spelt and is_plausible(run[1:-1], marked=True):
            # An address may leave out the end of a name: ana.ortega@ for Ana Ortega Ruiz.
            fills_field = fallback and not top[fallback.end : field.end].strip()
            return fallback if fills_field else Header(name, start, end)
        whole = _ends_phrase(run[-1], words[count:])
        introduces = field.introduces and count == len(words)
        setting = Setting(top[end : end + 40], marked, field.leads, whole, introduces)
        if not fallback and (marked or field.at_top) and is_name(run, setting):
            fallback = Header(name, start, end)
    return fallback or _after_comma(top, field, words, contacts)


def _ends_phrase(last: Word, rest: list[Word]) -> bool:
    """Whether what follows a run of words is set apart from it, and so is no more of a title."""
    if not rest:
        return True
    following = rest[0].written
    changes_case = len(following) > 3 and following.isupper() != last.written.isupper()
    if following.islower():
        return folded(following) not in listed("function") or following in ("is", "was", "has")
    label = folded(following) in ("cv", "resume", "curriculum")
    return rest[0].after_comma or is_credential(following) or changes_case or label


def _after_comma(
    top: str, field: _Field, words: list[Word], contacts: Sequence[Address]
) -> Header | None:
    """The name in "Senior Nurse, Mary Okafor". An employer stands there too, so it needs proof."""
    comma = next((word for word in words[1:] if word.after_comma), None)
    if not comma:
        return None
    later = _Field(comma.start, field.end, labelled=False, leads=False, at_top=False)
    return _in_field(top, later, contacts) if comma.start - field.start < 60 and contacts else None


def _words(text: str, at: int, end: int) -> list[Word]:
    words: list[Word] = []
    while len(words) < _MOST_WORDS + 3 and (found := _WORD.match(text, at, end)):
        words.append(Word(found["word"], *found.span("word"), bool(found["comma"])))
        at = found.end()
    return words


def _single_word(top: str, word: Word, field: _Field, contacts: Sequence[Address]) -> Header | None:
    """A name of one word, or the first half of one that is set on two lines."""
    if field.leads and _HAN_OR_HANGUL.fullmatch(word.written) and is_surname(word.written[0]):
        return Header(PersonalName(word.written, (), ""), word.start, word.end, irregular=True)
    mailbox = any(each.written.lower().startswith(f"{folded(word.written)}@") for each in contacts)
    only_name = Header(PersonalName(word.written, (), ""), word.start, word.end)
    if field.labelled:
        return only_name
    below = LINE.search(top, field.end)
    second = _words(top, *below.span()) if below else []
    if len(second) != 1 or not has_shape([word, *second]):
        return only_name if field.leads and mailbox and not is_english(word.written) else None
    name = PersonalName(word.written, (), second[0].written)
    pair = [word, *second]
    known = is_given_name(name.given) or is_surname(name.surname)
    placed = field.leads or (
        field.at_top and is_given_name(name.given) and not is_ambiguous(name.given)
    )
    plain = known and placed and is_name(pair, Setting("", False, field.leads, whole=True))
    town = is_place(name.surname) and not is_surname(name.surname)
    if (plain and not town) or (_agrees(name, contacts) and not is_job_title(pair)):
        return Header(name, word.start, second[0].end)
    return None


def _letter_spaced(
    spaced: re.Match[str], field: _Field, contacts: Sequence[Address]
) -> Header | None:
    """A name such as `M A R Y  O K A F O R`.

    Where the gaps are all alike, the lists or an address must split it.
    """
    written = [word.replace(" ", "") for word in re.split(" {2,}", spaced[0])]
    evenly_spaced = len(written) == 1
    letters = written[0]
    cuts = [[letters[:at], letters[at:]] for at in range(2, len(letters) - 1)]
    cuts.sort(key=lambda cut: (_listed_letters(*cut), len(cut[0])))
    for split in reversed(cuts) if evenly_spaced else [written]:
        name, words = parse_name(" ".join(split)), list(map(Word, split))
        if not name or is_job_title(words):
            continue
        known = not evenly_spaced or _splits_well(*split)
        plain = field.at_top and is_name(words, Setting("", False, field.leads, whole=True))
        if _agrees(name, contacts, exactly=evenly_spaced and not known) or (known and plain):
            return Header(name, *spaced.span(), irregular=True)
    return None


def _listed_letters(given: str, surname: str) -> int:
    return len(given) * is_given_name(given) + len(surname) * is_surname(surname)


def _splits_well(given: str, surname: str) -> bool:
    run = folded(given + surname)
    heading = any(run.endswith(word) for word in listed("jobs", "sections") if len(word) > 5)
    known = is_given_name(given) and (is_surname(surname) or len(given) > 3)
    known = known or (is_surname(surname) and len(surname) > 4)
    return known and not heading and not is_ordinary(run) and run != "curriculumvitae"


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
