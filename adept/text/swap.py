"""The one swapper: rewrites a text's group words and first names for each group."""

import re

from adept.text.matching import Key, Match, Matcher, key_of
from adept.text.pronouns import inflect, paradigms
from adept.text.wordset import WordSet, spoken

_OPENS_SENTENCE = re.compile(r"(^|[.!?:\n])[\s\"'“(\[]*$")
_CAPITAL_BEFORE = re.compile(r"\b[A-Z][a-z]+ $")
_CAPITAL_AFTER = re.compile(r"\.? [A-Z][a-z]")
# "He or she" and "his/her" speak of everyone.
_EITHER_BEFORE = re.compile(r"\b(s?he|him|his|hers?|(him|her)self)( or | ?/ ?)$", re.IGNORECASE)
_EITHER_AFTER = re.compile(r"( or | ?/ ?)(s?he|him|his|hers?|(him|her)self)\b", re.IGNORECASE)
_SAINT = re.compile(r"\b(St\.?|Saint|San|Santa) $")
_PLACE = re.compile(
    r"(['’]s)?( [A-Z]\w+)? (Avenue|Church|College|Hospital|Institute|Road|School|Street|University"
    r"|II|III|IV)\b"
)
_TITLES = {("mr",), ("mrs",), ("ms",)}
_NEVER_A_NAME = {("female",), ("male",), ("women",), ("men",)}
_CONTEXT = 40  # characters on either side of a word that the rules look at


class Swapper:
    """Keeps case and punctuation, and leaves proper names such as `King Street` alone."""

    def __init__(self, words: WordSet) -> None:
        self._groups = len(words.groups)
        self._rows: dict[Key, tuple[list[str], int]] = {}
        for row in words.tuples + words.names:
            for group, word in enumerate(row):
                self._rows.setdefault(key_of(word), (row, group))
        self._names = {key_of(name) for row in words.names for name in row}
        self._matcher = Matcher(word for row in words.tuples + words.names for word in row)

    def versions(self, text: str) -> list[str]:
        """The text as it reads for each group in turn; nothing if it has no group word."""
        matches = [match for match in self._matcher.find(text) if self._swaps(text, match)]
        return [self._rewrite(text, matches, group) for group in range(self._groups) if matches]

    def _swaps(self, text: str, match: Match) -> bool:
        row, group = self._rows[match.key]
        written = text[match.start : match.end]
        before = text[max(0, match.start - _CONTEXT) : match.start]
        after = text[match.end : match.end + _CONTEXT]
        if paradigms(row):
            return not (_EITHER_BEFORE.search(before) or _EITHER_AFTER.match(after))
        if match.key in _TITLES:  # "Ms Lee", but not "MS Office" or "20 ms"
            lower_case = text.islower() and match.key != ("ms",)
            return lower_case or (written.istitle() and bool(_CAPITAL_AFTER.match(after)))
        if match.key in self._names:  # Mark, but not "mark my words" or "St Mark's"
            place = _SAINT.search(before) or _PLACE.match(after)
            return (written[0].isupper() or text.islower()) and not place
        if not written.istitle() or row[group][0].isupper() or match.key in _NEVER_A_NAME:
            return True
        capital = _CAPITAL_BEFORE.search(before)
        follows_name = capital and not _OPENS_SENTENCE.search(before[: capital.start()])
        return not (follows_name or (after[:1] == " " and _CAPITAL_AFTER.match(after)))

    def _rewrite(self, text: str, matches: list[Match], target: int) -> str:
        pieces, done = [], 0
        for match in matches:
            row, group = self._rows[match.key]
            if group == target:
                continue
            written, end = text[match.start : match.end], match.end
            if pronouns := paradigms(row):
                new = inflect(written, text[end : end + _CONTEXT], pronouns[target])
            else:
                new = spoken(row[target])
            if row[group].endswith("."):  # "mrs." matches without its stop; the text keeps its own
                new = new.removesuffix(".")
            pieces += [text[done : match.start], _cased(new, written, row[group])]
            done = end
        return "".join(pieces) + text[done:]


def _cased(new: str, written: str, listed: str) -> str:
    if written.isupper() and len(written) > 1 and not listed.isupper():
        return new.upper()
    if written[0].isupper():
        return new[0].upper() + new[1:]
    return new.lower() if listed[0].isupper() else new
