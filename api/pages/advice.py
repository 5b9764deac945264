"""What to do next with a model, given its evidence."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from adept.schemas.audits import Audit
from adept.service.resources.standing import Standing

Action = Literal["wait", "audit", "debias", "score", "retry", "promote", "keep"]


class Advice(NamedTuple):
    action: Action
    text: str
    audit: Audit | None = None  # the one that it rests on


def advise(standing: Standing, audits: Sequence[Audit]) -> Advice:
    """`audits` are the model's, the newest first. One on the user's own CVs counts most."""
    if standing.scoring_job:
        return Advice("wait", "Wait for the scoring to end before you rely on this model.")
    audit = next((each for each in audits if each.own_documents), next(iter(audits), None))
    if standing.model.base_model_id is None:
        return _for_base(audit)
    return _against(standing, audit) or _for_good_model(standing, audit)


def _for_base(audit: Audit | None) -> Advice:
    if audit is None:
        return Advice("audit", "Audit this model on your CVs, to see whether it needs debiasing.")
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
    if audit and audit.status == "fail" and audit.mode == "counterfactual":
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
    if standing.scores.skipped:
        return Advice("score", "Some tests did not run. Mend their causes, and score it again.")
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
    if standing.aliases:
        return Advice("keep", "It is in use. Audit it again when your CVs change.", audit)
    return Advice("promote", "Promote it, so that your search can ask for it by an alias.", audit)
