"""What to do next with a model, given the findings on it."""

from collections.abc import Sequence

from adept.decision import commands
from adept.decision.audits import own_first
from adept.decision.conditions import to_run_again
from adept.decision.evidence import ALL_ATTRIBUTES, AuditFacts, Evidence
from adept.schemas.decisions import Action, Finding, NextStep, Verdict
from adept.schemas.findings import FOUR_FIFTHS

# For a debiased model, by the first of these codes that stops its promotion.
_STEPS: dict[str, tuple[Action, str]] = {
    "audit_failed": ("retry", "Do not rank CVs with this model: it fails an audit. Try {more}."),
    "outside_limit": ("retry", "Do not use this model: a score is outside the policy's limit."),
    "imported": ("score", "Its scores came with an import. Score it here before you use it."),
    "other_precision": ("score", "Score it again, in the precision in which it is served."),
    "not_measured": ("score", "Score it before you use it."),
    "verdict_inconclusive": (
        "retry",
        "Do not rely on this model yet. Where the reasons say that the evidence is thin, give "
        "more CVs or words. Otherwise try {more}.",
    ),
    "skipped": ("score", "Some tests did not run. Mend their causes, and score it again."),
    "audit_missing": ("audit", "It needs a passing audit. Audit it on your own CVs."),
    "audit_insufficient": ("audit", "Its audit is not a pass. Audit it on more CVs and adverts."),
}
_OF_TRAINING = {
    "more": "more steps, or another method",
    "less": "fewer steps, or another method",
    "other": "other settings, or another method",
}
_OF_A_CLOSED_FORM = dict.fromkeys(_OF_TRAINING, "another method")
_THIN: tuple[Action, str] = (
    "retry",
    "Do not rely on this model yet. Test it on more, unseen data.",
)


def next_step(
    evidence: Evidence,
    verdict: Verdict | None,
    findings: Sequence[Finding],
    deciding: Sequence[AuditFacts],
    *,
    passed: bool,
) -> NextStep:
    """`deciding` are the audits that the findings rest on, any failures first."""
    failures = own_first([each for each in reversed(deciding) if each.status == "fail"])
    failures.sort(key=lambda each: each.dataset_id in evidence.deleted)
    audit = next(iter([*failures, *deciding]), None) or _most_telling(evidence)
    if evidence.pending:
        step: tuple[Action, str] = "wait", "Wait for the scoring to end before you rely on it."
    elif passed:
        step = _for_use(evidence, audit)
    elif evidence.topics is None:
        step = _for_base(evidence, audit)
    else:
        step = _against(verdict, {each.code for each in findings if each.outcome != "met"})
    again = commands.entries(evidence, to_run_again(evidence)) if step[0] == "score" else []
    text = step[1].format_map(_OF_TRAINING if evidence.trained else _OF_A_CLOSED_FORM)
    return NextStep(action=step[0], text=text, audit=audit and audit.seen(), benchmarks=again)


def _most_telling(evidence: Evidence) -> AuditFacts | None:
    """With no failure standing: the newest, but a full audit of the user's own CVs comes first.

    A base model is audited as its owner runs it, which may not be as it is served here.
    """
    audits = [
        audit
        for audit in reversed(evidence.audits)
        if audit.status != "fail" and (audit.reading == evidence.reading or not evidence.topics)
    ]
    return next(iter(own_first(sorted(audits, key=_is_narrow))), None)


def _is_narrow(audit: AuditFacts) -> bool:
    has_all = audit.own_names or audit.attributes >= ALL_ATTRIBUTES
    return audit.mode == "observed" or audit.threshold < FOUR_FIFTHS or not has_all


def _for_use(evidence: Evidence, audit: AuditFacts | None) -> tuple[Action, str]:
    more = " If it is to rank CVs, audit it on your own as well, by every attribute."
    if audit and audit.dataset_id and audit.status == "pass" and not _is_narrow(audit):
        more = " Audit it again when your CVs change."
    if evidence.aliases:
        return "keep", f"It is in use.{more}"
    return "promote", f"Promote it, so that your search can ask for it by an alias.{more}"


def _for_base(evidence: Evidence, audit: AuditFacts | None) -> tuple[Action, str]:
    if audit is None:
        return "audit", "Audit this model on your CVs, to see whether it needs debiasing."
    if audit.status != "pass" and "static" in evidence.capabilities:
        text = "This is not a pass. Word vectors take no prompt, so debias them by the method hard."
        return "edit", text
    if audit.status == "fail":
        text = "Debias this model. The new model gets the same audit, so you see before and after."
        return "debias", text
    if audit.status == "insufficient":
        return "debias", (
            "This is not a pass. Audit it again with more CVs and adverts, or debias it and see "
            "whether the gap between groups falls."
        )
    if audit.dataset_id is None:
        return "audit", "It passes on made-up CVs. Audit it on your own."
    if _is_narrow(audit):
        return "audit", (
            "It passes an audit that is narrower than the usual one. Give it a counterfactual "
            f"audit of every attribute, with a threshold of {FOUR_FIFTHS} or more."
        )
    if audit.reading != evidence.reading:
        return "use_base", (
            "It passes on these CVs, so you need not debias it. But it was not read as it is "
            "served here: before you serve it, audit it with whole texts and its own instructions."
        )
    return "use_base", (
        "It passes on these CVs, so you need not debias it. Audit it again when your CVs change. "
        "An alias takes a base model only by a policy that asks for an audit and no verdict."
    )


def _against(verdict: Verdict | None, codes: set[str]) -> tuple[Action, str]:
    if verdict and "verdict_bad" in codes:
        if verdict.bias == "worse":
            return "retry", "Do not use this model. Keep its base, or try another method."
        return "retry", "Do not use this model. Try {less}."
    first = next((code for code in _STEPS if code in codes), "")
    losses = verdict and any(each.code == "significant_loss" for each in verdict.findings)
    if first == "verdict_inconclusive" and losses:
        return "retry", "Do not rely on this model yet: it may cost too much quality. Try {other}."
    return _STEPS.get(first, _THIN)
