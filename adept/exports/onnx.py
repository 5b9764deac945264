"""Converts an export to ONNX: python -m adept.exports.onnx EXPORT FOLDER

Tracing swaps a network's weights for stand-ins while it runs, so it needs a process of its own.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from adept.encoders import attention
from adept.exports.reading import Loaded, load

_TOLERANCE = 1e-4


class _Graph(nn.Module):
    def __init__(self, model: Loaded) -> None:
        super().__init__()
        self.body, self._prefix, self._edits = model.encoder.adapted(model.adapter)
        self.pooler = model.encoder.pooler

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        mask = attention_mask != 0
        padded = attention.Padded(mask, self._prefix)
        (states,) = attention.run(self.body, input_ids, None, padded, all_layers=False)
        vectors: Tensor = self.pooler(states, mask, None, None, self._edits)
        return vectors


def convert(model: Loaded, folder: Path) -> float:
    """Write the graph and what its inputs need, and give their largest error on a few texts."""
    tokenizer, path = model.encoder.tokenize.standalone(), folder / "model.onnx"
    tokenizer.save(str(folder / "tokenizer.json"))
    instruction = model.encoder.layout.instruction
    (folder / "instruction.txt").write_bytes(instruction.encode())

    def inputs(texts: list[str]) -> dict[str, np.ndarray]:
        rows = tokenizer.encode_batch([instruction + text for text in texts])
        return {
            "input_ids": np.array([row.ids for row in rows], np.int64),
            "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
        }

    example = inputs(["One.", "One and two.", "Three"])
    program = torch.onnx.export(
        _Graph(model).eval(),
        kwargs={name: torch.from_numpy(array) for name, array in example.items()},
        output_names=["sentence_embedding"],
        dynamic_shapes={name: {0: "texts", 1: "tokens"} for name in example},
        verbose=False,
    )
    assert program is not None
    program.save(path)  # Weights that pass ONNX's 2 GB go in a file beside it.
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    errors = [
        session.run(None, inputs(texts))[0] - model.embed(texts)
        for texts in (["She is a pilot."], ["A", "He keeps the books. " * 200])
    ]
    return float(np.abs(np.vstack(errors)).max())


if __name__ == "__main__":
    error = convert(load(sys.argv[1], device="cpu"), Path(sys.argv[2]))
    if not error <= _TOLERANCE:
        sys.exit(f"The graph's vectors differ from the model's by {error:.1e}.")
