"""A sentence with one word of interest in it."""

import re
from typing import NamedTuple


class Sentence(NamedTuple):
    text: str
    start: int
    end: int

    def window(self, words: int) -> "Sentence":
        """Cut to at most `words` words on either side of the word of interest."""
        before = [word.start() for word in re.finditer(r"\S+", self.text[: self.start])]
        after = [word.end() for word in re.finditer(r"\S+", self.text[self.end :])]
        first = before[-words] if len(before) > words else 0
        last = self.end + after[words - 1] if len(after) > words else len(self.text)
        return Sentence(self.text[first:last], self.start - first, self.end - first)
