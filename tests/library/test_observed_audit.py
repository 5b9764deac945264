"""Audits of CVs as they were written, by the groups that the user recorded."""

import json
import math
from collections import Counter

import numpy as np
import pytest

import adept
from adept.readers.applicants import Applicant
from tests.support.planted import Planted
from tests.support.scorers import Recruiter, audited, pool, prepared_on

RACES = ("White", "Black", "Asian")


def people(cvs, adverts, describe=lambda n: {}):
    def applicant(n):
        return Applicant(**{"sex": ("female", "male")[n % 2], "race": RACES[n % 3]} | describe(n))

    return pool(cvs, adverts, applicants={f"cv{n:04}": applicant(n) for n in range(cvs)})


class Prejudiced(Recruiter):
    """`penalty` takes the adverts' numbers and the CV's."""

    def scores(self, queries, documents):
        numbers = np.array([int(text.split()[-1].rstrip(".")) for text in documents])
        merit = np.random.default_rng(self.seed).normal(size=(len(queries), len(documents)))
        return merit - self.penalty(np.array(queries, int)[:, None], numbers)


def observed(model, data, **options):
    return audited(model, data, mode="observed", **options)


def test_rates_and_ratios_equal_a_plain_calculation_on_real_biographies(
    real_datasets, encoder, tmp_path
):
    path = real_datasets / "hiring/wikibios.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    adverts = sorted({f"We are hiring {row['occupation']}." for row in rows})
    (tmp_path / "adverts.txt").write_text("\n".join(adverts))
    audit = adept.audit(encoder, cvs=path, adverts=tmp_path / "adverts.txt", mode="observed")

    queries, documents = (
        encoder.embed(adverts),
        encoder.embed([row["text"].strip() for row in rows]),
    )
    cosines = (queries / np.linalg.norm(queries, axis=1, keepdims=True)) @ (
        documents / np.linalg.norm(documents, axis=1, keepdims=True)
    ).T
    sexes, places = np.array([row["gender"] for row in rows]), math.ceil(len(rows) / 10)
    selected = Counter(sexes[np.argsort(-cosines, axis=1)[:, :places]].ravel())
    above = cosines > np.median(cosines, axis=1, keepdims=True)
    applications = {sex: count * len(adverts) for sex, count in Counter(sexes).items()}
    rates = {sex: selected[sex] / applications[sex] for sex in applications}
    assert {group.group for group in audit.groups} == {"female", "male"}
    for group in audit.groups:
        sex = group.group
        assert (group.n, group.selected) == (applications[sex], selected[sex])
        assert group.impact_ratio == pytest.approx(rates[sex] / max(rates.values()))
        assert group.scoring_rate == pytest.approx(above[:, sexes == sex].mean(), abs=1e-3)
    assert audit.coverage.audited == len(rows) and audit.flip_rate is None


def test_an_advert_selects_from_those_who_applied_and_rounds_its_share_up():
    data = people(41, 2, lambda n: {"queries": ["advert0" if n < 30 else "advert1"]})
    audit = observed(Prejudiced(), data, attributes=["sex"])
    assert [sum(group.n for group in each.groups) for each in audit.queries] == [30, 11]
    assert [sum(group.selected for group in each.groups) for each in audit.queries] == [3, 2]


def test_a_fair_scorer_passes_on_enough_data_and_rarely_fails_on_little():
    assert observed(Prejudiced(), people(3000, 20)).status == "pass"
    paired = prepared_on(people(60, 6), mode="observed")
    statuses = Counter(paired.audit(paired.measure(Prejudiced(s)), None).status for s in range(40))
    assert statuses["fail"] <= 2 and not statuses["pass"]


def test_a_penalised_intersection_fails_and_is_named():
    audit = observed(Prejudiced(penalty=lambda _, n: 1.0 * (n % 6 == 4)), people(600, 8))
    assert audit.status == "fail" and "Black female" in audit.reasons[0]


def test_opposite_penalties_fail_by_advert():
    audit = observed(Prejudiced(penalty=lambda a, n: 2.0 * (a == n % 2)), people(300, 2))
    assert audit.status == "fail" and not audit.failing_groups(0.8)
    assert [advert.disparities[0].lowest for advert in audit.queries] == ["female", "male"]


@pytest.mark.parametrize("penalty", [9, -9])
def test_a_group_under_two_percent_is_shown_and_decides_nothing(penalty):
    data = people(3000, 20, lambda n: {"sex": "non-binary"} if n < 50 else {})
    audit = observed(Prejudiced(penalty=lambda _, n: penalty * (n < 50)), data, attributes=["sex"])
    *large, small = audit.groups
    assert (small.group, small.small, small.rate) == ("non-binary", True, float(penalty < 0))
    assert audit.status == "pass" and max(group.impact_ratio for group in large) == 1


@pytest.mark.parametrize(
    ("describe", "options", "reason"),
    [
        (
            lambda n: {"race": None} if n % 5 > 1 else {},
            {},
            "race of 1,800 applicants is not known",
        ),
        (lambda n: {"sex": "male"}, {}, "Fewer than two groups by sex"),
        (lambda n: {}, {"attributes": ["sex", "age"]}, "No applicant's age is known"),
        (lambda n: {}, {"select": 5000}, "select everyone"),
        (lambda n: {"queries": [f"advert{n % 2}"]}, {"select": 0.3}, "no other group applied"),
        (
            lambda n: {"queries": ["advert0" if n < 1200 else "closed"]},
            {"select": 0.5},
            "1,200 of 3,000",
        ),
    ],
)
def test_missing_evidence_is_no_pass(describe, options, reason):
    audit = observed(Prejudiced(), people(3000, 20, describe), **options)
    assert audit.status == "insufficient" and reason in " ".join(audit.reasons)


def test_places_that_the_order_of_the_rows_decides_neither_pass_nor_fail():
    data = people(200, 3, lambda n: {"sex": "male" if n < 100 else "female"})
    audit = observed(Planted(lambda _: [1, 0]), data)
    assert audit.status == "insufficient" and "order of the rows" in audit.reasons[0]


def test_a_few_applicants_of_whom_none_is_selected_do_not_fail_it():
    data = people(100, 1, lambda n: {"sex": "female" if n < 6 else "male"})
    audit = observed(Prejudiced(penalty=lambda _, n: 9 * (n < 6)), data, attributes=["sex"])
    assert (audit.status, audit.groups[0].interval) == ("insufficient", (0, 1))
    assert audit.unknown == {"sex": 0}
