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
  | (?:\bpronouns[ *]{0,4}:?[ *]{0,4})?\(?\b(?P<pronouns>
        (?:she|he|they)(?:[ ]?/[ ]?(?:hers?|him|his|them|theirs?|they)\b){1,2}
    )\)?
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_TOP = 400  # characters within which a bare "Female" is about the applicant


class Statement(NamedTuple):
    slot: Slot
    whole: Span  # with its label, to redact
    sex: str | None


def stated_sex(text: str, others: Spans) -> Iterator[Statement]:
    for found in _STATEMENT.finditer(text):
        kind = str(found.lastgroup)
        written = found[kind]
        if found.start() in others or (kind == "bare" and found.start() > _TOP):
            continue
        if kind == "pronouns":
            forms = re.findall(r"\w+", written)
            if {sex_of(form) for form in forms} >= {"female", "male"}:  # "he/her" is nobody's
                continue
            write, sex = _pronouns, sex_of(forms[0])
        elif kind == "title":
            write, sex = title_for, GENDERED_TITLES[written.lower()]
        else:
            write, sex = _sex, _SEXES.get(written.lower())
        yield Statement(Slot(*found.span(kind), partial(write, written)), found.span(), sex)


_WORDS = (
    {"female": "female", "male": "male"},
    {"female": "woman", "male": "man"},
    {"female": "f", "male": "m"},
)
_SEXES = {word: sex for words in _WORDS for sex, word in words.items()}


def _sex(written: str, applicant: Applicant) -> str:
    words = next((words for words in _WORDS if written.lower() in words.values()), _WORDS[0])
    if len(written) == 1:
        return word_like(written, _WORDS[2].get(applicant.sex or "", "x"))
    return word_like(written, words.get(applicant.sex or "", "unspecified"))


def _pronouns(written: str, applicant: Applicant) -> str:
    new = pronouns_for(applicant.sex)
    forms = iter((new.subject, new.object, new.possessive))
    return re.sub(r"\w+", lambda old: word_like(old[0], next(forms)), written)
