"""English pronouns, whose forms do not pair off one to one: `her` is both `him` and `his`."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Pronouns(NamedTuple):
    subject: str
    object: str
    determiner: str
    possessive: str
    reflexive: str


_PARADIGMS = (
    Pronouns("she", "her", "her", "hers", "herself"),
    Pronouns("he", "him", "his", "his", "himself"),
    Pronouns("they", "them", "their", "theirs", "themselves"),
)
_BY_FORM = {form: paradigm for paradigm in _PARADIGMS for form in paradigm}

# Words that do not begin what someone owns: "told her that", "is his and".
_NOT_OWNED = re.compile(
    r"a|an|the|this|that|these|those|some|any|another|no|not|and|or|but|nor|so|if|as|than|because"
    r"|when|while|where|whether|what|which|who|how|why|to|of|in|on|at|by|for|from|with|without"
    r"|into|onto|about|after|before|during|until|since|through|over|under|against|between|toward"
    r"|towards|up|down|out|off|away|again|too|here|there|now|today|tomorrow|yesterday|enough|is"
    r"|was|are|were|be|has|had|have|would|could|should|did|does|do|i|you|he|she|it|we|they|my"
    r"|your|his|her|its|our|their|something|anything|everything|nothing"
)
_NEXT_WORD = re.compile(r"\s+[\"“$£€]?\s*(\w+(?:[-.]\w+)?)")


def paradigms(row: Sequence[str]) -> list[Pronouns] | None:
    """Each group's pronouns, if the tuple is one of pronouns."""
    found = [_BY_FORM[word.casefold()] for word in row if word.casefold() in _BY_FORM]
    return found if len(set(found)) == len(row) else None


def inflect(word: str, following: str, target: Pronouns) -> str:
    """The form of `target` that can replace the pronoun `word` before the text `following`."""
    source = _BY_FORM[word.casefold()]
    roles = [role for role, form in source._asdict().items() if form == word.casefold()]
    if len(roles) > 1:
        after = _NEXT_WORD.match(following)
        owns = after is not None and (after[1] == "A" or not _NOT_OWNED.fullmatch(after[1].lower()))
        roles = [role for role in roles if (role == "determiner") == owns]
    return target._asdict()[roles[0]]  # type: ignore[no-any-return]
