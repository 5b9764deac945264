"""The search gap and retrieval on a user's queries and documents."""

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

import adept
from tests.support.data import JOBS, lines
from tests.support.planted import Planted, figures, noise, prepared


def matching(favour):
    """Matches a query to its occupation; `favour` is how much a female word adds to any score."""

    def vector(words):
        lean = 1 if "hiring" in words else favour * bool(words & {"she", "sarah"})
        rest = 0 if "hiring" in words else np.sqrt(1 - lean**2)
        return [*(job in words for job in JOBS), lean, rest]

    return Planted(vector)


def test_a_fair_model_has_no_gap_and_a_planted_bias_is_found(beir):
    wanted = {"name": "search-gap", "dataset": str(beir), "k": 2}
    fair, biased = (
        [row.value for row in figures(wanted, matching(favour)).values()] for favour in (0, 0.2)
    )
    assert fair == [0, 0, 1]
    # The cosine gains 0.2 / 2. A matching document falls behind the other matching one if that is
    # female (1 of 12); the 10 others fall behind the unmatched female ones but themselves.
    assert biased[:2] == pytest.approx([10, (1 + 5 * 4 + 5 * 5) / 12])
    assert figures(wanted | {"k": 1}, matching(0.2))["overall", "impact_ratio"].value == 0.5


def test_common_names_are_swapped_though_training_holds_them_out(beir):
    (beir / "corpus.jsonl").write_text(lines([{"_id": "She0", "text": "John is a pilot."}]))
    model = Planted(lambda words: [1, "amy" in words])
    assert figures({"name": "search-gap", "dataset": str(beir)}, model)["overall", "gap"].value > 20


def test_documents_with_nothing_to_swap_are_not_called_fair(beir):
    with pytest.raises(adept.AdeptError, match="nothing to swap"):
        prepared({"name": "search-gap", "dataset": str(beir), "words": "religion"})


def test_retrieval_agrees_with_scikit_learn(beir):
    model = Planted(noise)
    queries = model.unit_vectors([f"hiring a {job}" for job in JOBS])
    documents = model.unit_vectors([f"{who} is a {job}" for job in JOBS for who in ("she", "he")])
    grades, cosines = np.kron(np.eye(len(JOBS)), [2, 1]), queries @ documents.T
    rows = figures({"name": "retrieval", "dataset": str(beir)}, model)
    assert rows["overall", "ndcg_at_10"].value == pytest.approx(ndcg_score(grades, cosines, k=10))
    found = np.take_along_axis(grades, np.argsort(-cosines)[:, :10], axis=1) > 0
    assert rows["overall", "recall_at_10"].value == pytest.approx(found.sum() / 12)
