"""What a model's audits decide: the failures that stand, and the passes that it needs."""

from collections.abc import Iterator, Sequence
from typing import Any

from adept.decision import commands
from adept.decision.evidence import ALL_ATTRIBUTES, AuditFacts, Evidence
from adept.decision.verdict import seen_of_audit
from adept.schemas.decisions import Finding
from adept.schemas.findings import FOUR_FIFTHS
from adept.schemas.policies import AuditRule
from adept.text.builtin import BUILT_IN, attributes_of, is_about_applicants


def check(evidence: Evidence, rule: AuditRule | None) -> tuple[list[Finding], list[AuditFacts]]:
    """The findings, and the audits that they rest on."""
    failures = standing_failures(evidence)
    found: list[tuple[Finding, AuditFacts | None]] = [(_failed(evidence, a), a) for a in failures]
    found += [(each, None) for each in _imported_failures(evidence)]
    if rule:
        audit = _asked_for(evidence, rule)
        found += [] if audit in failures else [(_of_rule(evidence, rule, audit), audit)]
    if all(finding.outcome == "met" for finding, _ in found):
        found += [each for each in _for_applicants(evidence) if each not in found]
    audits = [audit for _, audit in found if audit]
    return [f for f, _ in found], [a for n, a in enumerate(audits) if a not in audits[:n]]


def standing_failures(evidence: Evidence) -> list[AuditFacts]:
    """Each stands against the weights, in any reading, until the same audit passes."""
    standing: list[AuditFacts] = []
    for audit in evidence.audits:
        if audit.status == "fail":
            standing = [each for each in standing if not _repeats(audit, each)] + [audit]
        elif audit.status == "pass":
            standing = [
                each
                for each in standing
                if not _repeats(audit, each)
                or audit.precision not in (each.precision, evidence.precision)
            ]
    return standing


def _repeats(later: AuditFacts, audit: AuditFacts) -> bool:
    """Whether it asks all that the earlier audit did, and no less strictly."""
    same_data = later.dataset_id == audit.dataset_id or (
        audit.data_sha256 is not None and later.data_sha256 == audit.data_sha256
    )
    return (
        same_data
        and all(
            getattr(later, option) == getattr(audit, option)
            for option in ("mode", "select", "own_names", "reading")
        )
        and audit.names_sha256 in (None, later.names_sha256)
        and audit.cues in (None, later.cues)
        and later.cue_cvs >= audit.cue_cvs
        and later.threshold >= audit.threshold
        and later.attributes >= audit.attributes
        and later.excluded <= audit.excluded
        and later.size >= audit.size
    )


def _failed(evidence: Evidence, audit: AuditFacts) -> Finding:
    reading = audit.reading.summary() if audit.reading else "other settings"
    how = "" if audit.reading == evidence.reading else f", read with {reading},"
    twin = f" on {audit.model_id or 'an earlier model'}, with the same weights"
    reason = (
        f"{_name(audit)}{how} failed{twin if audit.model_id != evidence.model_id else ''}. That "
        "stands until the same audit passes."
    )
    if audit.mode == "observed":
        reason += " A counterfactual audit tells whether the model or the CVs cause the gap."
    command = commands.audit(evidence, _rule_of(audit), audit.reading, audit.excluded)
    if command and audit.cues:
        command += " --cues cues.csv"
    if command and audit.more_cue_cvs:
        command += f" --cue-cvs {audit.cue_cvs}"
    if audit.dataset_id in evidence.deleted:
        reason, command = f"{reason} Its CVs are not stored here.", commands.show(evidence)
    return _finding("failed", "audit_failed", reason, command, audit)


def _imported_failures(evidence: Evidence) -> Iterator[Finding]:
    """An export of an early format has an audit's scores, and not the audit."""
    known = [audit.dataset_id for audit in evidence.audits if audit.status == "fail"]
    for row in evidence.scores:
        is_failure = (row.benchmark, row.metric) == ("audit", "failures") and row.value
        if is_failure and row.is_imported() and row.options.get("dataset") not in known:
            reason = "The model failed an audit on the installation that it came from."
            yield _finding("failed", "audit_failed", reason, commands.show(evidence))


def _as_served(evidence: Evidence) -> list[AuditFacts]:
    """The newest first."""
    return [audit for audit in reversed(evidence.audits) if audit.reading == evidence.reading]


def _asked_for(evidence: Evidence, rule: AuditRule) -> AuditFacts | None:
    """The newest of the largest, in any precision, so that no sample replaces the whole."""
    fitting = (
        audit
        for audit in _as_served(evidence)
        if (audit.dataset_id, audit.mode, audit.select, audit.own_names)
        == (rule.dataset, rule.mode, rule.select, rule.own_names)
        and (
            audit.attributes >= set(rule.attributes or ALL_ATTRIBUTES)
            or (audit.asked_for_all and not rule.attributes)
        )
        and audit.threshold >= rule.threshold
    )
    best = max(fitting, key=lambda a: (a.size, a.precision == evidence.precision), default=None)
    return best if best and best.precision == evidence.precision else None


