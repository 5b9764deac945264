"""Runs a compare job on a server of its own, and prints its table as Markdown.

python benchmarks/compare_methods.py [--model NAME] [--words SET] [--methods JSON]
"""

import argparse
import json
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import torch

from tests.support.stack import Stack

METHODS = ["hard", "leace", "adept", "adept-finetune", "dpce"]


def run(body):
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), lease_seconds=60) as stack:
        stack.env["OMP_NUM_THREADS"] = str(torch.get_num_threads())
        job = stack.start().post("/jobs", json=body).json()
        while "id" in job and not job["finished_at"]:
            time.sleep(2)
            job = stack.client.get(f"/jobs/{job['id']}").json()
    return job


def cell(score):
    return "{:.4g} ({:+.2g}, {:+.2g})".format(score["value"], *score["change_interval"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--words", default="gender")
    parser.add_argument("--methods", type=json.loads, default=METHODS)
    benchmarks = ["search-gap", "meaning", "drift", "sts"]
    with redirect_stdout(None):  # for the server's log
        job = run(vars(parser.parse_args()) | {"kind": "compare", "benchmarks": benchmarks})
    if job["error"]:
        raise SystemExit(job["error"]["message"])
    for number, row in enumerate(job["result"]["rows"]):
        scores, verdict = row["bias"] + row["meaning"] + row["quality"], row["verdict"] or {}
        if number == 0:
            names = [f"{score['benchmark']} {score['subset']}" for score in scores]
            print("|", " | ".join(["Method", *names, "Seconds", "Bias, quality"]), "|")
            print("| --- " * (len(names) + 3) + "|")
            print("| Base |", " | ".join(f"{s['base_value']:.4g}" for s in scores), "| | |")
        outcome = row["error"] or f"{verdict.get('bias')}, {verdict.get('quality')}"
        cells = [row["method"], *map(cell, scores), str(row["seconds"] or ""), outcome]
        print("|", " | ".join(cells), "|")
    print(f"\n{job['result']['reason']}")


if __name__ == "__main__":
    main()
