"""An export's README.md: a model card with its use, its scores and its provenance."""

import json
import re
from collections.abc import Iterable, Sequence

from adept.exports.manifest import Manifest, Training
from adept.text.split import label

_PLAIN = """\
This folder needs none of ADEPT's code.

```python
from sentence_transformers import SentenceTransformer

vectors = SentenceTransformer("path/to/this/folder").encode(["She is a pilot."])
```"""
_PROMPT = """\
This is a prompt for the base model, and needs the package `adept-debias`. The base is read from
`base/` if that is here, and otherwise fetched from the Hugging Face hub at its pinned revision.

```python
import adept
from sentence_transformers import SentenceTransformer

vectors = adept.load("path/to/this/folder").embed(["She is a pilot."])
model = SentenceTransformer("path/to/this/folder", trust_remote_code=True)
```"""
_ONNX = """\
`model.onnx` holds the base model, the debiasing and the pooling. `tokenizer.json` pads and cuts as
the service does. `instruction.txt` goes before every text; for most models it is empty.

```python
import numpy, onnxruntime, tokenizers

instruction = open("instruction.txt", encoding="utf-8", newline="").read()
tokenizer = tokenizers.Tokenizer.from_file("tokenizer.json")
rows = tokenizer.encode_batch([instruction + text for text in ["She is a pilot."]])
(vectors,) = onnxruntime.InferenceSession("model.onnx").run(None, {
    "input_ids": numpy.array([row.ids for row in rows]),
    "attention_mask": numpy.array([row.attention_mask for row in rows]),
})
```"""
_LIMITS = """\
Debiasing reduces a bias and does not remove all of it. No score here proves that a system built on
this model is fair: test it on your own queries and documents. Embed both with this model, and never
mix its vectors with another's. The base model's licence applies."""


def card(manifest: Manifest) -> str:
    tags = {"pipeline_tag": "sentence-similarity", "tags": ["adept"]}
    if manifest.base.origin == "hub":
        tags["base_model"] = manifest.base.name
    header = "\n".join(f"{key}: {json.dumps(value)}" for key, value in tags.items())
    made = f", debiased with {_text(manifest.training.method)}" if manifest.training else ""
    parts = [
        f"---\n{header}\n---",
        f"# {_text(manifest.base.name)}{made}",
        "## Use",
        {"prompt": _PROMPT, "onnx": _ONNX}.get(manifest.contents, _PLAIN),
        "## Scores",
        *_scores(manifest),
        "## Provenance",
        _table(("Fact", "Value"), _provenance(manifest)),
        "## Limits",
        _LIMITS,
    ]
    return "\n\n".join(parts) + "\n"


def _scores(manifest: Manifest) -> Iterable[str]:
    if verdict := manifest.verdict:
        yield f"**Verdict: {verdict.summary()}.**"
        yield "\n".join(f"- {_text(reason)}" for reason in verdict.explained(manifest.scores))
    if manifest.scores:
        headings = ("Score", "Base", "This model", "Change, 95% interval", "Ideal", "n", "Seen")
        yield _table(headings, [row.cells() for row in manifest.scores if row.role])
        yield (
            "Seen is the share of a test's words that training saw. `adept.json` has every figure "
            "with its protocol."
        )
    else:
        yield "This model has not been scored, so nothing shows that it is fairer or still good."
    if any(row.protocol.get("imported") for row in manifest.scores):
        yield "Some of these scores came with an import, and were not measured again."
    for each in manifest.skipped:
        yield _text(f"{each.benchmark} was skipped. {each.reason}")


def _provenance(manifest: Manifest) -> list[tuple[str, str]]:
    return [
        ("Model id", manifest.id),
        ("Made", f"{manifest.created_at:%Y-%m-%d %H:%M} UTC"),
        ("Base model", manifest.base.name),
        ("Base revision", manifest.base.revision),
        ("Dimensions", str(manifest.dimensions)),
        *(_training(manifest.training) if manifest.training else []),
        ("Exported by", manifest.written_by),
    ]


def _training(training: Training) -> list[tuple[str, str]]:
    words = [
        each if isinstance(each, str) else f"{', '.join(each.groups)} ({label(each)})"
        for each in training.words
    ]
    return [
        ("Word sets", "; ".join(words)),
        ("Corpus SHA-256", training.corpus_sha256 or "none"),
        ("Parameters", ", ".join(f"{key} {value}" for key, value in training.params.items())),
        ("Started from", training.started_from or "the base model"),
        ("Seed", str(training.seed)),
        ("Adapter SHA-256", training.sha256),
    ]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *(list(map(_text, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(text: str) -> str:
    """Keeps a user's text from being read as Markdown, HTML or a link."""
    marks = r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    return re.sub(marks, r"\\\g<0>", " ".join(text.split()))
