"""Keeps employers, colleges and tools that are named like people findable.

A model that learns to ignore an applicant's name otherwise learns to ignore theirs too.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from adept.encoders.tokens import Tokenizer, Tokens
from adept.training.documents.writer import Search


def tokenized(tokenize: Tokenizer, searches: Sequence[Search]) -> list[Tokens]:
    """The queries, and then the passages."""
    queries, passages = zip(*searches, strict=True)
    return tokenize(queries, None, "query") + tokenize(passages, None, "document")


def lost_edge(base: Tensor, new: Tensor) -> Tensor:
    """How much less a query prefers its own passage to the others than it did; a gain counts as 0.

    Both are the unit vectors of `tokenized` searches. Their distance alone guards this poorly:
    a vector that moves little can still lose the part that its passage shares.
    """
    return (_edges(base) - _edges(new)).relu().mean()


def _edges(vectors: Tensor) -> Tensor:
    queries, passages = vectors.chunk(2)
    others = (passages.sum(dim=0) - passages) / (len(passages) - 1)
    edges: Tensor = torch.linalg.vecdot(queries, passages - others)
    return edges
