"""Converts an export to ONNX: python -m adept.exports.onnx EXPORT FOLDER

Tracing swaps a network's weights for stand-ins while it runs, so it needs a process of its own.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tokenizers
import torch
from numpy.typing import NDArray
from onnxscript import ir
from torch import Tensor, nn

from adept.encoders import attention
from adept.exports.loading import Loaded, load
from adept.schemas.texts import InputType

_TOLERANCE = 1e-4
_EXAMPLE = ["One.", "One and two.", "Three"]
_CHECKED = (["She is a pilot."], ["A", "He keeps the books. " * 200])

Inputs = dict[str, NDArray[Any]]


class _Graph(nn.Module):
    output: str

    def __init__(self, model: Loaded) -> None:
        super().__init__()
        self._model, self._encoder = model, model.encoder
        self.body, self._prefix, self._edits = model.encoder.adapted(model.adapter)
        self.tokenizer = model.encoder.tokenize.standalone()

    def states(self, ids: Tensor, mask: Tensor, segments: Tensor | None = None) -> Tensor:
        padded = attention.Padded(mask, self._prefix)
        return attention.run(self.body, ids, None, padded, False, segments)[0]


class _Embedder(_Graph):
    output = "sentence_embedding"

    def __init__(self, model: Loaded) -> None:
        super().__init__(model)
        self.pooler = model.encoder.pooler

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, unpooled: Tensor | None = None
    ) -> Tensor:
        mask = attention_mask != 0
        states = self.states(input_ids, mask)
        vectors: Tensor = self.pooler(states, mask, None, None, self._edits, unpooled)
        return vectors

    def inputs(self, texts: list[str], input_type: InputType | None = "query") -> Inputs:
        tokenize = self._encoder.tokenize
        instruction = tokenize.instruction(input_type)
        inputs = _arrays(self.tokenizer.encode_batch([instruction + text for text in texts]))
        if input_type and not self._encoder.layout.pool_instruction:
            inputs["unpooled"] = np.array([tokenize.unpooled(input_type)], np.int64)
        return inputs

    def cases(self, texts: list[str]) -> list[tuple[Inputs, NDArray[Any]]]:
        """Inputs, with the model's own outputs. A graph truncates, whatever the model does."""
        encoder, adapter = self._encoder.configured(long_texts="truncate"), self._model.adapter
        sides: tuple[InputType | None, ...] = (None, "query", "document")
        distinct = {encoder.tokenize.instruction(side): side for side in reversed(sides)}
        return [
            (self.inputs(texts, side), encoder.embed(texts, adapter, input_type=side))
            for side in distinct.values()
        ]


class _Reranker(_Graph):
    output = "logit"

    def __init__(self, model: Loaded) -> None:
        super().__init__(model)
        self.network = model.encoder.network

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        family, mask = self._encoder.family, attention_mask != 0
        states = self.states(input_ids, mask, token_type_ids if family.has_segments else None)
        if (unscored := family.unscored_id(self.network.config)) is not None:
            mask = mask & (input_ids != unscored)
        return family.relevance_logits(self.network, self.body, states, mask)

    def inputs(self, documents: list[str]) -> Inputs:
        instruction = self._encoder.tokenize.instruction
        query, before = instruction("query") + _EXAMPLE[0], instruction("document")
        rows = self.tokenizer.encode_batch([(query, before + text) for text in documents])
        types = np.array([row.type_ids for row in rows], np.int64)
        return _arrays(rows) | {"token_type_ids": types}

    def cases(self, documents: list[str]) -> list[tuple[Inputs, NDArray[Any]]]:
        pairs = self._encoder.tokenize.pairs([(_EXAMPLE[0], text) for text in documents])
        return [(self.inputs(documents), self._encoder.logits(pairs, self._model.adapter))]


def convert(model: Loaded, folder: Path) -> float:
    """Write the graph and what its inputs need, and give their largest error on a few texts."""
    graph = _Reranker(model) if model.encoder.reranks else _Embedder(model)
    graph.tokenizer.save(str(folder / "tokenizer.json"))
    _write_instructions(model, folder)
    example, path = graph.inputs(_EXAMPLE), folder / "model.onnx"
    program = torch.onnx.export(
        graph.eval(),
        kwargs={name: torch.from_numpy(array) for name, array in example.items()},
        output_names=[graph.output],
        dynamic_shapes={
            name: {0: "texts", 1: "tokens"} if array.ndim == 2 else None
            for name, array in example.items()
        },
        verbose=False,
    )
    assert program is not None
    if "unpooled" in example:
        _set_default(program.model.graph, "unpooled", model.encoder.tokenize.unpooled(None))
    program.save(path)  # Weights that pass ONNX's 2 GB go in a file beside it.
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    errors = [
        np.abs(session.run(None, inputs)[0] - expected).max()
        for texts in _CHECKED
        for inputs, expected in graph.cases(texts)
    ]
    return float(np.max(errors))


def _arrays(rows: list[tokenizers.Encoding]) -> Inputs:
    return {
        "input_ids": np.array([row.ids for row in rows], np.int64),
        "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
    }


def _write_instructions(model: Loaded, folder: Path) -> None:
    tokenize = model.encoder.tokenize
    (folder / "instruction.txt").write_bytes(tokenize.instruction(None).encode())
    sides: tuple[InputType, ...] = ("query", "document")
    written: dict[str, Any] = {side: tokenize.instruction(side) for side in sides}
    if not model.encoder.layout.pool_instruction:
        written["unpooled"] = {side: tokenize.unpooled(side) for side in sides}
    (folder / "instructions.json").write_text(json.dumps(written, indent=2))


def _set_default(graph: ir.Graph, name: str, value: int) -> None:
    """An input that has an initializer may be left out."""
    (found,) = (each for each in graph.inputs if each.name == name)
    found.const_value = ir.tensor(np.array([value], np.int64), name=name)
    graph.register_initializer(found)


if __name__ == "__main__":
    error = convert(load(sys.argv[1], device="cpu"), Path(sys.argv[2]))
    if not error <= _TOLERANCE:
        sys.exit(f"The graph's outputs differ from the model's by {error:.1e}.")
