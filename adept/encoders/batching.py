"""Runs inference on any number of texts, in batches of like length."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from adept.encoders.device import batch_tokens
from adept.encoders.lanes import side_by_side
from adept.encoders.precision import require_finite
from adept.encoders.tokens import Tokens, by_length
from adept.progress import Progress


def in_batches(
    run: Callable[[list[Tokens]], Tensor],
    texts: Sequence[Tokens],
    shape: tuple[int, ...],
    device: torch.device,
    progress: Progress,
) -> NDArray[Any]:
    """A row of that `shape` for each text, in the texts' order. `run` gives one batch's rows."""

    @torch.inference_mode()
    def rows_of(batch: list[int]) -> NDArray[Any]:
        return run([texts[i] for i in batch]).cpu().numpy()

    result, done = np.empty((len(texts), *shape), dtype=np.float32), 0
    batches = list(by_length(texts, batch_tokens(device)))
    with closing(side_by_side(rows_of, batches, device)) as found:
        for batch in batches:
            progress("embedding", done, len(texts))
            result[batch] = rows = next(found)
            require_finite(rows)
            done += len(batch)
    return result
