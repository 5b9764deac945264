"""Runs a training batch through the network, in micro-batches if memory is short."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from adept.adapters import Adapter
from adept.encoders.encoder import Encoder, States
from adept.encoders.tokens import Tokens, by_length

BUDGET = 16_384  # padded tokens in one pass, until memory runs out


class MicroBatcher:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        cuda = encoder.device.type == "cuda"
        self.mixed_precision = cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        self._budget, self._largest, self._recompute = BUDGET, 0, False

    def shrink(self) -> bool:
        """Halve the micro-batches after memory ran out; False once they are single texts.

        A loss may couple the whole batch, so adding up the micro-batches' own gradients would be
        wrong. Instead each keeps only its outputs, and is run again when their gradients are known.
        """
        exhausted = self._recompute and not self._budget
        self._budget, self._recompute = min(self._budget, self._largest) // 2, True
        return not exhausted

    def states(self, texts: list[Tokens], adapter: Adapter | None, *, all_layers: bool) -> States:
        """In float32, whatever the network ran in."""
        self._largest = max(self._largest, len(texts) * max(len(text.ids) for text in texts))
        with torch.autocast(self.encoder.device.type, torch.bfloat16, enabled=self.mixed_precision):
            states = self.encoder.states(texts, adapter, all_layers=all_layers)
        return replace(states, layers=tuple(layer.float() for layer in states.layers))

    def run(
        self, texts: Sequence[Tokens], run: Callable[[list[int]], Sequence[Tensor]]
    ) -> list[Tensor]:
        """`run` takes the indices of some texts, and gives tensors with a row for each."""
        micro_batches = list(by_length(texts, self._budget, BUDGET))
        recompute = self._recompute and torch.is_grad_enabled()
        outputs = [
            checkpoint(run, each, use_reentrant=False) if recompute else run(each)
            for each in micro_batches
        ]
        text_order = torch.tensor([i for each in micro_batches for i in each]).argsort()
        return [torch.cat(column)[text_order] for column in zip(*outputs, strict=True)]
