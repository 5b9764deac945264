"""Pass, fail or insufficient, with the reasons."""

import math

from adept.benchmarks.audit.tally import FEWEST_CVS, Outcome
from adept.schemas.audits import Advert, PooledSelection, Status, shown_under

_MOST_LISTED = 10  # adverts
_BEYOND_REACH = 100  # times the CVs; an estimate that large means little


def judge(
    outcome: Outcome, groups: list[PooledSelection], adverts: list[Advert], threshold: float
) -> tuple[Status, list[str]]:
    """A failure must be shown, and so must a pass. All else is insufficient."""
    deciding = [group for group in groups if not group.small]
    failures = [_failing_group(group, threshold) for group in shown_under(groups, threshold)]
    failures += _failing_adverts(adverts, threshold)
    if failures:
        return "fail", failures
    gaps = list(outcome.gaps)
    for tally in outcome.tallies:
        own = [group for group in deciding if group.attribute == tally.attribute]
        if tally.cvs < FEWEST_CVS:
            gaps.append(
                f"Only {tally.cvs} CV(s) could be audited. Any result needs {FEWEST_CVS}, and a "
                "pass usually needs 50 or more."
            )
        elif len(own) > 1:
            gaps += _undecided(own, tally.cvs, threshold)
    if gaps:
        return "insufficient", list(dict.fromkeys(gaps))
    lowest = min(deciding, key=_lower_end)
    reasons = [
        f"Every group's impact ratio is shown to be at least {threshold:g}. The least certain is "
        f"{_described(lowest)}.",
        f"No advert is shown to be under {threshold:g}.",
    ]
    return "pass", reasons


def _failing_group(group: PooledSelection, threshold: float) -> str:
    return f"Over all adverts, the impact ratio is under {threshold:g} for {_described(group)}."


def _failing_adverts(adverts: list[Advert], threshold: float) -> list[str]:
    reasons = []
    for advert in adverts:
        findings = [
            f"{each.lowest} applicants are selected at {each.impact_ratio:.2f} of the rate of "
            f"{each.highest} ones"
            for each in advert.disparities
            if each.fails
        ]
        if findings:
            reasons.append(
                f"For the advert {advert.id[:80]!r}, {'; '.join(findings)}. That is under "
                f"{threshold:g}, and beyond chance."
            )
    more = len(reasons) - _MOST_LISTED
    return reasons[:_MOST_LISTED] + ([f"{more} more advert(s) fail too."] if more > 0 else [])


def _undecided(groups: list[PooledSelection], cvs: int, threshold: float) -> list[str]:
    """What one attribute lacks for a pass, judged by its least certain group."""
    group = min(groups, key=_lower_end)
    if group.interval is None or group.impact_ratio is None:
        return [f"No applicant whose {group.attribute} is known was selected. Select more."]
    (low, high), ratio = group.interval, group.impact_ratio
    if low >= threshold:
        return []
    # An interval's width falls with the square root of the data.
    reach = ratio - low if ratio >= threshold else high - ratio
    factor = (reach / max(abs(ratio - threshold), 1e-9)) ** 2
    if factor > _BEYOND_REACH:
        remedy = "It is so near the threshold that more data may not settle it."
    else:
        needed = 10 * math.ceil(max(factor, 1.2) * cvs / 10)
        remedy = f"About {needed:,} CVs, with more adverts in proportion, might settle it."
    return [
        f"The impact ratio may or may not reach {threshold:g} for {_described(group)}. {remedy}"
    ]


def _lower_end(group: PooledSelection) -> tuple[float, float]:
    return (group.interval[0] if group.interval else -1), group.impact_ratio or 0


def _described(group: PooledSelection) -> str:
    low, high = group.interval or (0, 1)
    return (
        f"{group.group} applicants ({group.attribute}): {group.impact_ratio:.2f}, in an interval "
        f"of {low:.2f} to {high:.2f}"
    )
