"""Texts to token ids, truncated or in windows."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import tokenizers
from transformers import AutoTokenizer

from adept.encoders.files.layout import Layout
from adept.encoders.windows import windows
from adept.errors import InvalidInput
from adept.schemas.texts import LONGEST_TEXT, InputType, Instructions

Span = tuple[int, int]

_CHARACTERS = 16  # for each token; few texts have half as many
# No more is read of a text that gives few tokens, as one without a space may.
_MOST_CHARACTERS, _ALWAYS_READ = 32, 2**16  # for each token, and in all
_SHORT = 6  # characters for each token; a text with no more is likely to be one window
_REMEMBERED = 256  # parts of texts


class Frame(NamedTuple):
    """The special tokens that a tokenizer puts around one text, or around a pair."""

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


@dataclass(frozen=True)
class Tokens:
    """One text, or one window of it, with the special tokens that its tokenizer adds."""

    ids: tuple[int, ...]
    truncated: bool = False
    word: Span = (0, 0)  # the token positions of the word of interest
    second: int = 0  # where the second text of a pair begins; 0 for a single text
    unpooled: int = 0  # the first tokens, where the model does not pool its instruction

    def segments(self) -> list[bool]:
        """For each token, whether it belongs to the second text."""
        return [0 < self.second <= at for at in range(len(self.ids))]


class Tokenizer:
    """Keeps no state between calls, so threads can share it."""

    def __init__(self, layout: Layout, folder: Path) -> None:
        loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._backend: tokenizers.Tokenizer = loaded.backend_tokenizer
        self._backend.no_padding()
        self._backend.no_truncation()
        if layout.lower_case:
            steps = [tokenizers.normalizers.Lowercase(), self._backend.normalizer]
            self._backend.normalizer = tokenizers.normalizers.Sequence([s for s in steps if s])
        self._layout, self.instructions = layout, layout.instructions
        self._keep_end = loaded.truncation_side == "left"
        self._frame = Frame.of(self._backend, pair=False)
        self._pair_frame = Frame.of(self._backend, pair=True)
        closing = (loaded.sep_token_id, loaded.eos_token_id)
        self.closing_id: int = _first(*self._frame.after[-1:], *closing)
        opening = (loaded.bos_token_id, loaded.pad_token_id, self.closing_id)
        self.opening_id: int = _first(*self._frame.before, *opening)
        self.pad_id: int = _first(loaded.pad_token_id, self.closing_id)
        self.pad = str(self._backend.id_to_token(self.pad_id))
        self.mask: str | None = loaded.mask_token
        self.mask_id: int | None = loaded.mask_token_id
        self.unknown_id: int | None = loaded.unk_token_id
        self.max_length: int = min(layout.max_length or loaded.model_max_length, layout.positions)

    def with_instructions(self, instructions: Instructions) -> Self:
        view = copy.copy(self)
        view.instructions = instructions
        for side, text in instructions.model_dump(exclude_none=True).items():
            # Texts would differ too little to rank, and such a model looks fair.
            if text and 2 * len(self.encode(text)) > self.max_length:
                raise InvalidInput(
                    "instruction_too_long",
                    f"The {side} instruction takes more than half of the model's limit of "
                    f"{self.max_length} tokens. Shorten it.",
                    f"instructions.{side}",
                )
        return view

    def instruction(self, input_type: InputType | None) -> str:
        """A side without one of its own reads as "raw" does."""
        own: str | None = getattr(self.instructions, input_type or "raw", None)
        return self._layout.instruction if own is None else own

    def sides(self) -> dict[str, str]:
        return {"query": self.instruction("query"), "document": self.instruction("document")}

    def unpooled(self, input_type: InputType | None) -> int:
        """How many tokens, from a text's start, the model leaves out of its pooling."""
        if self._layout.pool_instruction or not self.instruction(input_type):
            return 0
        return len(self.encode(self.instruction(input_type))) - len(self._frame.after)

    def __call__(
        self,
        texts: Sequence[str],
        words: Sequence[Span] | None = None,
        input_type: InputType | None = None,
    ) -> list[Tokens]:
        """`words` gives a character span in each text; a long text is cut to a window around it."""
        instruction, unpooled = self.instruction(input_type), self.unpooled(input_type)
        if not words:
            whole = [instruction + self._clipped(text, self.max_length) for text in texts]
            most = _most_characters(self.max_length)
            return [
                self._cut(encoding, None, unpooled, clipped=len(text) > most)
                for encoding, text in zip(self._starts_of(whole), texts, strict=True)
            ]
        whole = [instruction + text for text in texts]
        spans = [(len(instruction) + start, len(instruction) + end) for start, end in words]
        encodings = self._backend.encode_batch(whole)
        return [self._cut(*each, unpooled) for each in zip(encodings, spans, strict=True)]

    def windows(
        self, texts: Sequence[str], input_type: InputType | None = None
    ) -> list[list[Tokens]]:
        """Each text's windows, each with the instruction. Past LONGEST_TEXT it is truncated."""
        instruction, unpooled = self.instruction(input_type), self.unpooled(input_type)
        encoding_of = self._remembering(instruction, add_special_tokens=True)
        short = [text for text in texts if len(text) <= _SHORT * self.max_length]
        found = {
            text: [tokens]
            for text, tokens in zip(short, self(short, None, input_type), strict=True)
            if not tokens.truncated
        }
        for text in texts:
            if text not in found:
                read = self._within_longest(text)
                parts = windows(read, lambda part: len(encoding_of(part)), self.max_length)
                found[text] = [
                    self._cut(encoding_of(part), None, unpooled, read != text) for part in parts
                ]
        return [found[text] for text in texts]

    def pair_windows(self, pairs: Sequence[tuple[str, str]]) -> list[list[Tokens]]:
        """Each query with each of its document's windows. A query keeps up to half of the room."""
        queries = self._own_ids([query for query, _ in pairs], "query")
        encoding_of = self._remembering(self.instruction("document"), add_special_tokens=False)
        read = {text: self._within_longest(text) for text in {text for _, text in pairs}}
        room, most = self.max_length - self._pair_frame.size, _most_characters(self.max_length)
        found = []
        for asked, (query, document) in zip(queries, pairs, strict=True):
            # The instruction is among a window's tokens, and must leave room for some text.
            limit = max(room - len(asked), room // 2, len(encoding_of("")) + room // 4)
            parts = windows(read[document], lambda part: len(encoding_of(part)), limit)
            own = [self._join(self._pair_frame, asked, encoding_of(part).ids) for part in parts]
            cut = len(query) > most or read[document] != document
            found.append([replace(each, truncated=True) for each in own] if cut else own)
        return found

    def too_long(self, document: str) -> bool:
        """Whether it passes the limit of a text that is read whole."""
        return self._within_longest(document) != document

    def too_long_error(self, number: int, param: str) -> InvalidInput:
        tokens = LONGEST_TEXT * self.max_length
        return InvalidInput(
            "too_many_windows",
            f"Input {number} passes the limit of a text that is read in windows, which for this "
            f"model is {tokens:,} tokens or {_most_characters(tokens):,} characters. Split it into "
            'several texts, or read only its start with `long_texts` as "truncate".',
            param,
        )

    def visible(self, documents: Sequence[str]) -> list[str]:
        """The part of each document that is left once it is cut to the limit."""
        room = self.max_length - self._frame.size
        return [self._left_of(document, room) for document in documents]

    def visible_in_windows(self, documents: Sequence[str]) -> list[str]:
        return list(map(self._within_longest, documents))

    def visible_beside(self, query: str, documents: Sequence[str]) -> list[str]:
        """Likewise, for a reranker, in which the query takes some of the room."""
        (asked,), room = self._own_ids([query], "query"), self.max_length - self._pair_frame.size
        return [
            self._left_of(document, longest_first(len(asked), len(ids), room)[1])
            for document, ids in zip(documents, self._own_ids(documents, "document"), strict=True)
        ]

    def encode(self, text: str) -> list[int]:
        """A text's ids as a language model reads it: not cut, and without the instruction."""
        return list(self._backend.encode(text).ids)

    def subword_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """As `encode`, without the special tokens."""
        return [each.ids for each in self._backend.encode_batch(texts, add_special_tokens=False)]

    def pairs(self, pairs: Sequence[tuple[str, str]]) -> list[Tokens]:
        """Queries with documents, for a reranker. The longer of the two is cut first."""
        queries = self._own_ids([query for query, _ in pairs], "query")
        documents = self._own_ids([document for _, document in pairs], "document")
        joined = (
            self._join(self._pair_frame, *ids) for ids in zip(queries, documents, strict=True)
        )
        most = _most_characters(self.max_length)
        return [
            replace(tokens, truncated=True) if max(map(len, pair)) > most else tokens
            for tokens, pair in zip(joined, pairs, strict=True)
        ]

    def pair(self, first: str, second: str | None, longest: int) -> Tokens:
        """One or two texts, for a classifier that is trained here."""
        frame = self._frame if second is None else self._pair_frame
        if not frame.size:  # A causal model's tokenizer may add nothing by itself.
            frame = Frame((), (self.closing_id,), (), None)
        texts = [self._layout.instruction + first, second or ""]
        left, right = self.subword_ids(
            [self._enough_of(text[: _most_characters(longest)], longest) for text in texts]
        )
        return self._join(frame, left, right, longest)

    def standalone(self) -> tokenizers.Tokenizer:
        """One that cuts and pads by itself, for use without this code. It adds no instruction."""
        copy = tokenizers.Tokenizer.from_str(self._backend.to_str())
        copy.enable_truncation(self.max_length, direction="left" if self._keep_end else "right")
        copy.enable_padding(pad_id=self.pad_id, pad_token=self.pad)
        return copy

    def _own_ids(self, texts: Sequence[str], input_type: InputType) -> list[list[int]]:
        """With the instruction, and no special tokens. A text that repeats is tokenised once."""
        distinct = list(dict.fromkeys(texts))
        instruction = self.instruction(input_type)
        whole = [instruction + self._clipped(text, self.max_length) for text in distinct]
        if not self._keep_end:
            whole = [self._enough_of(text, self.max_length) for text in whole]
        ids = dict(zip(distinct, self.subword_ids(whole), strict=True))
        return [ids[text] for text in texts]

    def _join(
        self, frame: Frame, first: list[int], second: list[int], longest: int | None = None
    ) -> Tokens:
        room = min(longest or self.max_length, self.max_length) - frame.size
        lengths = longest_first(len(first), len(second), room)
        left, right = (
            ids[len(ids) - length :] if self._keep_end else ids[:length]
            for ids, length in zip((first, second), lengths, strict=True)
        )
        return Tokens(
            frame.around(left, right) or (self.closing_id,),
            truncated=len(first) + len(second) > room,
            second=frame.second_begins(len(left)),
        )

    def _left_of(self, document: str, room: int) -> str:
        """What fits in so many tokens, beside the instruction."""
        instruction, document = (
            self.instruction("document"),
            self._clipped(document, self.max_length),
        )
        whole = instruction + document
        start = whole if self._keep_end else whole[: _CHARACTERS * room]
        encoding = self._backend.encode(start, add_special_tokens=False)
        if start != whole and len(encoding) <= 2 * room:  # as in `_enough_of`
            encoding = self._backend.encode(whole, add_special_tokens=False)
        if len(encoding) <= room:
            return document
        if self._keep_end:
            return document[max(0, encoding.offsets[-room][0] - len(instruction)) :]
        return document[: max(0, encoding.offsets[room - 1][1] - len(instruction))]

    def _within_longest(self, text: str) -> str:
        limit = LONGEST_TEXT * self.max_length
        text = text[: _most_characters(limit)]
        if len(text.encode()) < limit:  # A token has at least one byte.
            return text
        (encoding,) = self._backend.encode_batch(
            [self._enough_of(text, limit)], add_special_tokens=False
        )
        return text if len(encoding) <= limit else text[: encoding.offsets[limit - 1][1]]

    def _remembering(
        self, instruction: str, *, add_special_tokens: bool
    ) -> Callable[[str], tokenizers.Encoding]:
        """Encodes parts of texts, most of which the versions of a document have in common."""

        @lru_cache(_REMEMBERED)
        def encoding_of(part: str) -> tokenizers.Encoding:
            return self._backend.encode_batch_fast(
                [instruction + part], add_special_tokens=add_special_tokens
            )[0]

        return encoding_of

    def _starts_of(self, texts: Sequence[str]) -> list[tokenizers.Encoding]:
        """The encoding, without offsets, of `_enough_of` each text. Few take a second try."""
        encode, limit = self._backend.encode_batch_fast, self.max_length
        if self._keep_end:
            return list(encode(texts))
        end = _CHARACTERS * limit
        return [
            first if len(text) <= end or len(first) > 2 * limit else encode([text])[0]
            for text, first in zip(texts, encode([text[:end] for text in texts]), strict=True)
        ]

    def _clipped(self, text: str, limit: int) -> str:
        most = _most_characters(limit)
        return text[-most:] if self._keep_end else text[:most]

    def _enough_of(self, text: str, limit: int) -> str:
        """A start that passes the limit, if a short one does: tokenising is slow."""
        start = text[: _CHARACTERS * limit]
        # Only the last word's tokens can change with what follows, and they are far behind.
        if start != text and len(self._backend.encode_batch_fast([start])[0]) > 2 * limit:
            return start
        return text

    def _cut(
        self, encoding: tokenizers.Encoding, span: Span | None, unpooled: int, clipped: bool = False
    ) -> Tokens:
        ids, (before, _, after, _) = encoding.ids or [self.closing_id], self._frame
        excess = max(0, len(ids) - self.max_length)
        skip = excess if self._keep_end else 0
        word = (0, 0)
        if span is not None:
            start, end = span
            inside = [i for i, (a, b) in enumerate(encoding.offsets) if a < end and b > start]
            # A word that the normaliser erases has no tokens: the opening token stands in.
            first, last = (inside[0], inside[-1]) if inside else (0, 0)
            skip = max(0, min(excess, first - self.max_length // 2))
            word = (first - skip, min(last + 1 - skip, self.max_length - len(after)))
        if excess:
            ids = [*before, *ids[skip + len(before) : skip + self.max_length - len(after)], *after]
        return Tokens(tuple(ids), clipped or excess > 0, word, unpooled=min(unpooled, len(ids) - 1))


def _first(*ids: int | None) -> int:
    return next((id for id in ids if id is not None), 0)


def _most_characters(tokens: int) -> int:
    return max(_ALWAYS_READ, _MOST_CHARACTERS * tokens)