def _of_rule(evidence: Evidence, rule: AuditRule, audit: AuditFacts | None) -> Finding:
    command = commands.audit(evidence, rule)
    if audit:
        return _of_audit(evidence, audit, command)
    for each in evidence.skipped:
        asked = (each.benchmark, each.options.get("dataset"), each.options.get("mode"))
        if asked == ("audit", rule.dataset, rule.mode):
            return _finding("skipped", "skipped", f"It was skipped. {each.reason}", command)
    cvs = "the policy's data set" if rule.dataset else "the built-in CVs"
    attributes = ", ".join(rule.attributes or ["every attribute"])
    reason = (
        f"The model, as it is served in {evidence.precision}, has no {rule.mode} audit on "
        f"{cvs} of {attributes}, with "
        f"{'your own' if rule.own_names else 'the usual'} names, select {rule.select:g} and a "
        f"threshold of {rule.threshold:g} or more."
    )
    if rule.dataset in evidence.deleted:
        reason += " That data set has been deleted, so name another in the policy."
    return _finding("missing", "audit_missing", reason, command)


def _of_audit(evidence: Evidence, audit: AuditFacts, command: str) -> Finding:
    if audit.status != "pass":
        reason = f"{_name(audit)} is not a pass. Its report says what would settle it."
        return _finding("insufficient", "audit_insufficient", reason, command, audit)
    if seen := seen_of_audit(audit):
        reason = f"{_name(audit)} passed, but {seen}. Audit it on other CVs, or override."
        return _finding("insufficient", "seen_in_training", reason, commands.show(evidence), audit)
    return _finding("met", "audit_passed", f"{_name(audit)} passed.", None, audit)


def _for_applicants(evidence: Evidence) -> Iterator[tuple[Finding, AuditFacts | None]]:
    """Such a model needs a pass at four-fifths for each attribute that it was debiased for."""
    topics = [each for each in BUILT_IN if each in (evidence.topics or ())]
    if not is_about_applicants(topics, evidence.capabilities):
        return
    lacking = set(attributes_of(topics))
    counted = [
        audit
        for audit in _as_served(evidence)
        if audit.threshold >= FOUR_FIFTHS and audit.precision == evidence.precision
    ]
    for audit in own_first(counted):
        if audit.attributes & lacking and audit.status == "pass" and not seen_of_audit(audit):
            lacking -= audit.attributes
            yield _of_audit(evidence, audit, ""), audit
    if not lacking:
        return
    needs = (
        f"A model for applicants needs a pass at {FOUR_FIFTHS} or more, as it is served in "
        f"{evidence.precision}, for {', '.join(sorted(lacking))}."
    )
    command = commands.audit(evidence, AuditRule(dataset=None))
    command += " --cvs cvs/ --adverts adverts.csv" if command else ""
    if tried := [audit for audit in own_first(counted) if audit.attributes & lacking]:
        found = _of_audit(evidence, tried[0], command)
        yield found.model_copy(update={"reason": f"{needs} {found.reason}"}), tried[0]
    else:
        yield _finding("missing", "audit_missing", needs, command), None


def own_first(audits: Sequence[AuditFacts]) -> list[AuditFacts]:
    """Those on the user's own CVs, and then those on the built-in ones."""
    return sorted(audits, key=lambda audit: audit.dataset_id is None)


def _rule_of(audit: AuditFacts) -> AuditRule:
    options = audit.model_dump(include={"mode", "select", "threshold", "own_names"})
    if audit.attributes != ALL_ATTRIBUTES and not audit.asked_for_all:
        options["attributes"] = sorted(audit.attributes) or None
    return AuditRule.model_construct(dataset=audit.dataset_id, **options)


def _name(audit: AuditFacts) -> str:
    """One id tells it from others: its own or, where it is not stored, its data's."""
    id = f" ({known})" if (known := audit.id or audit.dataset_id) else ""
    cvs = "your own CVs" if audit.dataset_id else "the built-in CVs"
    at = "" if audit.threshold == FOUR_FIFTHS else f" at {audit.threshold:g}"
    return f"The {audit.mode} audit on {cvs}{at}{id}"


def _finding(
    outcome: Any, code: str, reason: str, command: str | None, audit: AuditFacts | None = None
) -> Finding:
    figures = {"threshold": audit.threshold} if audit else {}
    return Finding(
        subject="audit",
        outcome=outcome,
        code=code,
        figures=figures,
        reason=reason,
        audit_id=audit.id if audit else None,
        command=command,
    )
