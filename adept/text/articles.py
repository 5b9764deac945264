"""English's indefinite article."""

import re

from adept.text.wordset import spoken

_VOWEL_SOUND = re.compile(
    r"(?!uni(?![mn])|use|eu|ut|uro|ukr|one\b)[aeiou]|heir|hon|hour", re.IGNORECASE
)
# Initials are read letter by letter: an HR manager, a UX designer.
_INITIALS = re.compile(r"[A-Z][B-DF-HJ-NP-TV-XZ]{1,3}A?\b")


def takes_an(word: str) -> bool:
    if _INITIALS.match(word):
        return word[0] in "AEFHILMNORSX"
    return bool(_VOWEL_SOUND.match(word))


def with_article(word: str) -> str:
    return f"{'an' if takes_an(word) else 'a'} {spoken(word)}"
