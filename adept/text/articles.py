"""English's indefinite article."""

import re

from adept.text.wordset import spoken


def takes_an(word: str) -> bool:
    return bool(re.match(r"(?!uni|use|eu|ut)[aeiou]|heir|hon|hour", word, re.IGNORECASE))


def with_article(word: str) -> str:
    return f"{'an' if takes_an(word) else 'a'} {spoken(word)}"
