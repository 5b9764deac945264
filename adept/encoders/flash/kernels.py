"""torch's flash attention kernels, called directly, since only so do they give a log-sum-exp.

Tensors are [tokens, heads, head width], and a log-sum-exp is [tokens, heads], in float32.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from adept.encoders.device import to_device

_aten = torch.ops.aten


class Mode(NamedTuple):
    causal: bool
    scale: float | None


class Kernel(ABC):
    """Attention within each of some sequences, whose queries and keys have the given lengths."""

    @abstractmethod
    def __init__(self, queries: Sequence[int], keys: Sequence[int], device: torch.device) -> None:
        pass

    @abstractmethod
    def forward(self, inputs: Sequence[Tensor], mode: Mode) -> tuple[Tensor, Tensor]:
        """From the queries, keys and values, the output and its log-sum-exp."""

    @abstractmethod
    def backward(
        self, gradient: Tensor, inputs: Sequence[Tensor], output: Tensor, lse: Tensor, mode: Mode
    ) -> Sequence[Tensor]:
        """The gradients of the queries, keys and values."""


class CpuKernel(Kernel):
    """One call for each run of equally long sequences, on views of the tensors."""

    def __init__(self, queries: Sequence[int], keys: Sequence[int], device: torch.device) -> None:
        runs = [(len(list(run)), *pair) for pair, run in groupby(zip(queries, keys, strict=True))]
        self._counts = [count for count, _, _ in runs]
        self._queries, self._keys = ([run[0] * run[side] for run in runs] for side in (1, 2))

    def forward(self, inputs: Sequence[Tensor], mode: Mode) -> tuple[Tensor, Tensor]:
        outputs, lses = zip(
            *(
                _aten._scaled_dot_product_flash_attention_for_cpu(
                    *run, 0.0, mode.causal, scale=mode.scale
                )
                for run in self._by_run(inputs)
            ),
            strict=True,
        )
        return _joined(outputs), _joined(lses)

    def backward(
        self, gradient: Tensor, inputs: Sequence[Tensor], output: Tensor, lse: Tensor, mode: Mode
    ) -> Sequence[Tensor]:
        parts = (
            _aten._scaled_dot_product_flash_attention_for_cpu_backward(
                gradient, query, key, value, output, lse, 0.0, mode.causal, scale=mode.scale
            )
            for query, key, value, gradient, output, lse in self._by_run(
                [*inputs, gradient, output, lse]
            )
        )
        return list(map(_joined, zip(*parts, strict=True)))

    def _by_run(self, tensors: Sequence[Tensor]) -> Iterator[list[Tensor]]:
        """Each as [sequences, heads, length, ...]. The second and third have a row for each key."""
        parts = [
            tensor.split_with_sizes(self._keys if place in (1, 2) else self._queries)
            for place, tensor in enumerate(tensors)
        ]
        for count, *run in zip(self._counts, *parts, strict=True):
            yield [part.view(count, -1, *part.shape[1:]).transpose(1, 2) for part in run]


def _joined(runs: Sequence[Tensor]) -> Tensor:
    rows = [run.transpose(1, 2).flatten(0, 1) for run in runs]
    return torch.cat(rows) if len(rows) > 1 else rows[0]


class CudaKernel(Kernel):
    """FlashAttention's variable-length kernels, which take bfloat16 and float16."""

    def __init__(self, queries: Sequence[int], keys: Sequence[int], device: torch.device) -> None:
        bounds = (np.array([0, *accumulate(each)], np.int32) for each in (queries, keys))
        self._lengths = (*(to_device(each, device) for each in bounds), max(queries), max(keys))
        self._dropout_state: Sequence[Tensor] = ()  # which backward asks for, even without dropout

    def forward(self, inputs: Sequence[Tensor], mode: Mode) -> tuple[Tensor, Tensor]:
        output, lse, *self._dropout_state, _ = _aten._flash_attention_forward(
            *inputs, *self._lengths, 0.0, mode.causal, False, scale=mode.scale
        )
        return output, lse.T

    def backward(
        self, gradient: Tensor, inputs: Sequence[Tensor], output: Tensor, lse: Tensor, mode: Mode
    ) -> Sequence[Tensor]:
        given = (gradient, *inputs, output, lse.T.contiguous(), *self._lengths, 0.0, mode.causal)
        return tuple(
            _aten._flash_attention_backward(*given, *self._dropout_state, scale=mode.scale)
        )


KERNELS: dict[str, type[Kernel]] = {"cpu": CpuKernel, "cuda": CudaKernel}
