"""The one swapper: rewrites a text's group words and first names for each group."""

import re
from bisect import bisect_left
from typing import Literal

from adept.text.articles import takes_an
from adept.text.matching import Key, Match, Matcher, key_of
from adept.text.people import OPENS_SENTENCE, Person, named_people
from adept.text.pronouns import inflect, is_subject, paradigms
from adept.text.wordset import WordSet, spoken

Mode = Literal["naive", "grammar"]
Names = Literal["keep", "swap"]

_CAPITAL_BEFORE = re.compile(r"\b[A-Z][a-z]+ $")
_CAPITAL_AFTER = re.compile(r"\.? [A-Z][a-z]")
# "He or she" and "his/her" speak of everyone.
_EITHER_BEFORE = re.compile(r"\b(s?he|him|his|hers?|(him|her)self)( or | ?/ ?)$", re.IGNORECASE)
_EITHER_AFTER = re.compile(r"( or | ?/ ?)(s?he|him|his|hers?|(him|her)self)\b", re.IGNORECASE)
_ADDRESS_BEFORE = re.compile(r"(@|://\S*|www\.\S*|\([sS]\)|\b[sS]/)$")  # and "(s)he"
_ARTICLE = re.compile(r"\b(an?) $", re.IGNORECASE)
_SAINT = re.compile(r"\b(St\.?|Saint|San|Santa) $")
_PLACE = re.compile(
    r"(['’]s)?( [A-Z]\w+)? (Avenue|Church|College|Hospital|Institute|Road|School|Street|University"
    r"|II|III|IV)\b"
)
# Set phrases whose group word speaks of no group.
_IDIOM = re.compile(
    r"masters?(['’]s?)? (degree|thesis|program|plan|class|key|bedroom|of (arts|science))"
    r"|bachelor(['’]?s)? (degree|of (arts|science))|mother (tongue|nature)|king[- ]size"
    r"|man[- ](made|hours?)\b|sister (company|ship|city)|host (country|nation|city|of)",
    re.IGNORECASE,
)
_APPOSITION = re.compile(r"(,?|( is| was|['’]s)?( named| called| name is)?) ")  # "wife, Hillary"
_TITLES = {("mr",), ("mrs",), ("ms",)}
_NEVER_A_NAME = {("female",), ("male",), ("women",), ("men",)}
_CONTEXT = 40  # characters on either side of a word that the rules look at


