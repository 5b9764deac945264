"""Which words a training run saw, kept as 32-bit fingerprints so that no corpus text is kept."""

import zlib
from collections.abc import Iterable

from adept.text.matching import Key, both_numbers, key_of


class Exposure:
    def __init__(self, fingerprints: Iterable[int] = ()) -> None:
        self.fingerprints = set(fingerprints)

    def add_text(self, text: str) -> None:
        """Note a text that was trained on, and each of its words."""
        words = key_of(text)
        self.fingerprints.update(map(_fingerprint, [words, *zip(words)]))

    def add_terms(self, terms: Iterable[str]) -> None:
        """Note words and phrases that training was given, whether or not a batch drew them."""
        self.fingerprints.update(_fingerprint(key_of(term)) for term in terms)

    def share(self, terms: Iterable[str], *, proper_names: bool = False) -> float:
        """The share of `terms` that was seen, in the singular or the plural.

        A proper name has one form: Andres is not the plural of Andre.
        """
        seen = [
            any(
                _fingerprint(key_of(form)) in self.fingerprints
                for form in ([term] if proper_names else both_numbers([term]))
            )
            for term in set(terms)
        ]
        return sum(seen) / len(seen) if seen else 0.0


def _fingerprint(key: Key) -> int:
    return zlib.crc32(" ".join(key).encode())
