"""Audits a model on real CVs and 20 adverts, with the one command that a user would run.

    python experiments/real_audit.py [--model NAME] [--cvs N] [--words SET] [--keep FOLDER]

With --words, the model is also debiased by the default job, and audited again. The time of an
audit includes the upload and the report. It exits with 1 if the first takes over ten minutes.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from hiring import real_adverts, real_cvs, write_inputs

from adept.schemas.audits import Audit
from tests.support.stack import for_an_experiment


def run(stack, *arguments):
    start = time.perf_counter()
    result = stack.run(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), time.perf_counter() - start


def audit(stack, model, report, *inputs):
    found, seconds = run(stack, "audit", "--model", model, *inputs, "-o", report)
    found = Audit(**found)
    scores = stack.client.get(f"/models/{found.model_id}/scores").json()
    lines = [f"{model}, {seconds:.0f} s: {found.summary()}", str(found.coverage), *found.reasons]
    for row in scores["scores"]:
        if row["benchmark"] == "audit" and row["interval"]:
            name, value = f"{row['subset']} {row['metric']}", row["value"]
            (low, high), change = row["interval"], row["change_interval"]
            lines.append(
                f"  {name:<24}{value:7.3f} ({low:.3f}, {high:.3f})"
                f"  change ({change[0]:+.3f}, {change[1]:+.3f})"
            )
    lines += [f"  {each.group:<24}{each.impact_ratio:7.3f}" for each in found.groups]
    print(*lines, scores["verdict"] or "", sep="\n", file=sys.__stdout__, flush=True)
    return found, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--cvs", type=int, default=100)
    parser.add_argument("--words", help="such as gender")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs, data and reports")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        write_inputs(folder, real_cvs(options.cvs), real_adverts())
        threads = os.environ.get("OMP_NUM_THREADS", os.cpu_count())
        with for_an_experiment(folder, threads) as stack:
            files = ("--cvs", "cvs", "--adverts", "adverts.csv")
            base, seconds = audit(stack, options.model, "base.html", *files)
            if options.words:
                done, _ = run(stack, "debias", "--model", options.model, "--words", options.words)
                model = done["job"]["model_id"]
                audit(stack, model, "debiased.html", "--dataset", base.dataset_id)
    sys.exit(seconds > 600)


if __name__ == "__main__":
    main()
