"""Debias and evaluate a model in this process. The service's jobs are made of the same steps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adept.benchmarks import Choice, Wanted, benchmarks, choose_benchmarks
from adept.benchmarks.datasets import Sources
from adept.benchmarks.trial import Trial
from adept.benchmarks.verdict import FEWEST_UNITS, choose_margins, judge
from adept.checkpoint import Checkpoints
from adept.encoders.adapter import Adapter, stacked
from adept.encoders.capabilities import require
from adept.encoders.model import Base, Model
from adept.encoders.vectors import Vectors
from adept.errors import AdeptError, InvalidInput, UnknownWords, listed
from adept.methods import choose_method
from adept.methods.base import Task
from adept.progress import Progress, silent
from adept.schemas.scores import Evaluation, Skipped
from adept.text.builtin import BUILT_IN, BuiltIn
from adept.text.exposure import Exposure
from adept.text.matching import Matcher, both_numbers
from adept.text.split import label, split
from adept.text.wordset import WordSet


@dataclass(frozen=True)
class Debiased:
    """An adapter, and what scoring needs to know of its training."""

    adapter: Adapter
    params: dict[str, Any]
    words: list[BuiltIn | WordSet]
    exposure: Exposure
    warnings: list[str]
    corpus_report: list[dict[str, Any]]


def debias(
    encoder: Base,
    words: BuiltIn | WordSet | Sequence[BuiltIn | WordSet],
    *,
    corpus: Iterable[str] | None = None,
    method: str = "adept",
    params: Mapping[str, Any] | None = None,
    seed: int = 0,
    start: Debiased | None = None,
    progress: Progress = silent,
    _checkpoints: Checkpoints | None = None,  # the service's; not public
) -> Debiased:
    """Train an adapter. `corpus` yields sentences, and is read once for each word set.

    Given an earlier result as `start`, training goes on from it, and the adapter holds both.
    """
    chosen, parsed = choose_method(method, params or {})
    require(encoder.capabilities, parsed.needs() or chosen.needs, method)
    word_sets = [words] if isinstance(words, str | WordSet) else list(words)
    parsed.check_inputs(len(word_sets), has_corpus=corpus is not None)
    check_corpus(encoder.capabilities, has_corpus=corpus is not None)
    if isinstance(corpus, str | Path):
        message = "Give the corpus as its sentences: a list, or an open file with one on each line."
        raise InvalidInput("invalid_value", message, "corpus")
    if corpus is not None and len(word_sets) > 1 and iter(corpus) is corpus:
        corpus = list(corpus)
    train, reserved = hold_out(word_sets)
    before = start.adapter if start else None
    task = Task(encoder.after(before), train, reserved, corpus, seed, progress, _checkpoints)
    task.exposure.fingerprints.update(start.exposure.fingerprints if start else ())
    task.warnings.extend(w for each in word_sets for w in _check_size(each))
    if claimed := [word for each in word_sets for word in _claimed(each, word_sets)]:
        task.warnings.append(
            f"Not trained as neutral, as they belong to another set's group: {listed(claimed)}."
        )
    for each in train:
        task.exposure.add_terms(each.neutral * chosen.reads_neutral_words + each.group_words())
        task.warnings.extend(_check_vocabulary(encoder, each))
    adapter, used = chosen.fit(task, parsed)
    adapter = stacked(before, adapter) or adapter
    word_sets = [w for w in (start.words if start else []) if w not in word_sets] + word_sets
    return Debiased(
        adapter, used.model_dump(), word_sets, task.exposure, task.warnings, task.corpus_report
    )


def evaluate(
    encoder: Base,
    debiased: Debiased | None = None,
    *,
    benchmarks: Sequence[Wanted] | None = None,
    margins: Mapping[str, float] | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score the base model or, given `debiased`, that model beside the base, with a verdict.

    The options `dataset` and `corpus` are paths: of a folder in BEIR's layout, or of a file.
    """
    sources = Sources.from_environment()
    margins = choose_margins(margins or {})
    model = Model(encoder, debiased.adapter if debiased else None, progress)
    result = Evaluation(scores=[], skipped=[], verdict=None)

    def skip(choice: Choice, error: AdeptError) -> None:
        name, options = choice.benchmark.name, choice.options.shown()
        result.skipped.append(Skipped(benchmark=name, options=options, reason=error.message))

    words, exposure = (debiased.words, debiased.exposure) if debiased else ([], Exposure())
    for choice in choose_benchmarks(benchmarks, words, encoder.capabilities):
        try:
            trial = Trial(choice, encoder.capabilities, sources)
        except AdeptError as error:
            skip(choice, error)
            continue
        try:
            base = trial.measure(model.base)
        except UnknownWords as error:
            skip(choice, error)
            continue
        result.scores += trial.score(trial.measure(model) if debiased else base, base, exposure)
    if debiased and result.scores:
        result.verdict = judge(result.scores, list(map(label, debiased.words)), margins)
    return result


