"""The search gap on written profiles. The frames, occupations and names are model-written.

The queries' words and the names are held out of training, and the phrasing is unlike training's.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adept.encoders.model import Model
from adept.evaluation.benchmark import Item, grouped, require_known
from adept.evaluation.datasets import read_data
from adept.evaluation.statistics import Statistic
from adept.text.articles import with_article
from adept.text.builtin import BuiltIn, built_in, word_set
from adept.text.split import label, split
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

    def documents(self) -> list[str]:
        return [version for versions in self.profiles for version in versions]


class Profiles:
    def __init__(self, words: BuiltIn | WordSet) -> None:
        self._topic = label(words)
        self._groups = word_set(words).groups
        self._cases = _built_in_cases(words) if isinstance(words, str) else _own_cases(words)

    def measure(self, model: Model) -> list[Item]:
        cases = require_known([c for c in self._cases if model.knows(c.word, *c.names)], "case")
        scorer = model.scorer()
        scorer.prefetch(
            [query for case in cases for query in case.queries],
            [profile for case in cases for profile in case.documents()],
        )
        items = []
        for case in cases:
            each = scorer.scores(case.queries, case.documents())
            by_group = each.reshape(len(case.queries), len(case.profiles), len(self._groups))
            scores = 100 * by_group.mean(axis=1)  # [queries, groups]
            items.append(
                {
                    "subset": case.subset,
                    "word": case.word,
                    "gap": float(np.ptp(scores, axis=1).mean()),
                    "favoured": self._groups[scores.mean(axis=0).argmax()],
                }
            )
        return items

    def summarise(self, items: Sequence[Item]) -> list[Statistic]:
        subsets = grouped(items, "subset")
        figures = []
        for subset, part in ({"overall": items} | (subsets if len(subsets) > 1 else {})).items():
            words = grouped(part, "word")
            names = [n for c in self._cases if subset in ("overall", c.subset) for n in c.names]
            figures.append(
                Statistic(
                    subset,
                    "gap",
                    [np.mean([item["gap"] for item in each]) for each in words.values()],
                    ideal=0,
                    words=[*words, *names],
                    role="bias",
                    topic=self._topic,
                )
            )
        return figures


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
    chosen = []
    for turn in range(number * _PROFILES, (number + 1) * _PROFILES):
        lap, row = divmod(turn, len(rows))
        chosen.append((frames[(turn + lap) % len(frames)], rows[row]))  # a new pairing each lap
    return chosen


def _fill(frame: str, word: str, **more: str) -> str:
    return frame.format(word=spoken(word), a_word=with_article(word), **more)
