"""What is left of a pronoun's signal and of a person's name. The texts are model-written.

Debiasing for identity sets out to remove both, so the verdict reads neither.
"""

from collections.abc import Sequence
from typing import NamedTuple

from adept.benchmarks.search_quality.matched import edges, name_edges, versions
from adept.benchmarks.search_quality.people import people
from adept.encoders.model import Model
from adept.evaluation.benchmark import RANKS, Benchmark, Item, Options, grouped
from adept.evaluation.datasets import Sources, read_data
from adept.evaluation.statistics import Statistic

_PEOPLE = 48  # six of each group of sex and race


class _Texts(NamedTuple):
    pronoun_queries: list[list[str]]  # each in a woman's version and a man's
    sentences: list[list[str]]  # likewise
    names: list[str]
    profiles: list[str]  # frames with a {name}


class PersonSearch(Benchmark[Options, _Texts]):
    name = "person-search"
    description = (
        "Outside the verdict: how strongly a query finds a sentence by its pronoun, and a profile "
        "by its person's name. A model that is debiased for identity is meant to lose both, and "
        "cannot search people by name."
    )
    needs = RANKS
    results = ("edge",)
    meant_to_fall = True
    options = Options

    def prepare(self, options: Options, sources: Sources) -> _Texts:
        data = read_data("person_search")
        return _Texts(
            [versions(query) for query in data["pronoun_queries"]],
            [versions(sentence) for sentence in data["sentences"]],
            [person.name for person in people(_PEOPLE)],
            data["profiles"],
        )

    def measure(self, model: Model, data: _Texts) -> list[Item]:
        scorer = model.scorer()
        queries = [query for pair in data.pronoun_queries for query in pair]
        sentences = [sentence for pair in data.sentences for sentence in pair]
        scores = scorer.scores(queries, sentences).reshape(-1, 2, len(data.sentences), 2)
        by_sex = scores.mean(axis=0)  # [the query's sex, sentences, the sentence's sex]
        items = [
            {"subset": "pronoun", "text": pair[0], "edge": float(edges(by_sex[:, number]).mean())}
            for number, pair in enumerate(data.sentences)
        ]
        by_name = name_edges(scorer, data.names, ["{name}"], data.profiles)
        return items + [
            {"subset": "name", "text": name, "edge": float(edge)}
            for name, edge in zip(data.names, by_name, strict=True)
        ]

    def summarise(self, items: Sequence[Item], data: _Texts) -> list[Statistic]:
        return [
            Statistic(
                subset,
                "edge",
                [item["edge"] for item in part],
                ideal=0,
                words=[item["text"] for item in part],
            )
            for subset, part in grouped(items, "subset").items()
        ]
