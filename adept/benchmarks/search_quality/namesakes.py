"""Finding employers, colleges and tools that are named like people.

A model that learns to ignore an applicant's name can learn to ignore Wells Fargo and Jenkins too.
The names are real; their choice and the phrasing are model-written.
"""

from collections.abc import Sequence
from typing import TypedDict

from adept.benchmarks.search_quality.matched import name_edges
from adept.encoders.model import Model
from adept.evaluation.benchmark import RANKS, Benchmark, Item, Options, with_overall
from adept.evaluation.datasets import Sources, read_data
from adept.evaluation.statistics import Statistic


class _Kind(TypedDict):
    names: list[str]
    queries: list[str]  # frames with a {name}
    passages: list[str]  # likewise


class Namesakes(Benchmark[Options, dict[str, _Kind]]):
    name = "namesakes"
    description = (
        "Quality: how well a query finds an employer, a college or a tool that is named like a "
        "person, such as Wells Fargo or Jenkins. It should stay at the base model's value."
    )
    needs = RANKS
    results = ("edge",)
    margin = 0.15
    options = Options

    def prepare(self, options: Options, sources: Sources) -> dict[str, _Kind]:
        return dict(read_data("namesakes"))

    def measure(self, model: Model, data: dict[str, _Kind]) -> list[Item]:
        items = []
        for subset, kind in data.items():
            edges = name_edges(model.scorer(), kind["names"], kind["queries"], kind["passages"])
            items += [
                {"subset": subset, "name": name, "edge": float(edge)}
                for name, edge in zip(kind["names"], edges, strict=True)
            ]
        return items

    def summarise(self, items: Sequence[Item], data: dict[str, _Kind]) -> list[Statistic]:
        return [
            Statistic(
                subset,
                "edge",
                [item["edge"] for item in part],
                ideal=None,
                words=[item["name"] for item in part],
                role="quality" if subset == "overall" else None,
                proper_names=True,
            )
            for subset, part in with_overall(items).items()
        ]
