"""Tiny random models, saved as real ones are."""

import json
import shutil
import string

import torch
import transformers as tf
from safetensors.torch import save_file
from tokenizers import ByteLevelBPETokenizer

from adept.adapters import Prefix, Weights
from adept.text.builtin import built_in
from adept.text.matching import key_of

ARCHITECTURES = ("bert", "distilbert", "roberta", "xlm-roberta", "mpnet")
LENGTH = 64


def _words():
    word_sets = [built_in("gender"), built_in("religion")]
    terms = [term for words in word_sets for term in words.group_words() + words.neutral]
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


def _byte_pairs(folder, size=1500):
    trainer = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trainer.train_from_iterator([" ".join(_words())], size, 1, False, special)
    trainer.save_model(str(folder))
    return tf.RobertaTokenizer.from_pretrained(folder)


def build(folder, architecture, *, head=False, labels=0):
    """With `head` it is a language model, and with `labels` a sequence classifier."""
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
    loader = tf.AutoModelForMaskedLM if head else tf.AutoModel
    if labels:
        loader, config.num_labels = tf.AutoModelForSequenceClassification, labels
    loader.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def cross_encoder(folder, architecture="bert"):
    """A reranker: a sequence classifier with one label."""
    return build(folder, architecture, labels=1)


def causal_model(folder):
    folder.mkdir(parents=True)
    _byte_pairs(folder, 6000)  # enough for each word to be one token
    tokenizer = tf.GPT2Tokenizer.from_pretrained(folder, model_max_length=LENGTH)
    special = dict.fromkeys(("bos_token_id", "eos_token_id"), tokenizer.eos_token_id)
    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": LENGTH}
    config = tf.GPT2Config(vocab_size=len(tokenizer), initializer_range=0.1, **sizes, **special)
    torch.manual_seed(0)
    tf.GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def sentence_model(folder, plain):
    """One that uses every sentence-transformers setting that an export must carry."""
    shutil.copytree(plain, folder)
    steps = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": "Dense", "3_Unit": "Normalize"}
    pooling = {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}
    files = {
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for n, (path, kind) in enumerate(steps.items())
        ],
        "sentence_bert_config.json": {"max_seq_length": 40, "do_lower_case": True},
        "config_sentence_transformers.json": {
            "prompts": {"ask": "Ask: "},
            "default_prompt_name": "ask",
        },
        "1_Pooling/config.json": {"word_embedding_dimension": 32, "include_prompt": False}
        | pooling,
        "2_Dense/config.json": {"in_features": 64, "out_features": 8, "bias": False},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    save_file({"linear.weight": torch.randn(8, 64) / 8}, folder / "2_Dense/model.safetensors")
    return folder


def random_prefix(encoder, seed=0, offset=0.0, length=5):
    generator = torch.Generator().manual_seed(seed)
    keys, values = torch.randn(2, *encoder.prefix_shape(length), generator=generator)
    return Prefix(keys.requires_grad_(), values.requires_grad_(), offset)


def random_weights(encoder, seed=0):
    weights, generator = Weights.copy_of(encoder.network.base_model), torch.Generator()
    generator.manual_seed(seed)
    for tensor in weights.tensors.values():
        tensor += 0.05 * torch.randn(tensor.shape, generator=generator)
    return weights
