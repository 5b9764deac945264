"""Keeps the embedded worker running beside `adept serve`."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adept.service.periodic import every

log = logging.getLogger(__name__)

# -P keeps the working directory off the import path.
ADEPT = (sys.executable, "-P", "-m", "adept")


def stop(process: "subprocess.Popen[bytes]", patience: float) -> None:
    if process.stdin:
        process.stdin.close()
    process.terminate()
    try:
        process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextmanager
def supervised_worker(data_dir: Path) -> Iterator[None]:
    def start() -> "subprocess.Popen[bytes]":
        # In its own session, Ctrl-C reaches only this process, which then stops it in order.
        # If this process dies, the worker sees its input close.
        command = [*ADEPT, "worker", "--data-dir", str(data_dir), "--parent", str(os.getpid())]
        return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)

    process = start()

    def revive() -> None:
        nonlocal process
        if process.poll() is not None:
            log.warning("the worker ended with status %d; starting another", process.returncode)
            stop(process, patience=0)
            process = start()

    try:
        with every(1, revive, "supervisor"):
            yield
    finally:
        stop(process, patience=15)
