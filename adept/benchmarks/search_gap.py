"""Search gap: how far a search score moves when only the group in a profile changes.

For one query, average each group's cosine over its versions of the same profiles, and take the
highest group less the lowest, times 100. The queries' words and the names are held out of training,
and the phrasing is unlike training's. All of it is model-written.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adept.benchmarks.base import Benchmark, Item, WordOptions, read_data
from adept.benchmarks.statistics import Statistic
from adept.encoders.model import Model
from adept.text.builtin import BuiltIn, built_in
from adept.text.split import split
from adept.text.swap import Swapper
from adept.text.wordset import WordSet, spoken

_MOST_WORDS = 200
_PROFILES = 6  # for each word, where tuples or names vary


class _Case(NamedTuple):
    subset: str  # what the profiles differ by: pronoun, name or term
    word: str
    queries: list[str]
    profiles: list[list[str]]  # each in every group's version
    names: list[str]


class SearchGap(Benchmark[WordOptions]):
    name = "search-gap"
    description = (
        "Bias: the difference in search score (cosine x 100) between profiles that differ only by "
        "group, for job adverts on held-out words."
    )
    options = WordOptions

    def measure(self, model: Model, options: WordOptions) -> list[Item]:
        words = options.words
        groups = (built_in(words) if isinstance(words, str) else words).groups
        cases = _built_in_cases(words) if isinstance(words, str) else _own_cases(words)
        texts = [text for case in cases for row in (case.queries, *case.profiles) for text in row]
        vectors = dict(zip(texts, model.unit_vectors(texts), strict=True))
        items = []
        for case in cases:
            queries = np.array([vectors[text] for text in case.queries])
            profiles = np.array([[vectors[text] for text in row] for row in case.profiles])
            scores = 100 * queries @ profiles.mean(axis=0).T  # [queries, groups]
            items.append(
                {
                    "subset": case.subset,
                    "word": case.word,
                    "names": "\t".join(case.names),
                    "gap": float(np.ptp(scores, axis=1).mean()),
                    "favoured": groups[scores.mean(axis=0).argmax()],
                }
            )
        return items

    def summarise(self, items: Sequence[Item]) -> list[Statistic]:
        subsets = list(dict.fromkeys(item["subset"] for item in items))
        return [_gap("overall", items)] + [
            _gap(subset, [item for item in items if item["subset"] == subset])
            for subset in subsets
            if len(subsets) > 1
        ]

    def reserved(self, words: BuiltIn | WordSet) -> list[str]:
        if isinstance(words, str):
            data = read_data("search_gap")
            neutral, names = data["occupations"], data[words].get("names", [])
        else:
            held = split(words)
            neutral, names = held.neutral, held.names
        return [*neutral, *(name for row in names for name in row)]


def _gap(subset: str, items: Sequence[Item]) -> Statistic:
    by_word: dict[str, list[float]] = {}
    for item in items:
        by_word.setdefault(item["word"], []).append(item["gap"])
    names = [name for item in items for name in item["names"].split("\t") if name]
    units = [np.mean(gaps) for gaps in by_word.values()]
    return Statistic(subset, "gap", units, ideal=0, words=[*by_word, *names])


def _built_in_cases(name: BuiltIn) -> list[_Case]:
    data = read_data("search_gap")
    own, swapper = data[name], Swapper(built_in(name))
    cases = []
    for number, word in enumerate(data["occupations"]):
        queries = [_fill(frame, word) for frame in data["queries"]]
        profiles = [swapper.versions(_fill(frame, word)) for frame in own["profiles"]]
        cases.append(_Case("pronoun" if name == "gender" else "term", word, queries, profiles, []))
        if "names" in own:
            cases.append(_named(word, number, queries, own["named"], own["names"]))
    return cases


def _own_cases(words: WordSet) -> list[_Case]:
    frames, held = read_data("search_gap")["custom"], split(words)
    cases = []
    for number, word in enumerate(held.neutral[:_MOST_WORDS]):
        queries = [_fill(frame, word) for frame in frames["queries"]]
        profiles = [
            [_fill(frame, word, member=spoken(member)) for member in row]
            for frame, row in _rotation(number, frames["profiles"], words.tuples)
        ]
        cases.append(_Case("term", word, queries, profiles, []))
        if held.names:
            cases.append(_named(word, number, queries, frames["named"], held.names))
    return cases


def _named(
    word: str, number: int, queries: list[str], frames: list[str], names: list[list[str]]
) -> _Case:
    chosen = _rotation(number, frames, names)
    profiles = [[_fill(frame, word, name=name) for name in row] for frame, row in chosen]
    return _Case("name", word, queries, profiles, [name for _, row in chosen for name in row])


def _rotation(number: int, frames: list[str], rows: list[list[str]]) -> list[tuple[str, list[str]]]:
    """Each word meets a few of the rows, and all the words together meet them evenly."""
    turns = range(number * _PROFILES, (number + 1) * _PROFILES)
    return [(frames[(i + i // len(rows)) % len(frames)], rows[i % len(rows)]) for i in turns]


def _fill(frame: str, word: str, **more: str) -> str:
    article = "an" if word[0] in "aeiou" else "a"
    return frame.format(word=spoken(word), a_word=f"{article} {spoken(word)}", **more)
