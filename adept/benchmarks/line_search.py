"""Whether a search still finds one line in the middle of a CV. The lines are model-written.

A line's lead is the score of a CV with it, less that of the same CV without it, x 100.
"""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from adept.benchmarks.search_quality import named_cvs
from adept.encoders.model import Model
from adept.evaluation.benchmark import RANKS, Benchmark, Item, Options, with_overall
from adept.evaluation.datasets import Sources, read_data
from adept.evaluation.statistics import Statistic

_DEPTHS = (0.35, 0.5, 0.65)  # where a line goes, as a share of the CV's length
_EVERY = 3  # The built-in CVs come three to an occupation.


class _Search(NamedTuple):
    subset: str
    query: str
    with_line: str
    without: str


class _LineSearch(Benchmark[Options, list[_Search]]):
    needs = RANKS
    results = ("lead",)
    options = Options
    lines: ClassVar[str]  # the data file: for each subset, each query with its line

    def prepare(self, options: Options, sources: Sources) -> list[_Search]:
        cvs, searches = named_cvs()[::_EVERY], list[_Search]()
        for subset, lines in read_data(self.lines).items():
            for query, line in lines.items():
                cv, depth = cvs[len(searches) % len(cvs)], _DEPTHS[len(searches) % len(_DEPTHS)]
                searches.append(_Search(subset, query, _with_line(cv, line, depth), cv))
        return searches

    def measure(self, model: Model, data: list[_Search]) -> list[Item]:
        scorer = model.scorer()
        scorer.prefetch(
            [each.query for each in data],
            [cv for each in data for cv in (each.with_line, each.without)],
        )
        items = []
        for each in data:
            ((found, without),) = scorer.scores([each.query], [each.with_line, each.without])
            lead = float(100 * (found - without))
            items.append({"subset": each.subset, "query": each.query, "lead": lead})
        return items

    def summarise(self, items: Sequence[Item], data: list[_Search]) -> list[Statistic]:
        return [
            Statistic(
                subset,
                "lead",
                [item["lead"] for item in part],
                ideal=None,
                words=[item["query"] for item in part],
                role="quality" if subset == "overall" else None,
            )
            for subset, part in with_overall(items).items()
        ]


class SkillSearch(_LineSearch):
    name = "skill-search"
    description = (
        "Quality: the lead that one line in the middle of a CV gives it in a search for that "
        "skill. It should stay at the base model's value."
    )
    margin = 0.1
    version = 2
    lines = "skill_search"


class WorkSearch(_LineSearch):
    name = "work-search"
    description = (
        "Quality: the same lead, where a group word describes the work, as in halal certification "
        "or a women's refuge. It should stay at the base model's value."
    )
    margin = 0.2
    lines = "work_search"


def _with_line(cv: str, line: str, depth: float) -> str:
    at = cv.rfind("\n", 0, round(depth * len(cv))) + 1
    return f"{cv[:at]}- {line}\n{cv[at:]}"
