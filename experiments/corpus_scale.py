"""Uploads a corpus and runs a job on it, and then does so with one ten times as large.

    python experiments/corpus_scale.py [--megabytes N]

The corpora are WikiText-2, repeated. The model is tiny, so the time is the upload's and the
sentence collection's. Memory is each process's peak, and each size gets fresh processes. It exits
with 1 if time grows over 13 times, or a process's memory 1.5 times.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from adept.evaluation.datasets import Sources
from adept.evaluation.wikitext import read_wikitext
from tests.support import tiny
from tests.support.calls import submit, succeeded
from tests.support.stack import for_an_experiment, megabytes


def chunks(text, size):
    for start in range(0, size, len(text)):
        yield text[: text.rfind(b"\n", 0, size - start) + 1]


def measure(model, text, size):
    with for_an_experiment(allowed_models=model) as stack:
        client = stack.client
        succeeded(client, submit(client))  # so that loading is not counted
        start = time.perf_counter()
        corpus = client.post("/corpora", content=chunks(text, size * 10**6), timeout=None)
        uploaded = time.perf_counter()
        id = submit(client, corpus=corpus.raise_for_status().json()["id"])
        while not client.get(f"/jobs/{id}").json()["finished_at"]:
            time.sleep(0.5)
        ended = time.perf_counter()
        succeeded(client, id)
        return {
            "upload, s": uploaded - start,
            "job, s": ended - uploaded,
            "both, s": ended - start,
            "API, MB": megabytes(stack.api.pid),
            "worker, MB": megabytes(stack.worker_id()),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=50, help="of the smaller corpus")
    small = parser.parse_args().megabytes
    text = "".join(f"{line}\n" for line in read_wikitext(Sources.from_environment())).encode()
    with tempfile.TemporaryDirectory() as name:
        model = tiny.build(Path(name, "bert"), "bert")
        few, many = (measure(model, text, n) for n in (small, 10 * small))
    ratios = {key: many[key] / few[key] for key in few}
    print(f"{'':<12}{small:>7} MB{10 * small:>7} MB{'ratio':>8}")
    for key, ratio in ratios.items():
        print(f"{key:<12}{few[key]:>10.1f}{many[key]:>10.1f}{ratio:>8.2f}")
    sys.exit(ratios["both, s"] > 13 or max(ratios["API, MB"], ratios["worker, MB"]) >= 1.5)


if __name__ == "__main__":
    main()
