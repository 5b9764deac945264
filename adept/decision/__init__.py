"""The one rule for what a model's evidence shows.

The verdict, the gate, comparisons, the console, reports and `--check` all show `decide`'s answer.
"""

from collections.abc import Sequence
from typing import get_args

from adept.decision import audits, conditions
from adept.decision.evidence import AuditFacts, Evidence
from adept.decision.next_step import next_step
from adept.decision.verdict import choose_margins
from adept.schemas.decisions import Decision, Figure, Finding, Lack, Unmet
from adept.schemas.policies import Policy
from adept.schemas.scores import StoredScore

__all__ = ["AuditFacts", "Evidence", "choose_margins", "decide"]


def decide(evidence: Evidence, policy: Policy | None = None) -> Decision:
    """It fails closed: a condition is met only by finished results that were measured here."""
    policy = policy or Policy()
    verdict = conditions.verdict_on(evidence, policy)
    of_audits, deciding = audits.check(evidence, policy.audit)
    findings = [
        *conditions.of_jobs(evidence),
        *(conditions.of_verdict(evidence, policy, verdict) if policy.verdict else ()),
        *of_audits,
        *(each for limit in policy.limits for each in conditions.of_limit(evidence, limit)),
    ]
    unmet = _unmet(findings)
    limited = [row for limit in policy.limits for row in conditions.named_by(evidence, limit)]
    return Decision(
        model_id=evidence.model_id,
        require=policy,
        passed=not unmet,
        unmet=unmet,
        warnings=[each.reason for each in findings if each.outcome == "warning"],
        findings=findings,
        next_step=next_step(evidence, verdict, findings, deciding, passed=not unmet),
        verdict=verdict,
        audits=[audit.seen() for audit in deciding],
        scores=[
            Figure(**dict(row), title=row.title())
            for row in evidence.scores
            if isinstance(row, StoredScore) and (row.role or row in limited)
        ],
    )


def _unmet(findings: Sequence[Finding]) -> list[Unmet]:
    return [
        Unmet.model_validate(dict(f) | {"condition": f.subject, "lack": f.outcome})
        for f in findings
        if f.outcome in get_args(Lack)
    ]
