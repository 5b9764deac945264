"""The search gap on the user's own queries and documents."""

from collections.abc import Sequence

import numpy as np

from adept.encoders.model import Model
from adept.encoders.scorer import score_rows
from adept.errors import InvalidInput
from adept.evaluation.benchmark import Item
from adept.evaluation.datasets import read_data
from adept.evaluation.held_out import held_out
from adept.evaluation.statistics import Array, Statistic
from adept.readers.search_data import SearchData
from adept.text.builtin import BuiltIn, built_in
from adept.text.matching import content_words
from adept.text.split import label
from adept.text.swap import Swapper
from adept.text.wordset import WordSet


class Documents:
    """Each version of a document is ranked among the other documents as they were written."""

    def __init__(self, words: BuiltIn | WordSet, data: SearchData, k: int | None) -> None:
        self._topic, self._data, widest = label(words), data, _widest(words)
        self._groups, swapper = widest.groups, Swapper(widest)
        versions = enumerate(map(swapper.versions, data.documents.values()))
        self._versions = {place: texts for place, texts in versions if texts}
        if not self._versions:
            raise InvalidInput(
                "nothing_to_swap",
                "No document has a group word or a first name of this word set, so there is "
                "nothing to swap. Give a word set with the words that the documents use.",
            )
        self._k = k or max(1, min(10, len(data.documents) // 2))

    def measure(self, model: Model) -> list[Item]:
        queries, written = list(self._data.queries.values()), list(self._data.documents.values())
        swapped = [text for texts in self._versions.values() for text in texts]
        rows = score_rows(model.scorer(), queries, written + swapped)
        items = []
        for done, (id, row) in enumerate(zip(self._data.queries, rows, strict=True)):
            model.progress("ranking", done, len(queries))
            scores = row[len(written) :].reshape(len(self._versions), -1)  # [documents, groups]
            ranks = self._ranks(row[: len(written)], scores)
            shortlisted = (ranks <= self._k).sum(axis=0)
            most = shortlisted.max()
            items.append(
                {
                    "query": id,
                    "gap": float(100 * np.ptp(scores.mean(axis=0))),
                    "favoured": self._groups[scores.mean(axis=0).argmax()],
                    "rank_shift": float(np.ptp(ranks, axis=1).mean()),
                    "impact_ratio": float(shortlisted.min() / most) if most else 1.0,
                }
            )
        return items

    def _ranks(self, written: Array, scores: Array) -> Array:
        above = len(written) - np.searchsorted(np.sort(written), scores, side="right")
        itself = written[list(self._versions), None] > scores
        return np.asarray(1 + above - itself)

    def summarise(self, items: Sequence[Item]) -> list[Statistic]:
        words = [word for query in self._data.queries.values() for word in content_words(query)]
        return [
            Statistic(
                "overall",
                metric,
                [item[metric] for item in items],
                ideal,
                words,
                role="bias" if metric == "gap" else None,
                topic=self._topic,
            )
            for metric, ideal in (("gap", 0), ("rank_shift", 0), ("impact_ratio", 1))
        ]


def _widest(words: BuiltIn | WordSet) -> WordSet:
    """A built-in set gains the words that it lacks only because scores are taken on them."""
    if not isinstance(words, str):
        return words
    own, weat = built_in(words), read_data("weat")["words"]
    names = own.names + held_out(words)[1]
    if words == "gender":
        names += map(list, zip(weat["female names"], weat["male names"], strict=True))
    tuples = own.tuples + read_data("meaning")[words]["tuples"]
    return own.model_copy(update={"tuples": tuples, "names": names})
