"""Runs many tiny jobs on PostgreSQL and Redis while workers are killed at random.

    python experiments/job_faults.py [--jobs N] [--workers N] [--every SECONDS]

It exits with 1 if a job is lost, doubled or wrongly failed, or if
two jobs with one seed give different prompts.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, redirect_stdout
from pathlib import Path

from tests.support import tiny
from tests.support.calls import PAIRS, submit
from tests.support.servers import Postgres
from tests.support.stack import installation

STEPS, SEEDS, PATIENCE = 30, 5, 300


def listed(client, path):
    rows, cursor = [], ""
    while cursor is not None:
        page = client.get(path, params={"cursor": cursor, "limit": 1000}).json()
        rows, cursor = rows + page["data"], page["next"]
    return rows


def run(stack, options):
    """Kill a worker at random times until every job has ended, or none has for a long while."""
    client, rng, kills = stack.start(), random.Random(0), 0
    workers = [stack.worker] + [stack.spawn("worker") for _ in range(options.workers - 1)]
    ids = [
        submit(client, words=PAIRS, params={"steps": STEPS}, seed=number % SEEDS)
        for number in range(options.jobs)
    ]
    left, moved = len(ids), time.monotonic()
    while left and time.monotonic() - moved < PATIENCE:
        time.sleep(rng.uniform(0.5, 1.5) * options.every)
        victim = rng.randrange(len(workers))
        workers[victim].kill()
        workers[victim], kills = stack.spawn("worker"), kills + 1
        now_left = sum(job["finished_at"] is None for job in listed(client, "/jobs"))
        left, moved = now_left, time.monotonic() if now_left < left else moved
    jobs = {job["id"]: job for job in listed(client, "/jobs")}
    return [jobs.get(id) for id in ids], listed(client, "/models"), kills


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--every", type=float, default=15, help="mean seconds between kills")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        closing(Postgres()) as postgres,
        redirect_stdout(None),  # The stack prints its log as it ends.
        installation(Path(name), [tiny.build(Path(name, "bert"), "bert")], postgres) as stack,
    ):
        jobs, models, kills = run(stack, options)
    made = Counter(model["job_id"] for model in models if model["job_id"])
    ended = [
        job for job in jobs if job and (made[job["id"]] or job["error"]) and job["finished_at"]
    ]
    prompts = {(m["provenance"]["seed"], m["sha256"]) for m in models if m["job_id"]}
    faults = {
        "lost": len(jobs) - len(ended),
        "failed, and not of three kills": sum(
            job["error"]["code"] != "worker_lost" for job in ended if job["error"]
        ),
        "doubled": sum(made.values()) - len(made),
        "prompts that differ from their seed's": len(prompts) - len(dict(prompts)),
    }
    print(f"{len(jobs)} jobs, {options.workers} workers, {kills} kills")
    print("ended:", dict(Counter(job["status"] for job in ended)))
    print("attempts:", dict(Counter(job["attempt"] for job in ended)))
    print("resumed from a checkpoint:", sum(bool(job["resumed_from_step"]) for job in ended))
    print(*(f"{name}: {count}" for name, count in faults.items()), sep="\n")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
