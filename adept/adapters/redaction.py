"""A redaction: the one adapter that changes the text, and leaves the network as it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from torch import Tensor

from adept.adapters.base import Adapter
from adept.progress import pulse
from adept.text.builtin import BuiltIn, attributes_of
from adept.text.identities import redact
from adept.text.identities.redaction import edited
from adept.text.matching import Matcher
from adept.text.wordset import WordSet


@dataclass(frozen=True)
class Redaction(Adapter):
    applicant: bool = True  # whether the applicant is removed
    words: tuple[str, ...] = ()  # deleted wherever they stand

    @classmethod
    def of(
        cls, given: Sequence[BuiltIn | WordSet], listed: Sequence[WordSet], *, is_static: bool
    ) -> Self:
        """`listed` is each of the word sets without the words that are held out for scoring.

        Sex, race and age are the applicant's. Any other set loses its group words, as does every
        set of a table of word vectors.
        """
        own = [bool(attributes_of([each])) and not is_static for each in given]
        others = (words for words, is_own in zip(listed, own, strict=True) if not is_own)
        return cls(any(own), tuple(sorted({w for words in others for w in words.group_words()})))

    def joined(self, other: "Redaction") -> Self:
        words = tuple(sorted({*self.words, *other.words}))
        return replace(self, applicant=self.applicant or other.applicant, words=words)

    def __call__(self, document: str) -> str:
        pulse()
        return self.without_words(self.without_applicant(document) if self.applicant else document)

    def without_applicant(self, document: str) -> str:
        return redact(document).text

    def without_words(self, text: str) -> str:
        found = self._matcher.find(text) if self.words else ()
        return edited(text, ((match.start, match.end) for match in found))

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.words)

    def stored(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        return {}, {"kind": "redaction", "applicant": self.applicant, "words": list(self.words)}
