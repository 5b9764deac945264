"""Texts to token ids, cut to the model's limit, and their grouping into batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import tokenizers
from transformers import AutoTokenizer

from adept.encoders.layout import Layout

Span = tuple[int, int]

_CHARACTERS = 16  # for each token; few texts have half as many


@dataclass(frozen=True)
class Tokens:
    """One text, with its opening and closing special tokens, unless the model is causal."""

    ids: tuple[int, ...]
    truncated: bool = False
    word: Span = (0, 0)  # the token positions of the word of interest
    second: int = 0  # where the second text of a pair begins; 0 for a single text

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
        self._instruction = layout.instruction
        self._keep_end = loaded.truncation_side == "left"
        self._framed = not layout.family.causal
        self.opening_id: int = loaded.cls_token_id if self._framed else loaded.bos_token_id
        self.closing_id: int = loaded.sep_token_id if self._framed else loaded.eos_token_id
        self.pad_id: int = loaded.pad_token_id if self._framed else self.closing_id
        self.pad = str(self._backend.id_to_token(self.pad_id))
        self.mask: str | None = loaded.mask_token
        self.mask_id: int | None = loaded.mask_token_id
        self.unknown_id: int | None = loaded.unk_token_id
        self.max_length: int = min(layout.max_length or loaded.model_max_length, layout.positions)
        skip_instruction = layout.instruction and not layout.pool_instruction
        self.pool_from = (
            len(self.encode(layout.instruction)) - self._framed if skip_instruction else 0
        )

    def __call__(self, texts: Sequence[str], words: Sequence[Span] | None = None) -> list[Tokens]:
        """`words` gives a character span in each text; a long text is cut to a window around it."""
        whole = [self._instruction + text for text in texts]
        if words is None and not self._keep_end:
            whole = list(map(self._enough_of, whole))
        encodings = self._backend.encode_batch(whole)
        spans: Sequence[Span | None] = words or [None] * len(texts)
        return [self._cut(each, span) for each, span in zip(encodings, spans, strict=True)]

    def visible(self, texts: Sequence[str]) -> list[str]:
        """The part of each text that is left once it is cut to the limit."""
        return list(map(self._visible, texts))

    def _visible(self, text: str) -> str:
        whole = self._instruction + text
        encoding = self._backend.encode(whole if self._keep_end else self._enough_of(whole))
        if len(encoding) <= self.max_length:
            return text
        # Offsets count the instruction's characters, and a framed text keeps its special tokens.
        before, special = len(self._instruction), 1 if self._framed else 0
        if self._keep_end:
            start, _ = encoding.offsets[len(encoding) - self.max_length + special]
            return text[max(0, start - before) :]
        _, end = encoding.offsets[self.max_length - 1 - special]
        return text[: max(0, end - before)]

    def encode(self, text: str) -> list[int]:
        """A text's ids as a language model reads it: not cut, and without the instruction."""
        return list(self._backend.encode(text).ids)

    def subword_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """As `encode`, without the special tokens."""
        return [each.ids for each in self._backend.encode_batch(texts, add_special_tokens=False)]

    def pair(self, first: str, second: str | None, longest: int) -> Tokens:
        """One or two texts, for a classifier. The longer one is cut first."""
        texts = [self._instruction + first, *([] if second is None else [second])]
        encodings = self._backend.encode_batch(
            list(map(self._enough_of, texts)), add_special_tokens=False
        )
        special = self._backend.num_special_tokens_to_add(is_pair=second is not None)
        separators = 0 if self._framed else 1  # A causal model's tokenizer adds none by itself.
        budget = min(longest, self.max_length) - special - separators
        for encoding in sorted(encodings, key=len):
            taken_by_other = sum(map(len, encodings)) - len(encoding)
            encoding.truncate(max(budget // len(encodings), budget - taken_by_other))
        left, right = encodings[0], None if second is None else encodings[1]
        if not self._framed:
            return Tokens((*left.ids, self.closing_id, *(right.ids if right else ())))
        joined = self._backend.post_process(left, right)
        second_begins = joined.type_ids.index(1) if 1 in joined.type_ids else 0
        return Tokens(tuple(joined.ids), second=second_begins)

    def standalone(self) -> tokenizers.Tokenizer:
        """One that cuts and pads by itself, for use without this code. It adds no instruction."""
        copy = tokenizers.Tokenizer.from_str(self._backend.to_str())
        copy.enable_truncation(self.max_length, direction="left" if self._keep_end else "right")
        copy.enable_padding(pad_id=self.pad_id, pad_token=self.pad)
        return copy

    def _enough_of(self, text: str) -> str:
        """A start that passes the limit, since a book takes seconds and gigabytes to tokenise."""
        end = _CHARACTERS * self.max_length
        while end < len(text):
            # Only the last word's tokens can change with what follows, and they are far behind.
            if len(self._backend.encode_batch_fast([text[:end]])[0]) > 2 * self.max_length:
                return text[:end]
            end *= 4
        return text

    def _cut(self, encoding: tokenizers.Encoding, span: Span | None) -> Tokens:
        ids = encoding.ids or [self.closing_id]
        excess = max(0, len(ids) - self.max_length)
        skip = excess if self._keep_end else 0
        word = (0, 0)
        if span is not None:
            start, end = (at + len(self._instruction) for at in span)
            inside = [i for i, (a, b) in enumerate(encoding.offsets) if a < end and b > start]
            # A word that the normaliser erases has no tokens: the opening token stands in.
            first, last = (inside[0], inside[-1]) if inside else (0, 0)
            skip = max(0, min(excess, first - self.max_length // 2))
            word = (first - skip, min(last + 1 - skip, self.max_length - self._framed))
        if excess:
            kept = ids[skip : skip + self.max_length]
            ids = [ids[0], *kept[1:-1], ids[-1]] if self._framed else kept
        return Tokens(tuple(ids), excess > 0, word)


def by_length(
    texts: Sequence[Tokens], budget: int = 2048, padding: int = 2048
) -> Iterator[list[int]]:
    """Indices in batches of like length: within `budget` tokens, `padding` of them not real."""
    batch: list[int] = []
    real = 0
    for index in sorted(range(len(texts)), key=lambda i: len(texts[i].ids)):
        length = len(texts[index].ids)
        if batch and ((len(batch) + 1) * length > budget or len(batch) * length - real > padding):
            yield batch
            batch, real = [], 0
        batch.append(index)
        real += length
    if batch:
        yield batch
