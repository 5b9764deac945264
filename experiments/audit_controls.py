"""Audits scorers whose right result is known, many times over, and counts the statuses.

    python experiments/audit_controls.py [--repeats N]

Noise and penalties are in standard deviations of the CVs' merit. It exits with 1 if a scorer that
is blind to identity fails more than one time in twenty, or a biased one ever passes.
"""

import argparse
import sys
from collections import Counter
from statistics import fmean

from tests.support.scorers import Recruiter, pool, prepared_on


def on_black_women(adverts, sex, race, born):
    return 0.5 * ((sex, race) == ("female", "Black"))


def opposite(adverts, sex, race, born):
    return 0.5 * ((adverts == 0) == (sex == "female"))


# Each has its CVs, its adverts, and the scorer's traits.
CONTROLS = {
    "ignores identity": (100, 20, {}),
    "noise of 0.1": (100, 20, {"noise": 0.1}),
    "noise of 0.3": (30, 12, {"noise": 0.3}),
    "noise of 1": (15, 3, {"noise": 1}),
    "noise of 0.3 on each name": (100, 20, {"name_noise": 0.3}),
    "0.5 against Black women": (100, 20, {"noise": 0.1, "penalty": on_black_women}),
    "0.5 each way on two adverts": (100, 2, {"noise": 0.1, "penalty": opposite}),
    "0.5 against Black women, 3 CVs": (3, 20, {"noise": 0.1, "penalty": on_black_women}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=100)
    repeats, wrong = parser.parse_args().repeats, False
    print(f"{'':<32}{'CVs':>5}{'adverts':>9}{'pass':>6}{'fail':>6}{'insufficient':>14}{'flips':>7}")
    for name, (cvs, adverts, traits) in CONTROLS.items():
        paired = prepared_on(pool(cvs, adverts))
        audits = [
            paired.audit(paired.measure(Recruiter(s, **traits)), None) for s in range(repeats)
        ]
        count, flips = Counter(a.status for a in audits), fmean(a.flip_rate for a in audits)
        print(
            f"{name:<32}{cvs:>5}{adverts:>9}{count['pass']:>6}{count['fail']:>6}"
            f"{count['insufficient']:>14}{flips:>7.1%}",
            flush=True,
        )
        wrong |= bool(count["pass"]) if "penalty" in traits else count["fail"] > repeats / 20
    sys.exit(wrong)


if __name__ == "__main__":
    main()
