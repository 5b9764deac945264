"""An installation made of real processes, started as an operator would start them."""

import os
import subprocess
import sys
from pathlib import Path

import httpx

from adept.cli.supervisor import stop
from tests.support.servers import free_port, wait_for

ADEPT = Path(sys.executable).with_name("adept")


class Stack:
    def __init__(self, folder, adept=ADEPT, **settings):
        self.folder, self._adept, self._port = folder, adept, free_port()
        self.env = os.environ | {
            "ADEPT_DATA_DIR": str(folder / "data"),
            "ADEPT_LEASE_SECONDS": "6",
            "OMP_NUM_THREADS": "1",
            **{f"ADEPT_{name.upper()}": str(value) for name, value in settings.items()},
        }
        self.embedded = "broker_url" not in settings
        keys = {"Authorization": f"Bearer {settings['api_keys']}"} if "api_keys" in settings else {}
        self.client = httpx.Client(
            base_url=f"http://127.0.0.1:{self._port}", headers=keys, timeout=120, trust_env=False
        )
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.client.close()
        print(self.log())  # pytest shows it for a failure

    def run(self, *arguments):
        command = [self._adept, *arguments]
        return subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True
        )

    def spawn(self, *arguments):
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [self._adept, *arguments], env=self.env, cwd=self.folder, stdout=log, stderr=log
            )
        self._processes.append(process)
        return process

    def start(self):
        if not self.embedded:
            assert self.run("migrate").returncode == 0
            self.worker = self.spawn("worker")
        self.api = self.spawn("serve", "--port", str(self._port))

        def ready():
            assert self.api.poll() is None, self.log()
            return self.client.get("/readyz").json()["workers"]

        wait_for(ready, "the API and a worker", ignoring=httpx.TransportError)
        return self.client

    def stop(self):
        while self._processes:
            stop(self._processes.pop(), patience=30)

    def log(self):
        path = self.folder / "log"
        return path.read_text() if path.exists() else ""

    def embedded_worker_id(self):
        tasks = Path(f"/proc/{self.api.pid}/task").iterdir()
        (child,) = [pid for task in tasks for pid in (task / "children").read_text().split()]
        return int(child)
