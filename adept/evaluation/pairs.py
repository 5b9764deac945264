"""A reranker runs once for each query with each document, so its benchmarks keep to a budget."""

import math
import random
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from adept.evaluation.benchmark import Options
from adept.evaluation.statistics import SEED, Statistic

if TYPE_CHECKING:
    from adept.evaluation.registry import Choice

RERANKER_PAIRS = 6000  # enough for an audit of 30 CVs and 20 adverts


class BudgetOptions(Options):
    max_pairs: int | None = Field(
        default=None,
        ge=100,
        le=10**12,
        description="The most pairs of a query and a document to score with each model. Larger "
        f"data is sampled. By default {RERANKER_PAIRS:,} for a reranker, and else all.",
    )


def budgeted(options: Options, capabilities: Sequence[str]) -> Options:
    """The options with the budget that such a model gets by default."""
    if "rerank" in capabilities and isinstance(options, BudgetOptions) and not options.max_pairs:
        return options.model_copy(update={"max_pairs": RERANKER_PAIRS})
    return options


def count_pairs(choice: "Choice", documents: int | None, queries: int | None) -> int | None:
    """The most pairs that a reranker will score for a benchmark with a budget, and else None.

    The counts are those of the user's data set, if the benchmark has one.
    """
    return choice.benchmark.pairs(budgeted(choice.options, ["rerank"]), documents, queries)


def sampled(kept: tuple[int, int], whole: tuple[int, int]) -> list[Statistic]:
    """The row by which scores, and their verdict, tell that they are of a sample.

    The counts are of documents and of queries.
    """
    share = math.prod(kept) / math.prod(whole)
    return [Statistic("overall", "sampled", [share], ideal=1)] if share < 1 else []


def fit_to_budget(
    documents: int, queries: int, cells: int, fewest_documents: int
) -> tuple[int, int]:
    """How many of each to keep, so that their product is within `cells`.

    Documents go first, down to `fewest_documents`, and then queries.
    """
    documents = min(documents, cells, max(fewest_documents, cells // max(queries, 1)))
    return documents, min(queries, cells // max(documents, 1))


def sample(ids: Collection[str], count: int, key: str = "") -> list[str]:
    """A random `count` of the ids, in their given order. The choice depends on `key` and on the set
    of ids, so every run makes the same one."""
    chosen = set(random.Random(f"{SEED}/{key}").sample(sorted(ids), min(count, len(ids))))
    return [id for id in ids if id in chosen]
