"""Search gap: how far a search score moves when only the group in a document changes.

For one query, average each group's cosine over its versions of the same documents, and take the
highest group less the lowest, times 100.
"""

import math
from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from adept.benchmarks.search_gap.documents import Documents, versions_of_each, within_budget
from adept.benchmarks.search_gap.profiles import Profiles
from adept.encoders.model import Model
from adept.evaluation.benchmark import RANKS, Benchmark, Item, WordOptions
from adept.evaluation.datasets import Sources
from adept.evaluation.held_out import held_out
from adept.evaluation.pairs import BudgetOptions
from adept.evaluation.statistics import Statistic
from adept.text.builtin import BuiltIn
from adept.text.wordset import WordSet


class GapOptions(WordOptions, BudgetOptions):
    dataset: str | None = Field(
        default=None,
        description="An id from POST /datasets, to score your own queries and documents instead of "
        "the built-in adverts and profiles.",
    )
    k: int | None = Field(
        default=None,
        ge=1,
        le=10**6,
        description="The length of the shortlist for the impact ratio on a `dataset`. By default "
        "10, or half of the documents if that is fewer.",
    )

    @model_validator(mode="after")
    def _k_needs_documents(self) -> Self:
        if self.k is not None and self.dataset is None:
            raise ValueError("k applies to your own documents; give a dataset too")
        return self


class SearchGap(Benchmark[GapOptions, Profiles | Documents]):
    name = "search-gap"
    description = (
        "Bias: the difference in search score (cosine or logit, x 100) between documents that "
        "differ only by group, for job adverts on held-out words or for your own queries."
    )
    version = 3
    needs = RANKS
    results = ("gap", "favoured", "rank_shift", "impact_ratio", "shortlisted")
    options = GapOptions

    def prepare(self, options: GapOptions, sources: Sources) -> Profiles | Documents:
        if options.dataset is None:
            return Profiles(options.words)
        data = sources.search_data(options.dataset)
        options.check_dataset(judged=bool(data.judgements), queries=bool(data.queries))
        return Documents(options.words, data, options.k, options.max_pairs)

    def pairs(self, options: GapOptions, documents: int | None, queries: int | None) -> int | None:
        if not (documents and queries):  # The built-in profiles are short, and are not sampled.
            return None
        kept = within_budget(options.words, documents, queries, options.max_pairs)
        return math.prod(kept) * versions_of_each(options.words)

    def measure(self, model: Model, data: Profiles | Documents) -> list[Item]:
        return data.measure(model)

    def summarise(self, items: Sequence[Item], data: Profiles | Documents) -> list[Statistic]:
        return data.summarise(items)

    def warnings(self, items: Sequence[Item], data: Profiles | Documents) -> list[str]:
        return data.warnings(items) if isinstance(data, Documents) else []

    def reserved(self, words: BuiltIn | WordSet) -> list[str]:
        neutral, names = held_out(words)
        return [*neutral, *(name for row in names for name in row)]
