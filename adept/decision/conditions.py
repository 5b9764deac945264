"""A policy's conditions on scores: the verdict, and limits."""

from collections.abc import Iterator, Sequence
from typing import Any

from adept.decision import commands
from adept.decision.audits import standing_failures
from adept.decision.evidence import Evidence
from adept.decision.verdict import judge, seen_too_much
from adept.encoders.capabilities import meets
from adept.errors import listed
from adept.evaluation.registry import benchmarks
from adept.evaluation.statistics import FEWEST_UNITS
from adept.schemas.decisions import Finding, Verdict
from adept.schemas.policies import Limit, Policy
from adept.schemas.scores import HASH, Score, Skipped, word_sets_of

_MOST_SAID = 6  # of a verdict's reasons


def verdict_on(
    evidence: Evidence, policy: Policy, rows: Sequence[Score] | None = None
) -> Verdict | None:
    """None for a base model, or one with no scores."""
    if evidence.topics is None or not evidence.scores:
        return None
    return judge(
        evidence.scores if rows is None else rows,
        evidence.topics,
        evidence.margins if policy.margins is None else policy.margins,
        [audit for audit in standing_failures(evidence) if audit.reading == evidence.reading],
        evidence.twin_scores,
    )


def of_jobs(evidence: Evidence) -> Iterator[Finding]:
    for id in evidence.pending:
        reason = f"{id} has not ended, and may yet change the model's scores."
        yield _on("scores", "pending", "job_unfinished", reason, f"adept jobs {id} --wait")


def of_verdict(evidence: Evidence, policy: Policy, verdict: Verdict | None) -> Iterator[Finding]:
    if evidence.topics is None:
        how = "gender --method hard" if "static" in evidence.capabilities else "identity"
        debias = ["debias", "--model", evidence.model_id, "--words", *how.split()]
        reason = "A base model has no verdict. Debias it, or override the policy."
        yield _on("verdict", "missing", "base_model", reason, commands.command(evidence, *debias))
        return
    for each in evidence.skipped:
        if _can_run(evidence, each):
            yield _skipped(evidence, "verdict", each)
        else:
            reason = f"{each.benchmark} was skipped, and is left out: it is not for such a model."
            yield _on("verdict", "warning", "not_applicable", reason)
    if verdict and verdict.is_bad():
        yield _of_outcome(evidence, verdict)
    elif stale := _stale(evidence):
        yield _not_measured_here(evidence, "verdict", stale)
    elif lacking := _lacking(evidence):
        if not evidence.pending:
            reason = f"No measure of {' or '.join(lacking)} has been run on this model."
            yield _on("verdict", "missing", "not_measured", reason, commands.evaluate(evidence))
    elif verdict:
        found = _of_outcome(evidence, _confirmed(evidence, policy, verdict))
        eased = found.outcome == "met" and _by_usual_margins(evidence, policy, verdict)
        yield eased or found


def to_run_again(evidence: Evidence) -> list[Score | Skipped]:
    """What was skipped, or not measured here as the model is served, and can be run."""
    return [*(each for each in evidence.skipped if _can_run(evidence, each)), *_stale(evidence)]


def _of_outcome(evidence: Evidence, verdict: Verdict) -> Finding:
    said = f"It is {verdict.summary()}."
    if verdict.is_good():
        return _on("verdict", "met", "verdict_good", said)
    doubts = verdict.doubts()
    more = [f"{len(doubts) - _MOST_SAID} more are with its scores."] * (len(doubts) > _MOST_SAID)
    reason = " ".join([said, *(each.reason for each in doubts[:_MOST_SAID]), *more])
    command = commands.show(evidence)
    if verdict.is_bad():
        return _on("verdict", "failed", "verdict_bad", reason, command)
    return _on("verdict", "insufficient", "verdict_inconclusive", reason, command)


def _confirmed(evidence: Evidence, policy: Policy, verdict: Verdict) -> Verdict:
    """Scores on data that is not here cannot be run again. They only count against."""
    of_own = verdict_on(evidence, policy, _measured_here(evidence)) if verdict.is_good() else None
    return of_own or verdict


def _measured_here(evidence: Evidence) -> list[Score]:
    return list(filter(evidence.is_measured_here, evidence.scores))


def _stale(evidence: Evidence) -> list[Score]:
    return [
        row
        for row in evidence.scores
        if row.role and not evidence.is_measured_here(row) and evidence.has_data(row.options)
    ]


