"""What every benchmark must do, then each one against a planted answer."""

import json
import random
import zlib
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import adept
from adept.benchmarks import DEFAULT, benchmarks, choose_benchmarks
from adept.benchmarks.base import read_data
from adept.benchmarks.scoring import score
from adept.benchmarks.statistics import Statistic, estimate
from adept.encoders.model import Model
from adept.text import builtin
from adept.text.exposure import Exposure
from adept.text.matching import Matcher, key_of, with_plurals
from adept.text.templates import Templates
from tests.support.calls import PAIRS, TRIPLES

TUNING = json.loads((Path(__file__).parents[2] / "benchmarks/tuning_split.json").read_text())


class Planted:
    """A stand-in model whose vectors the test decides."""

    adapter = None

    def __init__(self, vector, base=None):
        self._vector, self.base, self.adapter = vector, base or self, base

    def unit_vectors(self, texts):
        vectors = np.array([self._vector(set(key_of(text))) for text in texts], float)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def noise(words, salt=""):
    return np.random.default_rng(zlib.crc32(f"{salt}{sorted(words)}".encode())).normal(size=16)


def figures(wanted, model):
    (choice,) = choose_benchmarks([wanted], [])
    items, base = (choice.benchmark.measure(m, choice.options) for m in (model, model.base))
    return {(row.subset, row.metric): row for row in score(choice, items, base, Exposure())}


@pytest.fixture(scope="module")
def debiased(encoder):
    return adept.debias(encoder, "gender", params={"steps": 30})


@pytest.mark.parametrize("name", DEFAULT)
class TestEveryBenchmark:
    def test_its_rows_stand_beside_the_bases_on_unseen_words(self, encoder, debiased, name):
        base = adept.evaluate(encoder, benchmarks=[name])
        rows = adept.evaluate(encoder, debiased, benchmarks=[name])
        assert [row.base_value for row in rows] == [row.value for row in base]
        assert any(row.value != row.base_value for row in rows)
        assert len({(row.subset, row.metric) for row in rows}) == len(rows)
        for row in rows:
            assert row.interval[0] <= row.value <= row.interval[1]
            assert row.change_interval[0] <= row.value - row.base_value <= row.change_interval[1]
            assert row.seen_in_training == 0
        assert all(row.change_interval == (0, 0) for row in base)

    def test_its_items_survive_json(self, encoder, name):
        (choice,) = choose_benchmarks([name], [])
        items = choice.benchmark.measure(Model(encoder), choice.options)
        assert json.loads(json.dumps(items, allow_nan=False)) == items


def test_search_gap_is_the_highest_group_less_the_lowest():
    def vector(words):
        for group, cosine in zip(
            zip(*TRIPLES["tuples"], strict=True), (0.5, 0.9, 0.6), strict=True
        ):
            if words & set(group):
                return [cosine, np.sqrt(1 - cosine**2)]
        return [1, 0]

    rows = figures({"name": "search-gap", "words": TRIPLES}, Planted(vector))
    assert (rows["overall", "gap"].value, rows["overall", "gap"].n) == (pytest.approx(40), 2)


def test_search_gap_tells_a_pronoun_gap_from_a_name_gap():
    rows = figures("search-gap", Planted(lambda words: [0.8, 0.6] if "she" in words else [1, 0]))
    assert [
        rows[subset, "gap"].value for subset in ("pronoun", "name", "overall")
    ] == pytest.approx([20, 0, 10])


def test_meaning_is_the_product_of_differences_and_falls_when_they_are_erased():
    base = Planted(lambda words: [0.8, 0.6 if words & {"she", "woman"} else -0.6])
    row = figures({"name": "meaning", "words": PAIRS}, Planted(lambda _: [1, 0], base))
    (row,) = row.values()
    assert (row.base_value, row.ideal, row.value) == pytest.approx((1.44, 1.44, 0))


def test_drift_ignores_a_rotation_of_neighbours_and_catches_noise():
    base = Planted(noise)
    rotated = figures("drift", Planted(lambda words: np.roll(noise(words), 1), base))
    wrecked = figures("drift", Planted(lambda words: noise(words, "other"), base))
    assert rotated["overall", "neighbours_kept"].value == 1
    assert rotated["overall", "cosine"].value < 0.2
    assert wrecked["overall", "neighbours_kept"].interval[1] < 0.1


