"""A BERT with random weights, for checks that must need no download."""

import string
from collections.abc import Iterable
from pathlib import Path

import torch
import transformers


def write_bert(
    folder: Path, *, width: int, layers: int, heads: int, words: Iterable[str] = ()
) -> Path:
    """Its tokenizer knows `words`, and spells any other."""
    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *string.punctuation]
    pieces += [*(f"##{letter}" for letter in letters), *words]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=512).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        initializer_range=1.5 / width**0.5,  # At BERT's own 0.02, attention is nearly uniform.
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        transformers.BertModel(config).save_pretrained(folder)
    return folder
