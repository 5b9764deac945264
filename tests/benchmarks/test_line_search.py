"""The searches for one line of a CV, against planted answers."""

import pytest

from adept.evaluation.held_out import scored_searches
from adept.evaluation.registry import benchmarks
from adept.text.matching import key_of
from tests.benchmarks.test_search_quality import Scripted, quality
from tests.support.planted import figures


def searches(name):
    return benchmarks()[name].prepare(None, None)


def finder(name, weight=lambda search: 1, base=None):
    """A model that gives a CV with a query's own line 0.1 times the weight more than any other."""
    leads = {(each.query, each.with_line): 0.1 * weight(each) for each in searches(name)}
    return Scripted(lambda query, cv: 0.3 + leads.get((query, cv), 0), base)


@pytest.mark.parametrize("name", ["skill-search", "work-search"])
def test_a_line_stands_in_the_middle_of_a_cv_that_is_otherwise_the_same(name):
    for each in searches(name):
        lines, without = each.with_line.splitlines(), each.without.splitlines()
        (line,) = set(lines) - set(without)
        assert [other for other in lines if other != line] == without
        assert 0.15 < each.with_line.index(line) / len(each.with_line) < 0.7
        assert each.query in scored_searches()
        assert f" {' '.join(key_of(each.query))} " not in f" {' '.join(key_of(each.without))} "


@pytest.mark.parametrize(
    ("name", "kept", "outcome"),
    [
        ("skill-search", 0.95, "held"),
        ("skill-search", 0.8, "dropped"),
        ("work-search", 0.85, "held"),
        ("work-search", 0.7, "dropped"),
    ],
)
def test_the_verdict_sees_how_much_of_the_lead_is_kept(name, kept, outcome):
    rows = figures(name, finder(name, lambda _: kept, finder(name)))
    overall = rows["overall", "lead"]
    assert (overall.base_value, overall.value) == pytest.approx((10, 10 * kept))
    assert overall.n == {"skill-search": 192, "work-search": 64}[name]
    assert quality(rows) == outcome


def test_a_muted_attribute_shows_in_its_own_row():
    muted = finder("work-search", lambda each: each.subset != "religion", finder("work-search"))
    rows = figures("work-search", muted)
    assert (rows["religion", "lead"].value, rows["origin", "lead"].value) == pytest.approx((0, 10))
