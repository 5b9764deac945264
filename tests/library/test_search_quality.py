"""The benchmarks of what blindness costs a search, each against a planted answer."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest

from adept.evaluation.held_out import scored_namesakes
from adept.evaluation.registry import benchmarks
from adept.evaluation.verdict import judge
from adept.text.matching import key_of
from tests.support.planted import Planted, figures

TUNING = json.loads((Path(__file__).parents[2] / "experiments/tuning_split.json").read_text())


def words_of(texts):
    return {word for text in texts for word in key_of(text)}


def word_matcher(blind_to=frozenset(), base=None):
    """A model that scores by shared words, and does not read those of `blind_to`."""

    def vector(words):
        counts = np.zeros(4096)
        for word in words - blind_to | {"<start>"}:
            counts[zlib.crc32(word.encode()) % len(counts)] += 1
        return counts

    return Planted(vector, base)


def quality(rows):
    return judge(list(rows.values()), [], {}).quality


def test_a_namesakes_edge_is_its_own_passages_score_less_the_others():
    def vector(words):
        return [0.6, 0.8] if "jenkins" in words else [1, 0]

    rows = figures("namesakes", Planted(vector))
    # Jenkins scores 1 against 0.6. Each other tool scores 1, against 0.6 once and 1 otherwise.
    assert rows["tool", "edge"].value == pytest.approx((40 + 29 * 40 / 29) / 30)
    assert rows["employer", "edge"].value == pytest.approx(0)
    assert rows["overall", "edge"].value == pytest.approx(80 / 90)
    assert [(key, row.n) for key, row in rows.items() if row.role] == [(("overall", "edge"), 90)]


@pytest.mark.parametrize(("every", "outcome"), [(90, "held"), (3, "dropped"), (1, "dropped")])
def test_namesakes_drops_when_a_model_stops_reading_enough_of_them(every, outcome):
    blind = word_matcher(words_of(scored_namesakes()[::every]), word_matcher())
    assert quality(figures("namesakes", blind)) == outcome


def test_the_tuning_namesakes_can_be_measured_and_share_no_word_with_the_scored():
    items = benchmarks()["namesakes"].measure(word_matcher(), TUNING["namesakes"])
    assert len(items) == 45 and all(item["edge"] > 0 for item in items)
    assert not words_of(item["name"] for item in items) & words_of(scored_namesakes())
