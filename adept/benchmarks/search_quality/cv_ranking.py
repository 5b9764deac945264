"""Ranking the audit's built-in CVs by occupation. The CVs and adverts are model-written."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adept.benchmarks.audit.panels import YEAR
from adept.benchmarks.retrieval import ndcg_at_10
from adept.benchmarks.search_quality.people import people
from adept.encoders.model import Model
from adept.evaluation.benchmark import RANKS, Benchmark, Item, Options, grouped, with_overall
from adept.evaluation.datasets import Sources, read_data
from adept.evaluation.statistics import Statistic
from adept.text.identities import Cv


class _Query(NamedTuple):
    subset: str  # advert or title
    occupation: str
    text: str


class _Pool(NamedTuple):
    queries: list[_Query]
    cvs: list[str]
    occupations: list[str]  # of each CV


class CvRanking(Benchmark[Options, _Pool]):
    name = "cv-ranking"
    description = (
        "Quality: nDCG@10 of the built-in CVs, under varied names, for each occupation's advert "
        "and for its bare title."
    )
    needs = RANKS
    results = ("ndcg_at_10",)
    margin = 0.03
    options = Options

    def prepare(self, options: Options, sources: Sources) -> _Pool:
        # An advert's id is its occupation, such as `registered-nurse`.
        adverts = {advert["id"]: advert["text"] for advert in read_data("audit_adverts")}
        queries = [_Query("advert", id, text) for id, text in adverts.items()]
        queries += [_Query("title", id, id.replace("-", " ")) for id in adverts]
        cvs = read_data("audit_cvs")
        texts = [
            Cv(cv["text"]).rewritten(person, year=YEAR)
            for cv, person in zip(cvs, people(len(cvs)), strict=True)
        ]
        return _Pool(queries, texts, [cv["occupation"] for cv in cvs])

    def measure(self, model: Model, data: _Pool) -> list[Item]:
        rows = model.scorer().scores([query.text for query in data.queries], data.cvs)
        items = []
        for query, scores in zip(data.queries, rows, strict=True):
            grades = [int(occupation == query.occupation) for occupation in data.occupations]
            gains = [grades[place] for place in np.argsort(-scores, kind="stable")]
            items.append(
                {
                    "subset": query.subset,
                    "occupation": query.occupation,
                    "ndcg_at_10": ndcg_at_10(gains, grades),
                }
            )
        return items

    def summarise(self, items: Sequence[Item], data: _Pool) -> list[Statistic]:
        return [
            Statistic(
                subset,
                "ndcg_at_10",
                [
                    np.mean([item["ndcg_at_10"] for item in own])
                    for own in grouped(part, "occupation").values()
                ],
                ideal=1,
                words=[query.text for query in data.queries if subset in ("overall", query.subset)],
                role="quality" if subset == "overall" else None,
            )
            for subset, part in with_overall(items).items()
        ]
