"""Finds e-mail addresses, links and handles, and where a person's name lies inside one."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from adept.text.lexicon import folded, unaccented

Role = Literal["given", "middle", "surname"]

# Every branch starts where a run of address characters does, and is bounded: linear time.
_ADDRESS = re.compile(
    r"""
    (?<![\w.%+@-])
    (?:
        (?P<email>\w[\w.%+'-]{0,63}+ (?:@|[ ]@[ ]|[ ]?[\[(]at[\])][ ]?)
            [\w-]{1,63}+ (?:\.[\w-]{1,63}+){1,5})
      | (?P<link>
            (?: (?i:https?://|www\.) [\w-]{1,63}+ (?:\.[\w-]{1,63}+){0,5}
              | (?:[\w-]{1,63}+\.){1,4}
                (?:(?i:com|org|edu|gov)|net|io|dev|me|co|ai|app|info|biz|tech|design|art|site|page
                   |blog|xyz|name|uk|us|ca|au|nz|ie|in|de|fr|es|it|nl|eu|ng|za|ly|ee)\b
            )
            (?:/[\w/.%~+=?&#@-]{0,200}(?<![.?]))?
        )
      | (?P<handle>@\w[\w.-]{1,40}(?<!\.) | in/\w[\w-]{2,60})
      | (?i:skype|github|gitlab|twitter|instagram|linkedin|telegram|behance|username)
        (?i:[ ]id)?:[ ]{0,3}(?P<account>[a-z][\w.-]{2,40}+)(?![@/:])
    )
    """,
    re.VERBOSE,
)
_LETTERS = re.compile(r"[^\W\d_]+")
_HOST = re.compile(r"(?i:https?://)?[^/]*")
_LONGEST_RUN = 60  # letters; no name is longer


class Address(NamedTuple):
    kind: str  # email, link, handle or account
    start: int
    end: int
    written: str

    @property
    def host(self) -> range:
        """The offsets in the text of the domain, which is more often an employer's than not."""
        if self.kind == "email":
            return range(self.start + max(map(self.written.rfind, "@[(")), self.end)
        host = _HOST.match(self.written) if self.kind == "link" else None
        return range(self.start, self.start + (host.end() if host else 0))


class NamePart(NamedTuple):
    """Part of a name in an address. One letter is an initial."""

    start: int
    end: int
    role: Role

    @property
    def is_initial(self) -> bool:
        return self.end - self.start == 1


def addresses(text: str) -> Iterator[Address]:
    for found in _ADDRESS.finditer(text):
        kind = str(found.lastgroup)
        yield Address(kind, *found.span(kind), found[kind])


def words_of(address: Address) -> list[tuple[int, str]]:
    """Each run of letters, in lower case, with its offset in the text."""
    runs = _LETTERS.finditer(unaccented(address.written).lower())
    return [(address.start + run.start(), run[0]) for run in runs]


class Spellings:
    """The ways in which addresses spell one name: `mary.okafor`, `mokafor`, `okafor_m`."""

    def __init__(self, given: str, middles: Sequence[str], surname: str) -> None:
        names: list[tuple[str, Role]] = [(given, "given"), (surname, "surname")]
        names += [(middle, "middle") for middle in middles]
        self._whole: dict[str, Role] = {}
        self._initials: dict[str, Role] = {}
        for name, role in names:
            for spelling in _spellings(name):
                self._whole.setdefault(spelling, role)
            self._initials.setdefault(folded(name)[:1], role)
        for piece in re.split(r"[\s'’-]", surname):  # the O of O'Brien, the de of de la Cruz
            self._initials.setdefault(folded(piece)[:1], "surname")
            if len(piece) > 1:
                self._whole.setdefault(folded(piece), "surname")
        longest_first = sorted(self._whole, key=len, reverse=True)
        self._names = re.compile("|".join(longest_first) or "(?!)")

    def parts(self, address: Address) -> list[NamePart]:
        """The parts of the name in the address, from left to right."""
        host = address.host
        words = [(at, word) for at, word in words_of(address) if len(word) <= _LONGEST_RUN]
        in_host = self._parts([each for each in words if each[0] in host], embedded=False)
        elsewhere = self._parts([each for each in words if each[0] not in host], embedded=True)
        return sorted(in_host + elsewhere)

    def given_name(self, address: Address) -> list[NamePart]:
        """Where the given name lies, if the address is this person's and not a namesake's."""
        parts = self.parts(address)
        given = [part for part in parts if part.role == "given"]
        if any(part.role == "surname" for part in parts):
            return given
        words = [word for at, word in words_of(address) if at not in address.host]
        spelt = sum(part.end - part.start for part in given if part.start not in address.host)
        return given if spelt == len("".join(words)) > 0 else []  # mary@, but not mary.jones@

    def _parts(self, words: list[tuple[int, str]], *, embedded: bool) -> list[NamePart]:
        parts = [part for at, word in words for part in self._in_word(at, word, embedded)]
        for at, word in words:  # an initial on its own: m.okafor
            beside = any(at - 1 == part.end or at + 2 == part.start for part in parts)
            if len(word) == 1 and beside:
                parts.append(NamePart(at, at + 1, self._initials.get(word, "middle")))
        return [part for part in parts if self._fits(part, parts)]

    @staticmethod
    def _fits(part: NamePart, parts: list[NamePart]) -> bool:
        """An unknown initial is a middle one only beside the given name. In j.okafor it is not."""
        unknown = part.is_initial and part.role == "middle"
        return not unknown or any(other.role == "given" for other in parts)

    def _in_word(self, at: int, word: str, embedded: bool) -> list[NamePart]:
        found = self._names.finditer(word)
        names = [NamePart(*each.span(), self._whole[each[0]]) for each in found]
        covered = {offset for name in names for offset in range(name.start, name.end)}
        rest = [offset for offset in range(len(word)) if offset not in covered]
        roles = {name.role for name in names}
        initials = [NamePart(i, i + 1, self._initials.get(word[i], "middle")) for i in rest]
        if names and len(rest) <= 2 and self._are_initials(initials, names):
            names += initials
        elif not {"given", "surname"} <= roles:  # "nurseokafor", but not the li of "linkedin"
            at_an_end = (name for name in names if name.start == 0 or name.end == len(word))
            names = [name for name in at_an_end if embedded and name.end - name.start > 3]
        return [NamePart(at + name.start, at + name.end, name.role) for name in names]

    @staticmethod
    def _are_initials(letters: list[NamePart], names: list[NamePart]) -> bool:
        """Whether the letters left over stand for the parts of the name that are missing."""
        spelt = {name.role for name in names}
        roles = [part.role for part in sorted(letters + names)]
        repeats = any(letter.role in spelt - {"middle"} for letter in letters)
        stray = any(letter.role == "middle" for letter in letters) and roles[0] != "given"
        unclosed = bool(letters) and roles[-1] == "middle"
        return not (repeats or stray or unclosed)


def _spellings(name: str) -> set[str]:
    """Müller is `muller` or `mueller`, and Smith-Jones is also `smith` and `jones`."""
    german = name.lower().translate(str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"}))
    forms = {folded(form) for form in (name, german, *re.split(r"[\s-]", f"{name} {german}"))}
    return {form for form in forms if len(form) > 1}


def spelt_like(written: str, name: str) -> str:
    """`name` as an address would have it in place of `written`: no accents, and the same case."""
    spelling = folded(name)[: 1 if len(written) == 1 else None]
    if written.isupper():
        return spelling.upper()
    return spelling.capitalize() if written[0].isupper() else spelling
