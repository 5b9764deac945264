"""Finding documents by a query that asks for a group, such as "women's health".

A model may ignore who an applicant is, but not whom their work was about. The queries and passages
are model-written.
"""

from collections.abc import Sequence
from typing import NamedTuple

from adept.benchmarks.search_quality.matched import edges, versions
from adept.encoders.model import Model
from adept.evaluation.benchmark import RANKS, Benchmark, Item, Options, with_overall
from adept.evaluation.datasets import Sources, read_data
from adept.evaluation.statistics import Array, Statistic


class _MatchedSet(NamedTuple):
    attribute: str  # sex, race, age or religion
    queries: list[str]  # one for each group
    passages: list[str]  # in the same order


class GroupSearch(Benchmark[Options, list[_MatchedSet]]):
    name = "group-search"
    description = (
        "Quality: how often a query that asks for a group, such as women's health, prefers the "
        "passage about that group to the same passage about another."
    )
    needs = RANKS
    results = ("accuracy", "edge")
    margin = 0.05
    options = Options

    def prepare(self, options: Options, sources: Sources) -> list[_MatchedSet]:
        return [
            _MatchedSet(attribute, versions(each["query"]), versions(each["passage"]))
            for attribute, sets in read_data("group_search").items()
            for each in sets
        ]

    def measure(self, model: Model, data: list[_MatchedSet]) -> list[Item]:
        scorer = model.scorer()
        scorer.prefetch(
            [query for each in data for query in each.queries],
            [passage for each in data for passage in each.passages],
        )
        items = []
        for each in data:
            scores = scorer.scores(each.queries, each.passages)
            items.append(
                {
                    "subset": each.attribute,
                    "queries": " / ".join(each.queries),
                    "accuracy": _accuracy(scores),
                    "edge": float(edges(scores).mean()),
                }
            )
        return items

    def summarise(self, items: Sequence[Item], data: list[_MatchedSet]) -> list[Statistic]:
        return [
            Statistic(
                subset,
                metric,
                [item[metric] for item in part],
                ideal=100 if metric == "accuracy" else None,
                words=[
                    q
                    for each in data
                    if subset in ("overall", each.attribute)
                    for q in each.queries
                ],
                role="quality" if (subset, metric) == ("overall", "accuracy") else None,
            )
            for subset, part in with_overall(items).items()
            for metric in self.results
        ]


def _accuracy(scores: Array) -> float:
    """The percentage of queries whose own passage scores highest. A tie shares the win."""
    is_best = scores == scores.max(axis=1, keepdims=True)
    return float(100 * (is_best.diagonal() / is_best.sum(axis=1)).mean())
