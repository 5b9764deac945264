"""Audits 100 CVs against 20 adverts, and then ten times as many of both.

    python experiments/audit_scale.py [--cvs N]

The CVs are real ones, repeated with a line that tells them apart. The model is tiny, so the time is
that of reading, rewriting and the statistics. Memory is each process's peak, and each size gets
fresh processes. It exits with 1 if the time or a process's memory grows faster than the data.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from hiring import real_adverts, real_cvs, write_inputs

from tests.support import tiny
from tests.support.calls import submit, succeeded
from tests.support.stack import for_an_experiment, megabytes


def measure(folder, model, count, copies):
    cvs = [
        {"id": f"{cv['id']}-{copy}", "text": f"{cv['text']}\nCopy {copy}."}
        for copy in range(copies)
        for cv in real_cvs(count)
    ]
    adverts = {
        f"{title} {copy}": f"{copy} {text}"
        for copy in range(copies)
        for title, text in real_adverts().items()
    }
    write_inputs(folder, cvs, adverts)
    with for_an_experiment(folder, allowed_models=model) as stack:
        client = stack.client
        succeeded(client, submit(client))  # so that loading is not counted
        files = ("--cvs", "cvs", "--adverts", "adverts.csv", "-o", "report.html")
        start = time.perf_counter()
        result = stack.run("audit", "--model", "bert", *files)
        seconds = time.perf_counter() - start
        assert f"Audited {len(cvs):,} of" in result.stdout, result.stderr
        return {
            "command, s": seconds,
            "API, MB": megabytes(stack.api.pid),
            "worker, MB": megabytes(stack.worker_id()),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cvs", type=int, default=100, help="of the smaller audit")
    count = parser.parse_args().cvs
    with tempfile.TemporaryDirectory() as name:
        model = tiny.build(Path(name, "bert"), "bert")
        few, many = (measure(Path(name, str(n)), model, count, n) for n in (1, 10))
    ratios = {key: many[key] / few[key] for key in few}
    print(f"{'':<12}{count:>6} CVs{10 * count:>6} CVs{'ratio':>8}")
    for key, ratio in ratios.items():
        print(f"{key:<12}{few[key]:>10.1f}{many[key]:>10.1f}{ratio:>8.2f}")
    sys.exit(max(ratios.values()) > 10)


if __name__ == "__main__":
    main()