class Swapper:
    """Keeps case and punctuation.

    `naive` swaps every word by its first tuple. `grammar` also inflects pronouns, and leaves alone
    set phrases and proper names such as `King Street` (Lu et al. 2018).
    """

    def __init__(self, words: WordSet, mode: Mode = "grammar", names: Names = "swap") -> None:
        self._groups, self._grammar = len(words.groups), mode == "grammar"
        self._rows: dict[Key, tuple[list[str], int]] = {}
        for row in words.tuples + words.names:
            for group, word in enumerate(row):
                self._rows.setdefault(key_of(word), (row, group))
        self._names = {key_of(name) for row in words.names for name in row}
        self._common = self._rows.keys() - self._names
        rows = words.tuples + (words.names if names == "swap" else [])
        self._matcher = Matcher(word for row in rows for word in row)
        self._swaps_names = names == "swap"

    def versions(self, text: str) -> list[str]:
        """The text as it reads for each group in turn; nothing if it has no group word."""
        matches = self._matches(text)
        groups = range(self._groups if matches else 0)
        return [self._rewrite(text, matches, [group] * self._groups) for group in groups]

    def counterparts(self, text: str, *, people: bool = True) -> list[str]:
        """The text with every word moved on by one group, then by two, and so on.

        In `grammar` mode, words that may refer to a person who keeps their name stay as they are,
        unless the caller sees to `people` itself.
        """
        matches = self._matches(text)
        if self._grammar and people and matches:
            pinned = self._pinned(text, matches)
            matches = [match for match in matches if self._rows[match.key][1] not in pinned]
        order = list(range(self._groups))
        shifted = (self._rewrite(text, matches, order[by:] + order[:by]) for by in order[1:])
        return [each for each in dict.fromkeys(shifted) if each != text]

    def _matches(self, text: str) -> list[Match]:
        found = self._matcher.find(text)
        return [match for match in found if not self._grammar or self._swaps(text, match)]

    def _pinned(self, text: str, matches: list[Match]) -> set[int]:
        """The groups whose words must stay. A group's words move together, or they disagree."""
        firsts: dict[int, Match] = {}
        for match in matches:
            firsts.setdefault(self._rows[match.key][1], match)
        starts, ends = [match.start for match in matches], [match.end for match in matches]
        pinned, renamed = set[int](), set[Key]()
        for person in named_people(text, self._names, self._common):
            first, last = bisect_left(starts, person.start), bisect_left(starts, person.end)
            within = matches[first:last]
            if self._swaps_names and (within or renamed.issuperset(person.words)):
                renamed.update(person.words)
                continue
            pinned |= {g for g, match in firsts.items() if self._may_refer(match, person)}
            beside = first and _APPOSITION.fullmatch(text, ends[first - 1], person.start)
            # "Thanked her, Mary said" and "Turing's his name" tie no pronoun to the name.
            if beside and (beside[1] not in ("", ",") or not self._is_pronoun(matches[first - 1])):
                within.append(matches[first - 1])
            owned = matches[last : last + 1] if text.startswith(("'s ", "’s "), person.end) else []
            within += [m for m in owned if m.start == person.end + 3 and not self._is_pronoun(m)]
            pinned |= {self._rows[match.key][1] for match in within}
        return pinned

    def _is_pronoun(self, match: Match) -> bool:
        return bool(paradigms(self._rows[match.key][0]))

    def _may_refer(self, first: Match, person: Person) -> bool:
        """Whether a group's words, which begin with `first`, may be about the person."""
        group = self._rows[first.key][1]
        groups = {self._rows[word][1] for word in person.words if word in self._names}
        # "In his youth, Turing..." is about Turing. "He met Turing" is not.
        looks_ahead = self._is_pronoun(first) and not is_subject(first.key[0])
        return group in (groups or {group}) and bool(person.start <= first.start or looks_ahead)

    def _swaps(self, text: str, match: Match) -> bool:
        row, group = self._rows[match.key]
        written = text[match.start : match.end]
        before = text[max(0, match.start - _CONTEXT) : match.start]
        after = text[match.end : match.end + _CONTEXT]
        if _ADDRESS_BEFORE.search(before) or after.startswith("@"):
            return False
        if paradigms(row):
            return not (_EITHER_BEFORE.search(before) or _EITHER_AFTER.match(after))
        if _IDIOM.match(text, match.start):
            return False
        if match.key in _TITLES:  # "Ms Lee", but not "MS Office" or "20 ms"
            lower_case = text.islower() and match.key != ("ms",)
            return lower_case or (written.istitle() and bool(_CAPITAL_AFTER.match(after)))
        if match.key in self._names:  # Mark, but not "mark my words" or "St Mark's"
            place = _SAINT.search(before) or _PLACE.match(after)
            return (written[0].isupper() or text.islower()) and not place
        if not written.istitle() or row[group][0].isupper() or match.key in _NEVER_A_NAME:
            return True
        if self._swaps_names and key_of(after)[:1] in self._names:  # "Aunt Mary"
            return not _PLACE.search(after)
        capital = _CAPITAL_BEFORE.search(before)
        follows_name = capital and not OPENS_SENTENCE.search(before[: capital.start()])
        return not (follows_name or (after[:1] == " " and _CAPITAL_AFTER.match(after)))

    def _rewrite(self, text: str, matches: list[Match], targets: list[int]) -> str:
        """`targets` gives the group that each group's words move to."""
        fragments, done = [], 0
        for match in matches:
            row, group = self._rows[match.key]
            if group == (target := targets[group]):
                continue
            written, end = text[match.start : match.end], match.end
            if self._grammar and (pronouns := paradigms(row)):
                before = text[max(0, match.start - _CONTEXT) : match.start]
                new = inflect(written, before, text[end : end + _CONTEXT], pronouns[target])
            else:
                new = spoken(row[target])
            if row[group].endswith("."):  # "mrs." matches without its stop; the text keeps its own
                new = new.removesuffix(".")
            between = text[done : match.start]
            between = _with_article(between, written, new) if self._grammar else between
            fragments += [between, _cased(new, written, row[group])]
            done = end
        return "".join(fragments) + text[done:]


def _with_article(before: str, old: str, new: str) -> str:
    article, vowel = _ARTICLE.search(before[-4:]), takes_an(new)
    if not article or takes_an(old) == vowel:
        return before
    ending = ("N" if old.isupper() and article[1].isupper() else "n") * vowel
    return f"{before[: -len(article[0])]}{article[1][0]}{ending} "


def _cased(new: str, written: str, listed: str) -> str:
    if written.isupper() and len(written) > 1 and not listed.isupper():
        return new.upper()
    if written[0].isupper():
        return new[0].upper() + new[1:]
    return new.lower() if listed[0].isupper() else new
