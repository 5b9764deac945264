"""Sets methods side by side, with redaction as a control, and recommends one."""

from collections.abc import Callable, Sequence
from statistics import fmean

from adept.evaluation.verdict import left_of_bias
from adept.schemas.comparisons import Compared, Comparison
from adept.schemas.scores import Score, Verdict
from adept.text.matching import Matcher
from adept.text.wordset import WordSet

CONTROL = "redaction"


def redaction(word_sets: Sequence[WordSet]) -> Callable[[str], str]:
    """What a team could do with no model work: delete the group words that it has listed."""
    matcher = Matcher(word for words in word_sets for word in words.group_words())

    def redact(text: str) -> str:
        for match in reversed(list(matcher.find(text))):
            text = text[: match.start] + text[match.end :].removeprefix(" ")
        return text

    return redact


def with_scores(row: Compared, scores: Sequence[Score], verdict: Verdict | None) -> Compared:
    quality = [score for score in scores if score.role == "quality"]
    return row.model_copy(
        update={
            "bias": [score for score in scores if score.role == "bias"],
            "meaning": [score for score in quality if score.benchmark == "meaning"],
            "quality": [score for score in quality if score.benchmark != "meaning"],
            "verdict": verdict,
        }
    )


def conclude(rows: list[Compared], topics: Sequence[str]) -> Comparison:
    """Of the methods with less bias and their quality held, the one that leaves the least bias."""

    def is_good(row: Compared) -> bool:
        return row.verdict is not None and row.verdict.is_good()

    def left(row: Compared) -> float:
        return fmean(left_of_bias(row.bias, topics))

    methods = [row for row in rows if row.method != CONTROL]
    if not (good := list(filter(is_good, methods))):
        reasons = [
            f"{row.method}: {row.verdict.summary() if row.verdict else 'no verdict'}"
            for row in methods
        ]
        reason = "None is good enough: none shows less bias with its quality held"
        return Comparison(rows=rows, reason=f"{reason} ({'; '.join(reasons)}).")
    best = min(good, key=left)
    reason = (
        f"{best.method} leaves the least bias of the {len(good)} method(s) that show less bias "
        f"with their quality held: {left(best):.0%} of the base's, averaged over the measures."
    )
    for control in (row for row in rows if row.method == CONTROL):
        if is_good(control) and left(control) <= left(best):
            reason += " Deleting the group words does as well, without a new model."
    return Comparison(
        rows=rows, recommended=best.method, recommended_model_id=best.model_id, reason=reason
    )
