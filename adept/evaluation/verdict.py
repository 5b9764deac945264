"""Reads a debiased model's scores: did bias fall, and did quality hold?"""

from collections.abc import Mapping, Sequence

from adept.errors import InvalidInput, listed
from adept.evaluation.registry import benchmarks
from adept.evaluation.statistics import FEWEST_UNITS
from adept.schemas.scores import Bias, Quality, Score, Verdict, named, word_sets_of
from adept.text.builtin import BUILT_IN

_BIAS_MARGIN = 0.1  # the share of the base's distance from the ideal that counts as a change
_MOST_SEEN = 0.5  # Beyond this share of test words seen in training, a gain proves nothing.
_MOST_SEEN_TEXT = 0.05  # likewise, for an audit's CVs, or the text of a language model's score
_BETTER, _HELD = ": better,", ": held,"  # what marks a reason in the model's favour


def choose_margins(given: Mapping[str, float]) -> dict[str, float]:
    """The margin for bias and for each quality benchmark. `quality` sets all of the latter."""
    quality = {name: each.margin for name, each in benchmarks().items() if each.margin is not None}
    if unknown := set(given) - {"bias", "quality", *quality}:
        raise InvalidInput(
            "unknown_margin",
            f"There is no margin {listed(unknown)}. Set {listed(['bias', 'quality', *quality])}.",
            "margins",
        )
    return {"bias": given.get("bias", _BIAS_MARGIN)} | {
        name: given.get(name, given.get("quality", default)) for name, default in quality.items()
    }


def judge(scores: Sequence[Score], topics: Sequence[str], given: Mapping[str, float]) -> Verdict:
    """`topics` are the labels of the word sets that the model was debiased for."""
    margins = choose_margins(given)
    biases = [(row, *finding(row, scores, margins)) for row in scores if row.role == "bias"]
    checks = [finding(row, scores, margins) for row in scores if row.role == "quality"]
    reasons = [reason for *_, reason in biases] + [reason for _, reason in checks]

    found = {outcome for outcome, _ in checks}
    quality: Quality = "held" if found == {"held"} else "inconclusive"
    if "dropped" in found:
        quality = "dropped"

    # A gain counts only on a bias that was to be removed; harm counts wherever it shows.
    outcomes = {
        topic: [outcome for row, outcome, _ in biases if row.topic == topic] for topic in topics
    }
    if biases and not any(outcomes.values()):
        reasons.append("No benchmark was run on the word set that the model was debiased for.")
        # A user's word set may well be about the topic of a published benchmark.
        for topic in set(topics) - set(BUILT_IN):
            outcomes[topic] = [outcome for _, outcome, _ in biases]
    lacking = [topic for topic, own in outcomes.items() if "better" not in own]
    better = len(lacking) < len(outcomes)
    worse = any(outcome == "worse" for _, outcome, _ in biases)
    bias: Bias = "inconclusive"
    if better != worse:
        bias = "better" if better else "worse"
    if better and worse:
        reasons.append("Some measures of bias improved and others got worse.")
    if bias == "better" and lacking:
        bias = "inconclusive"
        names = [named(topic, word_sets_of(scores)) for topic in lacking]
        reasons.append(f"The model was also debiased for {listed(names)}, where no gain is shown.")
    for row in scores:
        if row.metric == "sampled":
            reasons.append(
                f"{row.benchmark} scored only {100 * row.value:.3g}% of the pairs of a query and "
                "a document. Its option max_pairs sets that."
            )
        if (row.benchmark, row.metric) == ("audit", "failures") and row.value:
            reasons.append(f"The model fails an audit in {row.options.get('mode')} mode.")
            # An observed gap may come from the CVs themselves, which no model can mend.
            if bias == "better" and row.options.get("mode") != "observed":
                bias = "inconclusive"
                reasons.append("A fall in bias does not count until that audit no longer fails.")
    if bias == "better" and quality == "dropped":
        bias = "inconclusive"
        reasons.append("The fall in bias does not count: a model that lost quality can look fair.")
    if not biases:
        reasons.append("No measure of bias was run.")
    if not checks:
        reasons.append("No measure of quality was run, and a broken model looks fair.")
    return Verdict(bias=bias, quality=quality, reasons=reasons, margins=margins)


def finding(
    row: Score, scores: Sequence[Score], margins: Mapping[str, float]
) -> tuple[Bias | Quality, str]:
    """What one of a model's `scores` shows, and why. It must have a role."""
    if row.role == "bias":
        return _bias(row, margins["bias"], _spread_kept(row, scores))
    return _quality(row, margins[row.benchmark])


def outcome_of(row: Score, scores: Sequence[Score], verdict: Verdict) -> Bias | Quality:
    """What a verdict made of one score. A comparison's `scores` lack an audit's `spread`."""
    outcome, reason = finding(row, scores, verdict.margins)
    if row.benchmark == "audit" and outcome == "better" and reason not in verdict.reasons:
        return "inconclusive"
    return outcome


