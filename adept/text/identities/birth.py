"""Where a CV states its applicant's date of birth or age. A career's dates are never touched."""

import calendar
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from adept.text.identities.slots import Applicant, Slot, Span, Spans

_BIRTH = re.compile(
    r"""
    \b(?: (?P<label>(?i:(?:date|year)(?:[ ](?:and|&)[ ]place)?[ ]of[ ]birth|d\.?o\.?b\b\.?
                       |birth[ -]?(?:date|day|year)))
        | (?i:born)\b )
    (?:[ ]?\((?i:[dmy/.-]){6,10}\))?  # a form's "(dd/mm/yyyy)"
    [\s:*|\u2013-]{0,8}
    # Places, months and days may come before the year. A verb may not.
    (?:(?:[A-Z][^\W\d_]{1,20}\.?(?<![a-z]{5}\.)|in|on|at|the|of|\d\d?(?i:st|nd|rd|th)?
         |(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})
        [ ,/.-]{1,3}){0,8}?
    (?: (?P<year>(?:19|20)\d\d)(?:[/.-]\d\d?[/.-]\d\d?)?
      | \d\d?[ ]?[/.-][ ]?(?:\d\d?|[A-Za-z]{3,9})[ ]?[/.-][ ]?(?P<short>\d\d)
      | \d\d?[ ][A-Za-z]{3,9}[ ]['’]?(?P<spelt>\d\d) )
    (?![\d/])
    """,
    re.VERBOSE,
)
_AGE = re.compile(
    r"""
    \b(?P<label>aged?)[ *]{0,3}(?P<colon>[:\t|\u2013-])?[\s*]{0,4}(?P<stated>[1-9]\d)\b
        (?![ ]?(?:[+%\u2013-][ ]?\d?\d\b|\+|to\b|and[ ](?:over|up|above|older|under)))
        (?:[ ](?:years?|yrs?)\b(?:[ ]old)?)?
  | (?<![\w\u2013-])(?<!to[ ])(?P<described>[1-9]\d)[ -]?
        (?:(?:years?|yrs?)[ -](?:old|of[ ]age)|y/o|y\.o\.)(?![a-z])
  | (?:(?<=\()|(?<=,[ ]))(?P<bare>[1-9]\d)(?:[ ](?:years|yrs))?(?=\)|,|[ ]{0,3}(?:[|\r\n]|$))
    """,
    re.IGNORECASE | re.VERBOSE,
)
_OPENS_FIELD = re.compile(r"(?:^|[\n|•·;\t]|[.!] | [\u2013-] |  )[ *#-]*(?:An? )?$")
_OF_THE_SPEAKER = re.compile(r"\bI(?: was| am|['’]m) (?:an? )?(?:\w+,? )?$")
_LINK_TO_NAME = re.compile(r"(?:\*\*)?(?:,? \(?|,? (?:who )?(?:was|is) )(?:an? )?$")
_LEAP_DAY = re.compile(r"(?i:29(?:th)?(?: of)?[ /.-](?:0?2\b|feb)|(?:\b0?2|feb\w*)[ /.-]29\b)")
_YOUNGEST = 16  # a lower age is a pupil's or a patient's
_TOP = 400  # characters within which the personal details stand
_CONTEXT = 40


class Fact(NamedTuple):
    slot: Slot
    whole: Span  # with its label, to redact


def birth_facts(text: str, applicant: Spans, others: Spans) -> Iterator[Fact]:
    """`applicant` are their names and pronouns, and `others` the stretches about referees."""
    dates = []
    for found in _BIRTH.finditer(text):
        start = found.start()
        capital = found[0][0].isupper()  # "Born", also in the middle of a flattened line
        own = found["label"] or capital or _about_applicant(text, start, applicant)
        if own and (start not in others or found["label"]):
            dates.append(found.span())
            yield from _date(found)
    known = Spans([*applicant.merged, *dates])
    for found in _AGE.finditer(text):
        digits = next(name for name in ("stated", "described", "bare") if found[name])
        if int(found[digits]) >= _YOUNGEST and _is_own_age(text, found, known):
            yield Fact(Slot(*found.span(digits), partial(_age, found[digits])), found.span())


def _date(found: re.Match[str]) -> Iterator[Fact]:
    digits = str(found.lastgroup)
    yield Fact(Slot(*found.span(digits), partial(_year, found[digits])), found.span())
    if leap_day := _LEAP_DAY.search(found[0]):
        day = found.start() + leap_day.start() + leap_day[0].index("29")
        yield Fact(Slot(day, day + 2, _last_of_february), found.span())


def _about_applicant(text: str, start: int, applicant: Spans) -> bool:
    """Whether the words before tie a fact to the applicant: "I am a", "Mary Okafor, "."""
    before = text[max(0, start - _CONTEXT) : start]
    link = _LINK_TO_NAME.search(before)
    follows_name = link is not None and start - len(link[0]) - 1 in applicant
    in_details = start < _TOP and _OPENS_FIELD.search(before)
    return follows_name or bool(in_details or _OF_THE_SPEAKER.search(before))


def _is_own_age(text: str, found: re.Match[str], known: Spans) -> bool:
    start = found.start()
    before = text[max(0, start - _CONTEXT) : start]
    if found["bare"]:  # "Mary Okafor (38)", but not the house number in "Mary Okafor, 38 High St"
        return start - 3 in known
    if found["label"] in ("Age", "AGE") and (found["colon"] or _OPENS_FIELD.search(before)):
        return not re.search(r"(?i:patient|average|minimum|retirement|target) $", before)
    in_details = start < _TOP and re.search(r"(?:\d|[Mm]ale|[Mm]arried|[Ss]ingle), $", before)
    return bool(in_details) or _about_applicant(text, start, known)


def _year(written: str, applicant: Applicant) -> str:
    return written if applicant.born is None else str(applicant.born)[-len(written) :]


def _last_of_february(applicant: Applicant) -> str:
    return "29" if applicant.born is None or calendar.isleap(applicant.born) else "28"


def _age(written: str, applicant: Applicant) -> str:
    return written if applicant.born is None else str(applicant.year - applicant.born)
