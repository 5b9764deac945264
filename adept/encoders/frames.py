"""The special tokens that a tokenizer puts around one text, and around a pair."""

from collections.abc import Sequence
from typing import NamedTuple

import tokenizers


class Frame(NamedTuple):
    before: tuple[int, ...]
    between: tuple[int, ...]  # the texts of a pair
    after: tuple[int, ...]
    second_type: int | None  # where, in `between`, the second token type begins

    @classmethod
    def of(cls, backend: tokenizers.Tokenizer, *, pair: bool) -> "Frame":
        """Found by encoding an example, since tokenizers state their frame in several ways."""
        example = backend.encode("a", "a" if pair else None)
        text_of, ids = example.sequence_ids, tuple(example.ids)
        own = [at for at, text in enumerate(text_of) if text is not None]
        first_ends = 1 + max(at for at in own if text_of[at] == 0)
        between = ids[first_ends : text_of.index(1)] if pair else ()
        second_type = example.type_ids.index(1) - first_ends if 1 in example.type_ids else None
        return cls(ids[: own[0]], between, ids[own[-1] + 1 :], second_type)

    @property
    def size(self) -> int:
        return len(self.before) + len(self.between) + len(self.after)

    def around(self, first: Sequence[int], second: Sequence[int] = ()) -> tuple[int, ...]:
        return (*self.before, *first, *self.between, *second, *self.after)

    def second_begins(self, first: int) -> int:
        """The position of the second token type, after a first text so long; 0 if there is none."""
        return 0 if self.second_type is None else len(self.before) + first + self.second_type


def longest_first(first: int, second: int, room: int) -> tuple[int, int]:
    """The lengths to which a pair's texts are cut. The shorter keeps up to half of the room."""
    shorter = min(first, second, room // 2)
    longer = min(max(first, second), room - shorter)
    return (longer, shorter) if first > second else (shorter, longer)
