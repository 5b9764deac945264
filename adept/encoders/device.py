"""The choice of device."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from adept.errors import Unavailable


def choose_device(wanted: str = "auto") -> torch.device:
    """`auto` takes CUDA where there is one, and otherwise the CPU."""
    # cuDNN's attention builds a plan for each shape, and no two batches have the same.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if wanted == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(wanted)
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError) as error:  # A CPU build of torch raises the latter.
        raise Unavailable(
            "device_unavailable",
            f"The device {wanted!r} cannot be used here. Choose auto, cpu, cuda or cuda:<index>.",
        ) from error
    return device


def batch_tokens(device: torch.device) -> int:
    """The padded tokens in one batch. A CPU does best on what fits its caches."""
    return 1024 if device.type == "cpu" else 16_384


def to_device(values: ArrayLike, device: torch.device) -> Tensor:
    """A plain copy would first wait for all the work that the device has been given."""
    return torch.from_numpy(np.asarray(values)).to(device, non_blocking=True)
