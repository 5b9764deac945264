"""Debias and evaluate a model in this process. The service's jobs are made of the same steps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adept.adapters import Adapter, stacked
from adept.encoders.model import Base, Model
from adept.errors import AdeptError, InvalidInput, UnknownWords, listed
from adept.evaluation.datasets import Sources
from adept.evaluation.paired import PairedBenchmark
from adept.evaluation.registry import Choice, Wanted, choose_benchmarks
from adept.evaluation.verdict import choose_margins, judge
from adept.methods.base import Task
from adept.progress import Progress, silent
from adept.schemas.scores import Evaluation, Skipped
from adept.text.builtin import BuiltIn
from adept.text.exposure import Exposure
from adept.text.split import label
from adept.text.wordset import WordSet
from adept.training.checkpoint import Checkpoints
from adept.training.held_out import check_method, check_size, check_vocabulary, claimed, hold_out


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
    word_sets = [words] if isinstance(words, str | WordSet) else list(words)
    chosen, parsed = check_method(
        method, params or {}, encoder.capabilities, len(word_sets), has_corpus=corpus is not None
    )
    if isinstance(corpus, str | Path):
        message = "Give the corpus as its sentences: a list, or an open file with one on each line."
        raise InvalidInput("invalid_value", message, "corpus")
    if corpus is not None and len(word_sets) > 1 and iter(corpus) is corpus:
        corpus = list(corpus)
    train, reserved = hold_out(word_sets)
    before = start.adapter if start else None
    task = Task(encoder.after(before), train, reserved, corpus, seed, progress, _checkpoints)
    task.exposure.fingerprints.update(start.exposure.fingerprints if start else ())
    task.warnings.extend(w for each in word_sets for w in check_size(each))
    if taken := [word for each in word_sets for word in claimed(each, word_sets)]:
        task.warnings.append(
            f"Not trained as neutral, as they belong to another set's group: {listed(taken)}."
        )
    for each in train:
        task.exposure.add_terms(each.neutral * chosen.reads_neutral_words + each.group_words())
        task.warnings.extend(check_vocabulary(encoder, each))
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
            paired = PairedBenchmark(choice, encoder.capabilities, sources)
        except AdeptError as error:
            skip(choice, error)
            continue
        try:
            base = paired.measure(model.base)
        except UnknownWords as error:
            skip(choice, error)
            continue
        result.scores += paired.score(paired.measure(model) if debiased else base, base, exposure)
    if debiased and result.scores:
        result.verdict = judge(result.scores, list(map(label, debiased.words)), margins)
    return result