def check_corpus(capabilities: Sequence[str], *, has_corpus: bool) -> None:
    if has_corpus and "static" in capabilities:
        message = "Word vectors are debiased from a word set alone. Leave the corpus out."
        raise InvalidInput("corpus_unused", message, "corpus")


def hold_out(word_sets: Sequence[BuiltIn | WordSet]) -> tuple[list[WordSet], list[str]]:
    """The word sets to train on, and the words reserved for scoring, which none of them has."""
    if not word_sets or any(isinstance(each, str) and each not in BUILT_IN for each in word_sets):
        raise InvalidInput("unknown_words", f"Give a word set, or {listed(BUILT_IN)}.", "words")
    reserved = [
        word for each in word_sets for test in benchmarks().values() for word in test.reserved(each)
    ]
    held = Matcher(both_numbers(reserved))
    train = []
    for each in word_sets:
        words, claimed = split(each).train, set(_claimed(each, word_sets))
        neutral = [w for w in words.neutral if not held.occurs_in(w) and w not in claimed]
        names = [row for row in words.names if not any(map(held.occurs_in, row))]
        if not neutral:
            raise InvalidInput(
                "too_few_words",
                f"No neutral word is left to train on: each of {listed(words.neutral)} contains a "
                "word that is held out for scoring, or is in another set's group. Add at least 1 "
                "unrelated neutral word.",
                "words",
            )
        train.append(words.model_copy(update={"neutral": neutral, "names": names}))
    return train, reserved


def _claimed(words: BuiltIn | WordSet, word_sets: Sequence[BuiltIn | WordSet]) -> list[str]:
    """The neutral words of one set that belong to a group of another."""
    others = [split(each).train for each in word_sets if each != words]
    grouped = Matcher(word for each in others for word in each.group_words())
    return [word for word in split(words).train.neutral if grouped.occurs_in(word)]


def _check_size(words: BuiltIn | WordSet) -> list[str]:
    if isinstance(words, str):
        return []
    held, tuples = len(split(words).neutral), len(words.definitional or words.tuples)
    warning = (
        f"A verdict needs {FEWEST_UNITS} held-out neutral words and {FEWEST_UNITS} tuples. This "
        f"word set holds out {held}, a fifth of its neutral words, and has {tuples} tuple(s)."
    )
    return [warning] if min(held, tuples) < FEWEST_UNITS else []


def _check_vocabulary(encoder: Base, words: WordSet) -> list[str]:
    terms = list(dict.fromkeys(words.group_words() + words.neutral))
    if isinstance(encoder, Vectors):
        lacking = [term for term in terms if encoder.row(term) is None]
        return [f"The vectors lack these words: {listed(lacking, 50)}."] if lacking else []

    def spelling(row: list[str]) -> list[tuple[int, ...]]:
        return [tuple(text.ids) for text in encoder.tokenize(row)]

    if all(len(set(spelling(row))) == 1 for row in words.tuples):
        raise InvalidInput(
            "unreadable_words",
            "The model reads the words of every tuple as the same tokens, and at least 1 tuple "
            "must differ. Choose a model for the language of the word set.",
            "words",
        )
    unknown = [
        term
        for term, ids in zip(terms, spelling(terms), strict=True)
        if encoder.tokenize.unknown_id in ids
    ]
    return [f"The model's vocabulary cannot spell: {listed(unknown, 50)}."] if unknown else []