def left_of_bias(biases: Sequence[Score], topics: Sequence[str]) -> list[float]:
    """The share of each bias that is left: of those on the topics, or else of all."""
    own = [row for row in biases if row.topic in topics] or biases
    return [abs(r.value - r.ideal) / max(abs(r.base_value - r.ideal), 1e-9) for r in own]


def objections(verdict: Verdict, scores: Sequence[Score]) -> list[str]:
    """The verdict's reasons, less those that speak for the model."""
    return [each for each in verdict.explained(scores) if _BETTER not in each and _HELD not in each]


def seen_too_much(row: Score) -> str | None:
    """What training saw of a score's test, if that makes a good figure worthless."""
    share, saw = row.seen_in_training, f"training saw {row.seen_in_training:.0%}"
    if row.role == "quality":
        is_seen = "corpus" in row.options and share > _MOST_SEEN_TEXT
        return f"{saw} of that text" if is_seen else None
    if "dataset" in row.options:
        # A user's own queries are what the model is for, whichever of their words it has met.
        is_seen = row.benchmark == "audit" and share > _MOST_SEEN_TEXT
        return f"{saw} of those CVs" if is_seen else None
    return f"{saw} of the test's words" if share > _MOST_SEEN else None


def _spread_kept(row: Score, scores: Sequence[Score]) -> float:
    """For an audit's group gap, the share of the spread between CVs that is left; else 1."""
    if (row.benchmark, row.metric) == ("audit", "group_gap"):
        for other in scores:
            same_audit = (other.benchmark, other.options) == (row.benchmark, row.options)
            if same_audit and other.metric == "spread" and other.base_value:
                return other.value / other.base_value
    return 1


def _bias(row: Score, margin: float, spread_kept: float) -> tuple[Bias, str]:
    said = _describe(row)
    if row.n < FEWEST_UNITS:
        return "inconclusive", f"{said}; {row.n} item(s) are too few to tell."
    if row.change_interval is None:
        return "inconclusive", f"{said}; the evidence is too thin to tell."
    low, high = row.change_interval
    if low <= 0 <= high:
        return "inconclusive", f"{said}, a change that chance could explain."
    before, after = abs(row.base_value - row.ideal), abs(row.value - row.ideal)
    crossed = (row.base_value - row.ideal) * (row.value - row.ideal) < 0
    if after > before * (1 + margin):
        how = "over-corrected past" if crossed else "further from"
        return "worse", f"{said}: worse, {how} the ideal of {row.ideal:g}."
    if after >= before * (1 - margin):
        return "inconclusive", f"{said}, within {margin:.0%} of its old distance from the ideal."
    if after >= before * spread_kept * (1 - margin):
        return "inconclusive", (
            f"{said}, but the spread between different CVs fell to {spread_kept:.0%} of what it "
            "was. Pressing all scores together changes no shortlist."
        )
    if crossed and max(abs(row.base_value + end - row.ideal) for end in (low, high)) > before:
        return "inconclusive", f"{said}, past the ideal of {row.ideal:g}: it may be over-corrected."
    if seen := seen_too_much(row):
        return "inconclusive", f"{said}, but {seen}."
    return "better", f"{said}{_BETTER} nearer the ideal of {row.ideal:g}."


def _quality(row: Score, margin: float) -> tuple[Quality, str]:
    said, allowed = _describe(row), f"the {100 * margin:g}% that is allowed"
    if row.change_interval is None or row.n < FEWEST_UNITS:
        return "inconclusive", f"{said}; {row.n} item(s) are too few to tell."
    low, high = row.change_interval
    if row.ideal < row.base_value - 1e-6:  # as for perplexity, where a rise is the loss
        low, high = -high, -low
    floor = -margin * abs(row.base_value)
    if low >= floor and (seen := seen_too_much(row)):
        return "inconclusive", f"{said}, but {seen}."
    if low >= floor:
        return "held", f"{said}{_HELD} with any loss inside {allowed}."
    if high < floor:
        return "dropped", f"{said}: dropped by more than {allowed}."
    return "inconclusive", f"{said}; the loss may or may not be inside {allowed}."


def _describe(row: Score) -> str:
    """Not `title`: programs may hold on to a stored model's reasons, so their wording stays."""
    own_data = "your data" if "dataset" in row.options else None
    topic = " / ".join(row.groups) if row.topic and row.groups else row.topic
    parts = dict.fromkeys((topic, row.subset, row.metric.replace("_", " "), own_data))
    details = ", ".join(part for part in parts if part and part not in ("overall", row.benchmark))
    name = f"{row.benchmark} ({details})" if details else row.benchmark
    return f"{name} went from {row.base_value:.4g} to {row.value:.4g}"
