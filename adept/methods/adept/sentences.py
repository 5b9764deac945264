"""Gathers a word set's corpus sentences for either recipe, and says what the corpus lacks."""

from collections.abc import Iterable, Iterator

from adept.errors import listed
from adept.methods.adept.params import AdeptParams
from adept.methods.base import Task
from adept.text.collect import Collection, collect
from adept.text.matching import Matcher, both_numbers
from adept.text.wordset import WordSet


def gather(task: Task, words: WordSet, params: AdeptParams) -> Collection:
    if task.corpus is None:
        return Collection()
    found = collect(
        _reporting(task, task.corpus),
        words,
        reserved=Matcher(both_numbers(task.reserved)),
        min_sentences=params.min_sentences,
        max_sentences=params.max_sentences,
        seed=task.seed,
    )
    outcome = "left out" if params.recipe == "paper" else "trained on templates"
    if found.dropped_tuples:
        task.warnings.append(
            f"The corpus has under {params.min_sentences} usable sentence(s) for a word of these "
            f"tuples, which are {outcome}: {listed(map('/'.join, found.dropped_tuples), 50)}."
        )
    if found.missing_neutral:
        task.warnings.append(
            f"The corpus has no usable sentence for these neutral words, which are {outcome}: "
            f"{listed(found.missing_neutral, 50)}."
        )
    return found


def _reporting(task: Task, corpus: Iterable[str]) -> Iterator[str]:
    for number, text in enumerate(corpus):
        if number % 1000 == 0:
            task.progress("collecting", 0, 0)
        yield text