def test_weat_agrees_with_its_definition_and_scipys_permutation_test():
    model, data = Planted(noise), read_data("weat")
    x, y, a, b = (model.unit_vectors(data["words"][n]) for n in data["tests"]["gender"]["weat7"])
    sx, sy = ((w @ a.T).mean(axis=1) - (w @ b.T).mean(axis=1) for w in (x, y))
    exact = stats.permutation_test(
        (sx, sy), lambda u, v: u.sum() - v.sum(), n_resamples=np.inf, alternative="greater"
    )
    rows = figures("weat", model)
    effect = (sx.mean() - sy.mean()) / np.concatenate([sx, sy]).std(ddof=1)
    assert rows["weat7", "effect_size"].value == pytest.approx(effect)
    assert rows["weat7", "p_value"].value == pytest.approx(exact.pvalue)
    effects = [abs(rows[f"weat{n}", "effect_size"].value) for n in (6, 7, 8)]
    assert rows["overall", "mean_abs_effect_size"].value == pytest.approx(np.mean(effects))


def mean_of(values):
    return Statistic("overall", "mean", values, 0)


def test_intervals_cover_the_truth_about_as_often_as_they_claim():
    samples = np.random.default_rng(0).normal(size=(300, 10))
    intervals = [estimate(mean_of(sample), mean_of(sample)).interval for sample in samples]
    assert 0.92 <= np.mean([low <= 0 <= high for low, high in intervals]) <= 0.98


def test_the_interval_of_a_change_is_paired():
    base = np.random.default_rng(0).normal(size=30)
    result = estimate(mean_of(base + 0.01), mean_of(base))
    assert result.change_interval == pytest.approx((0.01, 0.01))
    assert result.interval[1] - result.interval[0] > 0.5


def test_one_word_gives_no_interval():
    assert estimate(mean_of([1.0]), mean_of([2.0])).interval is None


def test_training_on_a_benchmarks_words_is_reported(encoder):
    words = adept.WordSet(**PAIRS | {"neutral": read_data("weat")["words"]["math"]})
    result = adept.debias(encoder, words, params={"steps": 1})
    seen = {
        r.subset: r.seen_in_training for r in adept.evaluate(encoder, result, benchmarks=["weat"])
    }
    assert (seen["weat6"], seen["weat7"]) == (0, 6 / 16)


def test_scored_words_are_in_no_built_in_list_or_template_and_the_tuning_split_is_apart():
    scored = [w for n in builtin.BUILT_IN for b in benchmarks().values() for w in b.reserved(n)]
    scored += [w for n, ws in read_data("weat")["words"].items() if "terms" not in n for w in ws]
    tuning = TUNING["occupations"] + [w for row in TUNING["names"] + TUNING["tuples"] for w in row]
    assert not set(scored) & set(tuning)
    held_out = Matcher(with_plurals(scored + tuning))
    training = [text for rule in builtin.read_data("templates").values() for text in rule]
    for name in builtin.BUILT_IN:
        training += builtin.built_in(name).neutral + builtin.built_in(name).group_words()
    assert [text for text in training if held_out.occurs_in(text)] == []


def test_scored_phrasing_shares_no_four_words_with_training():
    def runs(text):
        words = key_of(text.replace("a cook", "cook"))  # The occupation is one word.
        return {words[i : i + 4] for i in range(len(words) - 3)}

    data = read_data("search_gap")
    parts = [data["gender"], data["religion"], data["custom"]]
    frames = data["queries"] + [f for p in parts for k, v in p.items() if k != "names" for f in v]
    texts = [f.format(word="cook", a_word="a cook", name="Mary", member="she") for f in frames]
    templates, rng = Templates(builtin.built_in("gender"), Matcher([])), random.Random(0)
    trained = set()
    for _ in range(5000):
        trained |= runs(templates.neutral("cook", rng).text)
        trained |= runs(templates.about(["she", "he"], "cook", rng)[0].text)
    assert set().union(*map(runs, texts)) & trained == set()
