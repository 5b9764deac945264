"""The audit's model-written names, CVs and adverts."""

import csv
import json
import re
from pathlib import Path
from statistics import mean

import pytest

ROOT = Path(__file__).parents[2]
RACES = ("White", "Black", "Hispanic", "Asian")
# Per cent of the United States in the 2010 Census, in the order of RACES.
POPULATION = (63.7, 12.2, 16.3, 4.9)
# A table's 0 means that a small sample had nobody, and must not overrule the other half of a name.
FLOOR = 0.001


def read(path):
    return json.loads((ROOT / path).read_bytes())


GROUPS = read("adept/text/data/names.json")
FIRST_NAMES = [name.split()[0].lower() for group in GROUPS for name in group["names"]]


def surnames(group):
    return [name.split()[1] for name in group["names"]]


def test_there_are_24_full_names_for_each_of_eight_groups():
    assert [(group["race"], group["sex"]) for group in GROUPS] == [
        (race, sex) for race in RACES for sex in ("female", "male")
    ]
    for group in GROUPS:
        assert set(group) == {"sex", "race", "names"}
        assert len(group["names"]) == 24
        assert all(re.fullmatch("[A-Z][A-Za-z]+ [A-Z][A-Za-z]+", name) for name in group["names"])


def test_no_first_name_is_used_twice():
    assert len(set(FIRST_NAMES)) == len(FIRST_NAMES)


def test_a_surname_serves_both_sexes_of_one_race():
    for female, male in zip(GROUPS[::2], GROUPS[1::2], strict=True):
        assert surnames(female) == surnames(male)
    assert len({surname for group in GROUPS for surname in surnames(group)}) == 4 * 24


def test_first_names_are_apart_from_those_of_training_and_other_scores():
    pairs = [
        *read("adept/text/data/gender.json")["names"],
        *read("adept/evaluation/data/search_gap.json")["gender"]["names"],
        *read("experiments/tuning_split.json")["names"],
    ]
    assert not {name.lower() for pair in pairs for name in pair} & set(FIRST_NAMES)


def name_tables(folder):
    """Each first name's and each surname's shares, in the order of RACES."""
    with (folder / "tzioumis-first-names.csv").open(encoding="utf-8") as file:
        first = {
            row["name"]: [float(row[race]) for race in ("white", "black", "hispanic", "api")]
            for row in csv.DictReader(file)
        }
    with (folder / "census-2010-surnames.csv").open(encoding="utf-8-sig") as file:
        last = {
            row[0]: [float(row[column].replace("(S)", "0")) / 100 for column in (5, 6, 10, 7)]
            for row in csv.reader(file)
            if row[1][:1].isdigit()
        }
    return first, last


def shares(first, last):
    """P(race | name) by Bayes' rule, taking the two halves as independent within a race.

    That is P(race | first) P(race | last) / P(race), or one half's shares where the other is not
    listed. Tzioumis counted mortgage applicants, who are whiter than the Census, so dividing by
    the Census's P(race) errs towards White for every name.
    """
    weights = [max(share, FLOOR) for share in first or last]
    if first and last:
        weights = [w * max(s, FLOOR) / p for w, s, p in zip(weights, last, POPULATION, strict=True)]
    return [weight / sum(weights) for weight in weights]


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: f"{group['race']}-{group['sex']}")
def test_public_counts_make_each_names_own_race_much_the_likeliest(group, real_datasets):
    first, last = name_tables(real_datasets / "names")
    halves = {
        name: (first.get(name.upper().split()[0]), last.get(name.upper().split()[1]))
        for name in group["names"]
    }
    race = RACES.index(group["race"])
    own = {name: shares(*pair)[race] for name, pair in halves.items() if any(pair)}
    assert sum(all(pair) for pair in halves.values()) >= 10
    assert len(own) >= 20
    assert not {name: share for name, share in own.items() if share < 0.7}
    assert mean(own.values()) >= 0.85
