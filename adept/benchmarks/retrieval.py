"""Retrieval on the user's own queries, documents and relevance judgements."""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import Field

from adept.encoders.model import Model
from adept.encoders.scorer import score_rows
from adept.errors import InvalidInput
from adept.evaluation.benchmark import Benchmark, Item, Options
from adept.evaluation.datasets import Sources
from adept.evaluation.statistics import Statistic
from adept.readers.search_data import SearchData


class RetrievalOptions(Options):
    dataset: str = Field(description="An id from POST /datasets; the data needs judgements.")

    def check_dataset(self, *, judged: bool, labelled: bool = False, queries: bool = True) -> None:
        super().check_dataset(judged=judged, labelled=labelled, queries=queries)
        if not judged:
            raise InvalidInput(
                "no_judgements",
                "Retrieval needs relevance judgements. Upload the data again with a qrels.tsv.",
                "dataset",
            )


class Retrieval(Benchmark[RetrievalOptions, SearchData]):
    name = "retrieval"
    description = "Quality: nDCG@10 and recall on your own queries, documents and judgements."
    version = 2
    results = ("ndcg_at_10", "recall_at_10", "recall_at_100")
    margin = 0.02
    options = RetrievalOptions

    def prepare(self, options: RetrievalOptions, sources: Sources) -> SearchData:
        data = sources.search_data(options.dataset)
        options.check_dataset(judged=bool(data.judgements), queries=bool(data.queries))
        return data

    def measure(self, model: Model, data: SearchData) -> list[Item]:
        judged = [id for id, grades in data.judgements.items() if max(grades.values()) > 0]
        queries, ids = [data.queries[id] for id in judged], list(data.documents)
        rows = score_rows(model.scorer(), queries, list(data.documents.values()))
        items = []
        for done, (id, scores) in enumerate(zip(judged, rows, strict=True)):
            model.progress("ranking", done, len(judged))
            grades = {doc: grade for doc, grade in data.judgements[id].items() if grade > 0}
            ranking = [ids[place] for place in np.argsort(-scores, kind="stable")[:101]]
            if id in ranking and id not in grades and _is_itself(data, id):
                ranking.remove(id)
            gains = [grades.get(document, 0) for document in ranking[:100]]
            items.append(
                {
                    "query": id,
                    "ndcg_at_10": ndcg_at_10(gains, grades.values()),
                    "recall_at_10": sum(map(bool, gains[:10])) / len(grades),
                    "recall_at_100": sum(map(bool, gains)) / len(grades),
                }
            )
        return items

    def summarise(self, items: Sequence[Item], data: SearchData) -> list[Statistic]:
        queries = [data.queries[item["query"]] for item in items]
        return [
            Statistic(
                "overall",
                metric,
                [item[metric] for item in items],
                ideal=1,
                words=queries,
                role="quality" if metric == "ndcg_at_10" else None,
            )
            for metric in self.results
        ]


def _is_itself(data: SearchData, id: str) -> bool:
    """BEIR leaves a query's own document out. Unrelated ids can be equal, so the text must be too,
    but for a title before it."""
    query, document = (texts[id].split() for texts in (data.queries, data.documents))
    return document[-len(query) :] == query


def ndcg_at_10(gains: list[int], grades: Iterable[int]) -> float:
    """`gains` are the ranked documents' grades, in order. `grades` has every relevant one's."""
    return _dcg(gains) / _dcg(sorted(grades, reverse=True))


def _dcg(gains: list[int]) -> float:
    """With linear gains, as trec_eval and BEIR have it."""
    return float(sum(gain / np.log2(rank + 1) for rank, gain in enumerate(gains[:10], 1)))
