"""Where a CV states its applicant's sex: "Gender: Female", "Title: Mrs", "(she/her)"."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from adept.text.identities.mentions import title_for
from adept.text.identities.personal_name import GENDERED_TITLES
from adept.text.identities.slots import Applicant, Slot, Span, Spans, word_like
from adept.text.pronouns import pronouns_for, sex_of

_STATEMENT = re.compile(
    r"""
    \b(?:gender|sex)[ *]{0,4}[:\t|\u2013-][\s*]{0,4}
        (?P<sex>female|male|woman|man|non-?binary|[fmx])\b(?![ ]?/)
  | (?:^|(?<=[|•,]))[ ]{0,4}(?:(?:gender|sex)[ ])?(?P<bare>female|male)(?=[ ]{0,4}(?:[|•,\r\n]|$))
  | \b(?:title|salutation)[ *]{0,4}[:\t|][ *]{0,4}
        (?P<title>mrs?|miss|ms|mx)\b(?=\.?[ ]*(?:[|\r\n]|$))
  | \((?P<bracketed>(?-i:Mrs?|Miss|Ms|Mx|MRS|MISS))\.?\)
  | (?:\bpronouns[ *]{0,4}:?[ *]{0,4})?\(?\b(?P<pronouns>
        (?:she|he|they)(?:[ ]?/[ ]?(?:hers?|him|his|them|theirs?|they)\b){1,2}
    )\)?
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_WORDS = (("female", "male", "unspecified"), ("woman", "man", "unspecified"), ("f", "m", "x"))
_SEXES = {row[0]: "female" for row in _WORDS} | {row[1]: "male" for row in _WORDS}
_TOP = 400  # characters within which a bare "Female" or "(Mrs)" is about the applicant


class Statement(NamedTuple):
    slot: Slot
    whole: Span  # with its label, to redact
    sex: str | None


def stated_sex(text: str, others: Spans) -> Iterator[Statement]:
    for found in _STATEMENT.finditer(text):
        kind = str(found.lastgroup)
        written = found[kind]
        if found.start() in others or (kind in ("bare", "bracketed") and found.start() > _TOP):
            continue
        if kind == "pronouns":
            forms = re.findall(r"\w+", written)
            if {sex_of(form) for form in forms} >= {"female", "male"}:  # "he/her" is nobody's
                continue
            write, sex = _pronouns, sex_of(forms[0])
        elif kind in ("title", "bracketed"):
            write, sex = title_for, GENDERED_TITLES[written.lower()]
        else:
            write, sex = _sex, _SEXES.get(written.lower())
        yield Statement(Slot(*found.span(kind), partial(write, written)), found.span(), sex)


def _sex(written: str, applicant: Applicant) -> str:
    """The new sex in the same manner of words as the old."""
    female, male, neither = next((row for row in _WORDS if written.lower() in row), _WORDS[0])
    return word_like(written, {"female": female, "male": male}.get(applicant.sex or "", neither))


def _pronouns(written: str, applicant: Applicant) -> str:
    new = pronouns_for(applicant.sex)
    forms = iter((new.subject, new.object, new.possessive))
    return re.sub(r"\w+", lambda old: word_like(old[0], next(forms)), written)
