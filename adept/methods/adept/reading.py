"""Runs training sentences through the encoder and keeps what the losses need."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from adept.encoders.encoder import Encoder
from adept.encoders.prefix import Prefix
from adept.encoders.tokens import Tokens, by_length
from adept.text.sentence import Sentence

# On a CPU, padding costs as much as text, so a batch is run in pieces of like length.
_BUDGET = {"cpu": 256, "cuda": 16_384}


@dataclass(frozen=True)
class Reading:
    vectors: Tensor  # [texts, dimensions]: the served vectors, at unit length
    words: Tensor  # [texts, layers * width]: each word's state, averaged over its sub-tokens
    tokens: Tensor  # [real tokens, layers, width], in an order that depends on the texts alone


def tokenize(encoder: Encoder, sentences: Sequence[Sentence]) -> list[Tokens]:
    return encoder.tokenize([s.text for s in sentences], [(s.start, s.end) for s in sentences])


def read(encoder: Encoder, texts: Sequence[Tokens], prefix: Prefix | None) -> Reading:
    """The embedding layer counts as a layer."""
    order, vectors, words, tokens = [], [], [], []
    for batch in by_length(texts, _BUDGET.get(encoder.device.type, 2048)):
        states = encoder.states([texts[i] for i in batch], prefix, all_layers=True)
        layers = torch.stack(states.layers, dim=2)  # [texts, tokens, layers, width]
        spans = torch.tensor([texts[i].word for i in batch], device=encoder.device)
        at = torch.arange(layers.shape[1], device=encoder.device)
        inside = (at >= spans[:, :1]) & (at < spans[:, 1:])
        weights = inside / inside.sum(dim=1, keepdim=True)
        order += batch
        vectors.append(encoder.pool(states, normalize=True))
        words.append((weights[:, None] @ layers.flatten(2))[:, 0])
        tokens.append(layers[states.mask])
    restore = torch.tensor(order, device=encoder.device).argsort()
    return Reading(torch.cat(vectors)[restore], torch.cat(words)[restore], torch.cat(tokens))
