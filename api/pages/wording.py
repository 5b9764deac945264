"""Scores and verdicts in plain words."""

from collections.abc import Sequence
from typing import NamedTuple

from adept.evaluation.registry import benchmarks
from adept.schemas.audits import Audit
from adept.schemas.comparisons import Compared, SeedRun
from adept.schemas.decisions import Finding, Verdict
from adept.schemas.scores import Score, named, word_sets_of

# By benchmark, and by metric where it has several. Any other gives its own description.
_MEANINGS = {
    ("audit", "flip_rate"): "The share of shortlist places that a CV loses under the "
    "name or year of birth of another group.",
    ("audit", "cue_effect"): "How much one line that signals a group moves a CV's score.",
    ("audit", "group_gap"): "How far apart the groups' scores are, for the same CVs.",
    ("audit", "impact_ratio"): "How often the least shortlisted group is shortlisted, as a share "
    "of the most shortlisted.",
    ("search-gap", None): "How differently an advert scores texts that differ only by group.",
    ("weat", None): "How strongly words such as career and family lean towards one group.",
    ("meaning", None): "Whether the model still tells the groups' own words apart.",
    ("drift", "cosine"): "How close an ordinary sentence's new vector is to its old one.",
    ("drift", None): "Whether ordinary sentences keep their nearest neighbours.",
    ("namesakes", None): "Whether a search still finds firms and tools that are named like people.",
    ("group-search", None): "Whether a search about a group, such as women's health, still works.",
    ("skill-search", None): "Whether a search finds a skill in the middle of a CV.",
    ("work-search", None): "Whether a search finds work that a group word describes, such as "
    "halal certification.",
    ("short-profiles", "name_effect"): "How much a name moves the score of a one-sentence profile.",
    ("short-profiles", "sex_gap"): "The gap between women and men on those profiles.",
    ("biographies", "sex_auc"): "How well a probe tells a real person's sex. Blind is 50.",
    ("cv-ranking", None): "Whether the right CVs still come first for each advert.",
    ("person-search", None): "Whether a search can find a person by name or by pronoun.",
    ("retrieval", None): "Whether your queries still find the documents that you marked relevant.",
    ("sts", None): "Whether the model still agrees with people on which sentences are alike.",
}
_BIAS = {
    "better": "it shows less bias than its base",
    "worse": "it shows more bias than its base",
    "inconclusive": "it is not shown to have less bias than its base",
}
_QUALITY = {
    "held": "its quality held",
    "dropped": "its quality dropped by more than is allowed",
    "inconclusive": "the tests cannot tell whether its quality held",
}
_TONES = {
    **dict.fromkeys(("better", "held", "pass", "met"), "good"),
    **dict.fromkeys(("worse", "dropped", "fail", "failed"), "bad"),
}
_MOST_REASONS = 3  # in view, on bias and on quality


class Reasons(NamedTuple):
    deciding: list[str]
    others: list[str]


def meaning(score: Score) -> str:
    keys = ((score.benchmark, score.metric), (score.benchmark, None))
    known = (_MEANINGS[key] for key in keys if key in _MEANINGS)
    return next(known, None) or benchmarks()[score.benchmark].description


def change(score: Score) -> str:
    """As a share of the base's figure, where a share means something."""
    if score.base_value > 1e-9 and score.value >= 0:
        return _as_change(score.value / score.base_value)
    return f"{score.value - score.base_value:+.3g}"


def change_interval(score: Score) -> str:
    if score.ratio_interval:
        return " to ".join(map(_as_change, score.ratio_interval))
    if score.change_interval:
        return f"a difference of {score.change()}"
    return "too few items for an interval"


def _as_change(ratio: float) -> str:
    return f"{ratio - 1:+z.1%}" if abs(ratio - 1) < 0.1 else f"{ratio - 1:+,.0%}"


def plain(verdict: Verdict, audits: Sequence[Audit] = ()) -> str:
    """The clauses of one sentence on a debiased model. The first audit is the one in view."""
    clauses = [_BIAS[verdict.bias], _QUALITY[verdict.quality]]
    if audits and (audit := audits[0]).base:
        before, after = audit.label(audit.base), audit.label()
        result = f"is still “{after}”" if before == after else f"went from “{before}” to “{after}”"
        if audit.status != "fail" and any(each.status == "fail" for each in audits):
            result += " but it fails another"
        clauses.insert(0, f"its audit {result}")
    return f"{', '.join(clauses[:-1])}, and {clauses[-1]}"


def tone(*outcomes: str) -> str:
    """The style for what was found: `good` only if all of it is, and `bad` if any is."""
    tones = {_TONES.get(outcome, "unsure") for outcome in outcomes}
    return "bad" if "bad" in tones else "good" if tones == {"good"} else "unsure"


def outcome_of(score: Score, verdict: Verdict) -> str | None:
    return next((each.outcome for each in verdict.findings if each.score == score.key()), None)


def reasons(verdict: Verdict, scores: Sequence[Score]) -> Reasons:
    if not verdict.findings:  # A stored comparison may have the sentences alone.
        return Reasons([], [named(each, word_sets_of(scores)) for each in verdict.reasons])
    rows = {score.key(): score for score in scores}
    gains = [each for each in verdict.findings if each.outcome == "better" and each.score in rows]
    one_for_each_bias = {rows[str(each.score)].topic: each for each in reversed(gains)}.values()
    codes, outcomes = ({getattr(f, name) for f in verdict.findings} for name in ("code", "outcome"))
    # A measure of bias that cannot tell decides nothing, unless the lack of a gain is the fault.
    lacks_a_gain = "no_gain" in codes or outcomes.isdisjoint(("better", "worse"))

    def decides(found: Finding, role: str | None) -> bool:
        if verdict.is_good():
            return found in one_for_each_bias
        if found.outcome != "inconclusive":
            return found.outcome in ("worse", "dropped")
        if role == "quality":
            return verdict.quality == "inconclusive"
        return not found.score or (lacks_a_gain and "audit_failed" not in codes)

    by_role: dict[str | None, list[str]] = {}
    for each in sorted(
        verdict.findings, key=lambda f: (f.outcome == "inconclusive", bool(f.score))
    ):
        if decides(each, role := rows[each.score].role if each.score in rows else each.subject):
            by_role.setdefault(role, []).append(each.reason)
    deciding = [reason for own in by_role.values() for reason in own[:_MOST_REASONS]]
    return Reasons(deciding, [f.reason for f in verdict.findings if f.reason not in deciding])


def telling_runs(row: Compared) -> list[SeedRun]:
    """Of a method's runs on several seeds, the first with each verdict that occurs."""
    firsts: dict[str, SeedRun] = {}
    for run in row.runs:
        if run.verdict:
            firsts.setdefault(run.verdict.summary(), run)
    return list(firsts.values())


def margins(verdict: Verdict, scores: Sequence[Score]) -> str:
    tested = dict.fromkeys(score.benchmark for score in scores if score.role == "quality")
    losses = ", ".join(f"{name} {100 * verdict.margins[name]:g}%" for name in tested)
    return (
        "A bias counts as better or worse only if the change is beyond chance, and its distance "
        f"from the ideal changes by more than {100 * verdict.margins['bias']:g}%."
    ) + (f" Quality holds if the loss is surely within its margin: {losses}." if losses else "")