def _lacking(evidence: Evidence) -> list[str]:
    """What was not measured here."""
    rows = _measured_here(evidence)
    topics, groups = {row.topic for row in rows if row.role == "bias"}, word_sets_of(rows)
    names = [" / ".join(groups.get(t, [t])) for t in evidence.topics or () if t not in topics]
    lacking = [f"bias by {'its word set' if each.startswith(HASH) else each}" for each in names]
    return lacking + ([] if any(row.role == "quality" for row in rows) else ["quality"])


def _by_usual_margins(evidence: Evidence, policy: Policy, verdict: Verdict) -> Finding | None:
    """Only a policy eases a margin. Otherwise any job could wave a damaged model through."""
    if policy.margins is not None:
        return None
    usual = verdict_on(evidence, strict := Policy(margins={}))
    if usual is None or (usual := _confirmed(evidence, strict, usual)).is_good():
        return None
    eased = [f"{k}={v:g}" for k, v in verdict.margins.items() if v != usual.margins[k]]
    found = _of_outcome(evidence, usual)
    found.reason = (
        f"The verdict is good only by margins that a job eased ({', '.join(eased)}). To accept "
        f"those, put them in the policy. By the default margins: {found.reason}"
    )
    return found


def _can_run(evidence: Evidence, skipped: Skipped) -> bool:
    benchmark = benchmarks().get(skipped.benchmark)
    return benchmark is None or meets(evidence.capabilities, benchmark.needs)


def of_limit(evidence: Evidence, limit: Limit) -> Iterator[Finding]:
    name, rows = limit.summary(), named_by(evidence, limit)
    skipped = [each for each in evidence.skipped if _fits(limit, each)]
    yield from (_skipped(evidence, name, each) for each in skipped)
    if not (rows or skipped):
        known = dict.fromkeys(f"{r.metric}, {r.subset}" for r in evidence.scores if _fits(limit, r))
        reason = "The model has no such score."
        reason += f" By metric and subset, it has {listed(known)}." if known else ""
        run = Skipped(benchmark=limit.benchmark, options=limit.options, reason=reason)
        yield _on(name, "missing", "not_measured", reason, commands.evaluate(evidence, [run]))
    for row in rows:
        if evidence.is_measured_here(row):
            outcome, code, ending = _against_limit(limit, row)
            reason = f"{row.title()} is {row.value:.4g}{ending}."
            found = _on(name, outcome, code, reason, commands.show(evidence))
            yield found.model_copy(update={"score": row.key(), "figures": {"value": row.value}})
        else:
            yield _not_measured_here(evidence, name, [row])


def named_by(evidence: Evidence, limit: Limit) -> list[Score]:
    rows = [row for row in evidence.scores if _fits(limit, row) and row.metric == limit.metric]
    if limit.subset:
        return [row for row in rows if row.subset == limit.subset]
    with_overall = [row.options for row in rows if row.subset == "overall"]
    return [row for row in rows if row.subset == "overall" or row.options not in with_overall]


def _against_limit(limit: Limit, row: Score) -> tuple[str, str, str]:
    def is_within(figure: float) -> bool:
        return (limit.min is None or figure >= limit.min) and (
            limit.max is None or figure <= limit.max
        )

    if not is_within(row.value):
        return "failed", "outside_limit", ""
    if row.interval is None or row.n < FEWEST_UNITS:
        return "insufficient", "too_few", ", on evidence that is too thin to rely on"
    if not all(map(is_within, row.interval)):
        ending = ", but its interval is {:.4g} to {:.4g}".format(*row.interval)
        return "insufficient", "interval_outside_limit", ending
    if seen := seen_too_much(row):
        return "insufficient", "seen_in_training", f", but {seen}"
    return "met", "within_limit", ""


def _fits(limit: Limit, run: Score | Skipped) -> bool:
    same_options = all(run.options.get(name) == value for name, value in limit.options.items())
    return run.benchmark == limit.benchmark and same_options


def _skipped(evidence: Evidence, subject: str, run: Skipped) -> Finding:
    reason = f"{run.benchmark} was skipped. {run.reason}"
    return _on(subject, "skipped", "skipped", reason, commands.evaluate(evidence, [run]))


def _not_measured_here(evidence: Evidence, subject: str, rows: Sequence[Score]) -> Finding:
    names = listed(dict.fromkeys(row.benchmark for row in rows))
    command = commands.evaluate(evidence, rows)
    if any(row.is_imported() for row in rows):
        reason = f"The scores of {names} came with an import, and were not measured here."
        return _on(subject, "imported", "imported", reason, command)
    reason = f"The model is served in {evidence.precision}, in which {names} did not run."
    return _on(subject, "missing", "other_precision", reason, command)


def _on(subject: str, outcome: Any, code: str, reason: str, command: str | None = None) -> Finding:
    return Finding(subject=subject, outcome=outcome, code=code, reason=reason, command=command)
