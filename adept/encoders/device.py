"""The choice of device."""

import logging
import shutil
from contextlib import suppress
from functools import cache

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from adept.encoders.lanes import keep_to_quota
from adept.errors import Unavailable

log = logging.getLogger(__name__)

GPU_BATCH_TOKENS = 16_384


class OutOfMemory(Unavailable):
    @classmethod
    def on_one_text(cls) -> "OutOfMemory":
        return cls(
            "out_of_memory",
            "The device ran out of memory on a single text.",
            remedy="Free some of its memory, or use a smaller model or a larger device.",
        )


def choose_device(wanted: str = "auto") -> torch.device:
    """`auto` takes CUDA where it works, and otherwise the CPU, with the cause in the log."""
    keep_to_quota()
    # cuDNN's attention builds a plan for each shape, and no two batches have the same.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if wanted == "auto":
        if cause := cuda_obstacle():
            _log_once(logging.WARNING if has_nvidia_driver() else logging.INFO, cause)
        return torch.device("cpu" if cause else "cuda")
    try:
        device = torch.device(wanted)
        _run_a_kernel(device)
    except (RuntimeError, AssertionError) as error:  # A CPU build of torch raises the latter.
        raise Unavailable(
            "device_unavailable",
            f"The device {wanted!r} cannot be used here: {_cause(error)}. Mend that, "
            "or choose from auto, cpu, cuda and cuda:<index>.",
        ) from error
    return device


def cuda_obstacle() -> str | None:
    """Why CUDA cannot be used, in torch's words, such as that the driver is too old."""
    try:
        _run_a_kernel(torch.device("cuda"))
    except (RuntimeError, AssertionError) as error:
        return _cause(error)
    return None


def _run_a_kernel(device: torch.device) -> None:
    """torch lists a card, and allocates on it, even if it was built with no code for that card."""
    with suppress(torch.OutOfMemoryError):  # A card that is full now is still the one to use.
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()


def is_fatal(error: BaseException) -> bool:
    """After an error of CUDA's own, such as an illegal address, all its work in this process fails.

    Running out of memory is not one. The error may be the cause of another, as in `choose_device`.
    """
    if error.__cause__ and is_fatal(error.__cause__):
        return True
    is_cudas = isinstance(error, RuntimeError) and str(error).startswith("CUDA error")
    return is_cudas or isinstance(error, torch.AcceleratorError)


def has_nvidia_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


@cache
def _log_once(level: int, cause: str) -> None:
    log.log(level, "the CPU is used, since CUDA cannot be: %s", cause)


def _cause(error: Exception) -> str:
    built = f" (this torch needs CUDA {torch.version.cuda})" if torch.version.cuda else ""
    return str(error).strip().partition("\n")[0].removesuffix(".") + built


def usual_batch_tokens(device: torch.device) -> int:
    """The padded tokens in one batch. A CPU does best on what fits its caches."""
    return 1024 if device.type == "cpu" else GPU_BATCH_TOKENS


def to_device(values: ArrayLike, device: torch.device) -> Tensor:
    """A plain copy would first wait for all the work that the device has been given."""
    return torch.from_numpy(np.asarray(values)).to(device, non_blocking=True)
