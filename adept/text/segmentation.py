"""Splits texts into sentences."""

import re
from collections.abc import Iterable, Iterator

from sentencex import segment

from adept.text.normal_forms import normalized

# The splitter takes quadratic time on quotation marks, so it is given a stretch at a time.
LONGEST_SENTENCE = 4000  # characters
_ODD_SPACE = re.compile(r"[\s\0]{2,}|[^\S ]|\0")
# It knows Mr. and Mrs., but not these. Splitting after them would treat the sexes differently.
_TITLE = re.compile(r"\b(M[sx]|Mses|Mmes|Sra|Srta|Dra|Profa|m[sx])\.\s*$")
_CAPITAL_TITLE = re.compile(r"\bM[SX]\.\s*$")  # Elsewhere this is a degree, or a disease.


def sentences(texts: Iterable[str]) -> Iterator[str]:
    """Each sentence that has a letter, on one line. One past LONGEST_SENTENCE is cut in parts."""
    for text in texts:
        line, start = normalized("NFC", _ODD_SPACE.sub(" ", text.strip()).strip()), 0
        while stretch := line[start : start + LONGEST_SENTENCE]:
            found, read = _split(stretch), len(stretch)
            if start + read < len(line):  # The last may run on, and begins the next stretch.
                if len(found) > 1:
                    read = stretch.rindex(found.pop().strip())
                else:
                    read = stretch.rfind(" ") + 1 or read
                    found = [stretch[:read]]
            start += max(1, read)
            yield from (each.strip() for each in found if _has_letter(each))


def _split(text: str) -> list[str]:
    found: list[str] = []
    for part in filter(str.strip, segment("en", text)):
        if found and _ends_with_title(found[-1], part):
            found[-1] += part
        else:
            found.append(part)
    return found


def _ends_with_title(text: str, following: str) -> bool:
    if _TITLE.search(text, max(0, len(text) - 8)):
        return not re.search(r"\d ms\.", text[-8:])  # as in "It took 20 ms."
    return bool(_CAPITAL_TITLE.search(text[-8:])) and following[:2].isupper()


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))
