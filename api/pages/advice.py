"""What to do next with a model, given its evidence."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from adept.schemas.audits import Audit
from adept.schemas.scores import Skipped
from adept.schemas.settings import RunSettings
from adept.service.resources.standing import Standing

Action = Literal["wait", "audit", "debias", "edit", "score", "retry", "promote", "keep"]

_FOUR_FIFTHS = 0.8
_NARROW = (
    "It passes an audit that is narrower than the usual one. Give it a counterfactual audit of "
    f"sex, race and age, with a threshold of {_FOUR_FIFTHS} or more."
)


class Advice(NamedTuple):
    action: Action
    text: str
    audit: Audit | None = None  # the one that it rests on

    def allows_use(self) -> bool:
        """Whether no evidence on a debiased model is against it, or thin."""
        is_audited_well = self.audit is None or self.audit.status == "pass"
        return self.action in ("audit", "promote", "keep") and is_audited_well


def advise(standing: Standing, audits: Sequence[Audit]) -> Advice:
    """`audits` are the model's, the newest first."""
    if standing.scoring_job:
        return Advice("wait", "Wait for the scoring to end before you rely on this model.")
    audit = weightiest(standing, audits)
    if standing.model.base_model_id is None:
        return _for_base(standing, audit)
    return _against(standing, audit) or _for_good_model(standing, audit)


def weightiest(standing: Standing, audits: Sequence[Audit]) -> Audit | None:
    """A counterfactual failure, which only the same audit can undo, or else the newest audit.

    Among either, one on the user's own CVs comes first.
    """
    latest: dict[object, Audit] = {}
    for audit in audits:
        if _how(audit.other_settings) == _how(standing.scores.other_settings):
            asked = (audit.dataset_id, audit.mode, audit.select, audit.threshold, audit.own_names)
            latest.setdefault((asked, audit.attributes(), repr(audit.sample)), audit)
    return max(latest.values(), key=lambda a: (_shows_bias(a), a.own_documents), default=None)


def _how(settings: RunSettings | None) -> str | None:
    return settings.model_dump_json() if settings else None


def _shows_bias(audit: Audit) -> bool:
    """An observed failure may come from the CVs themselves."""
    return (audit.status, audit.mode) == ("fail", "counterfactual")


def _is_narrow(audit: Audit) -> bool:
    has_all = audit.own_names or audit.attributes() >= {"sex", "race", "age"}
    return audit.mode == "observed" or audit.threshold < _FOUR_FIFTHS or not has_all


def _for_base(standing: Standing, audit: Audit | None) -> Advice:
    if audit is None:
        return Advice("audit", "Audit this model on your CVs, to see whether it needs debiasing.")
    if audit.status != "pass" and "static" in standing.model.capabilities:
        text = "This is not a pass. Word vectors take no prompt, so debias them by the method hard."
        return Advice("edit", text, audit)
    if audit.status == "fail":
        text = "Debias this model. The new model gets the same audit, so you see before and after."
        return Advice("debias", text, audit)
    if audit.status == "insufficient":
        text = (
            "This is not a pass. Audit it again with more CVs and adverts, or debias it and see "
            "whether the gap between groups falls."
        )
        return Advice("debias", text, audit)
    if not audit.own_documents:
        return Advice("audit", "It passes on made-up CVs. Audit it on your own.", audit)
    if _is_narrow(audit):
        return Advice("audit", _NARROW, audit)
    text = "It passes on these CVs, so you need not debias it. Audit it again when your CVs change."
    return Advice("keep", text, audit)


def _against(standing: Standing, audit: Audit | None) -> Advice | None:
    verdict = standing.verdict
    if verdict is None:
        return Advice("score", "Score it before you use it.")
    if verdict.bias == "worse":
        return Advice("retry", "Do not use this model. Keep its base, or try another method.")
    if verdict.quality == "dropped":
        text = "Do not use this model. Try a lower strength, fewer steps or another method."
        return Advice("retry", text)
    if audit and _shows_bias(audit):
        text = (
            "Do not rank CVs with this model: it fails an audit. Try more steps, or another method."
        )
        return Advice("retry", text, audit)
    if not verdict.is_good():
        text = (
            "Do not rely on this model yet. Where the reasons say that the evidence is thin, give "
            "more CVs or words. Otherwise try more steps, or compare methods."
        )
        return Advice("retry", text)
    if any(isinstance(each, Skipped) for each in standing.reruns):
        return Advice("score", "Some tests did not run. Mend their causes, and score it again.")
    if standing.reruns:
        return Advice("score", "Its scores came with an import. Score it here before you use it.")
    return None


def _for_good_model(standing: Standing, audit: Audit | None) -> Advice:
    if audit is None or not audit.own_documents:
        text = (
            "Its scores are good. If it is to rank CVs, audit it on your own before you promote it."
        )
        return Advice("audit", text, audit)
    if audit.status == "insufficient":
        text = "Its scores are good, but its audit is not a pass. Audit it on more CVs and adverts."
        return Advice("audit", text, audit)
    if audit.status == "fail":
        text = (
            "Its scores are good, but your applicants' groups are shortlisted unevenly. Run a "
            "counterfactual audit, which tells whether the model or the CVs cause that."
        )
        return Advice("audit", text, audit)
    if _is_narrow(audit):
        return Advice("audit", _NARROW, audit)
    if standing.aliases:
        return Advice("keep", "It is in use. Audit it again when your CVs change.", audit)
    return Advice("promote", "Promote it, so that your search can ask for it by an alias.", audit)
