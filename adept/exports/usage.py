"""What a model card says of how to run each kind of export."""

from adept.exports.manifest import Manifest

_PLAIN = "This folder needs none of ADEPT's code."
_PROMPT = """\
This is a prompt for the base model, and needs the package `adept-debias`. The base is read from
`base/` if that is here, and otherwise fetched from the Hugging Face hub at its pinned revision."""
_ONNX = """\
`model.onnx` holds the base model, the debiasing and the pooling. `tokenizer.json` pads and cuts as
the service does. `instruction.txt` goes before a text that is neither query nor document; for most
models it is empty."""
_ONNX_RERANKER = """\
`model.onnx` holds the base model, the debiasing and the head. `tokenizer.json` pads and cuts as the
service does."""

_EMBED = """\
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("path/to/this/folder"{trust})
queries = model.encode_query(["Who can fly a jet?"])
documents = model.encode_document(["She is a pilot."])"""
_RERANK = """\
import torch
from sentence_transformers import CrossEncoder

model = CrossEncoder("path/to/this/folder"{trust})
scores = model.predict([("Who can fly a jet?", "She is a pilot.")], activation_fn=torch.sigmoid)"""
_LOAD = """\
import adept

vectors = adept.load("path/to/this/folder").embed(["She is a pilot."], input_type="document")"""
_LOAD_RERANKER = """\
import adept

scores = adept.load("path/to/this/folder").rerank("Who can fly a jet?", ["She is a pilot."])"""
_RUN_ONNX = """\
import numpy, onnxruntime, tokenizers

instruction = open("instruction.txt", encoding="utf-8", newline="").read()
tokenizer = tokenizers.Tokenizer.from_file("tokenizer.json")
rows = tokenizer.encode_batch([instruction + text for text in ["She is a pilot."]])
(vectors,) = onnxruntime.InferenceSession("model.onnx").run(None, {
    "input_ids": numpy.array([row.ids for row in rows]),
    "attention_mask": numpy.array([row.attention_mask for row in rows]),
})"""
_RUN_ONNX_RERANKER = """\
import json, numpy, onnxruntime, tokenizers

before = json.load(open("instructions.json"))
tokenizer = tokenizers.Tokenizer.from_file("tokenizer.json")
query = before["query"] + "Who can fly a jet?"
rows = tokenizer.encode_batch([(query, before["document"] + text) for text in ["She is a pilot."]])
(logits,) = onnxruntime.InferenceSession("model.onnx").run(None, {
    "input_ids": numpy.array([row.ids for row in rows]),
    "attention_mask": numpy.array([row.attention_mask for row in rows]),
    "token_type_ids": numpy.array([row.type_ids for row in rows]),
})
scores = 1 / (1 + numpy.exp(-logits))"""

_SIDES = """\
The model was scored with these. `encode_query` and `encode_document` add them, as `input_type`
does in `adept.load`. Plain `encode` and servers do not: give those the `prompt_name` `query` or
`document`."""
_SIDES_RERANKER = """\
The model was scored with these, and `adept.load` adds both. `CrossEncoder` adds the query's
alone, so **put any document instruction before each document yourself**. For a server, add both."""
_SIDES_ONNX = """\
The model was scored with these. Take the side's from `instructions.json`, and put it before each
text. If that file has `unpooled`, also give the graph the input `unpooled`: an int64 array of
the side's one number."""
_WINDOWS = """\
The service reads a long text whole, as the mean of its windows' vectors weighted by length, and
the scores below were measured so. `adept.load` does the same, on an export that is not ONNX.
**Any other loader cuts a text at the model's limit**, and so gives a long text another vector."""


def example(manifest: Manifest) -> str:
    reranks = manifest.reranks
    if manifest.contents == "onnx":
        text, code = (_ONNX_RERANKER, [_RUN_ONNX_RERANKER]) if reranks else (_ONNX, [_RUN_ONNX])
    elif manifest.contents == "prompt":
        stock = (_RERANK if reranks else _EMBED).format(trust=", trust_remote_code=True")
        text, code = _PROMPT, [_LOAD_RERANKER if reranks else _LOAD, stock]
    else:
        text, code = _PLAIN, [(_RERANK if reranks else _EMBED).format(trust="")]
    return "\n\n".join([text, *(f"```python\n{each}\n```" for each in code)])


def instructions(manifest: Manifest) -> str:
    if manifest.contents == "onnx":
        return _SIDES_ONNX
    return _SIDES_RERANKER if manifest.reranks else _SIDES


def long_texts(manifest: Manifest) -> list[str]:
    return ["## Long texts", _WINDOWS] if manifest.long_texts == "mean" else []
