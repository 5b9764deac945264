"""Tiny random models, saved as real ones are."""

import string

import torch
import transformers as tf
from tokenizers import ByteLevelBPETokenizer

from adept.encoders.adapter import Prefix
from adept.text.builtin import BUILT_IN, built_in
from adept.text.matching import key_of

ARCHITECTURES = ("bert", "distilbert", "roberta", "xlm-roberta", "mpnet")
LENGTH = 64


def _words():
    terms = [t for name in BUILT_IN for t in built_in(name).group_words() + built_in(name).neutral]
    common = "the a an is was and of to in for as with at nurse engineer young old cat dog"
    return sorted({word for term in [*terms, common] for word in key_of(term)})


def _wordpiece():
    chars = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *chars, *string.punctuation]
    pieces = dict.fromkeys(pieces + [f"##{char}" for char in chars] + _words())
    return {piece: number for number, piece in enumerate(pieces)}


def _unigrams():
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *string.printable[:94], "<mask>"]
    return [(piece, -5.0) for piece in pieces] + [(f"▁{word}", -1.0) for word in _words()]


def _byte_pairs(folder):
    trainer = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trainer.train_from_iterator([" ".join(_words())], 1500, 1, False, special)
    trainer.save_model(str(folder))
    return tf.RobertaTokenizer.from_pretrained(folder)


def build(folder, architecture, *, head=False):
    folder.mkdir(parents=True)
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
    }
    if architecture == "roberta":
        tokenizer = _byte_pairs(folder)
        config = tf.RobertaConfig(**sizes, max_position_embeddings=LENGTH + 2)
    elif architecture == "xlm-roberta":
        tokenizer = tf.XLMRobertaTokenizer(vocab=_unigrams())
        config = tf.XLMRobertaConfig(**sizes, max_position_embeddings=LENGTH + 2)
    elif architecture == "mpnet":
        pieces = ["<s>", "<pad>", "</s>", "<mask>", *_wordpiece()]
        tokenizer = tf.MPNetTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
        config = tf.MPNetConfig(**sizes, max_position_embeddings=LENGTH + 2)
    elif architecture == "distilbert":
        tokenizer = tf.DistilBertTokenizer(vocab=_wordpiece())
        config = tf.DistilBertConfig(
            dim=32, n_layers=2, n_heads=2, hidden_dim=64, max_position_embeddings=LENGTH
        )
    else:
        tokenizer = tf.BertTokenizer(vocab=_wordpiece())
        config = tf.BertConfig(**sizes, max_position_embeddings=LENGTH)
    config.vocab_size, config.initializer_range = len(tokenizer), 0.1
    tokenizer.model_max_length = LENGTH
    torch.manual_seed(0)
    (tf.AutoModelForMaskedLM if head else tf.AutoModel).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def random_prefix(encoder, seed=0, offset=0.0):
    generator = torch.Generator().manual_seed(seed)
    keys, values = torch.randn(2, *encoder.prefix_shape(5), generator=generator)
    return Prefix(keys.requires_grad_(), values.requires_grad_(), offset)
