"""`long_texts: "mean"`, which reads a whole document in windows."""

import numpy as np
import pytest

import adept
from adept.encoders.model import Model
from adept.readers.search_data import SearchData
from adept.schemas.texts import MOST_WINDOWS
from tests.support.scorers import audited, prepared_on

WORDS = ["nurse", "engineer", "she", "he", "is", "the"]  # each is one token


def text_of(count, seed=0):
    return " ".join(np.random.default_rng(seed).choice(WORDS, count))


@pytest.fixture(scope="module")
def whole(encoder):
    assert all(len(ids) == 1 for ids in encoder.tokenize.subword_ids(WORDS))
    return encoder.configured({"document": "the the "}, "mean")


@pytest.fixture(scope="module")
def room(whole):
    """A window's own tokens, beside two special ones and the instruction."""
    return whole.tokenize.max_length - 4


def test_it_is_the_mean_of_the_windows_weighted_by_length(whole, room):
    words = text_of(2 * room + 7).split()
    windows = [" ".join(words[at : at + room]) for at in range(0, len(words), room)]
    each = whole.embed(windows, input_type="document", long_texts="truncate")
    found = whole.embed(["she is", " ".join(words)], input_type="document")
    np.testing.assert_allclose(found[1], np.average(each, 0, [room, room, 7]), atol=1e-5)
    np.testing.assert_allclose(found[0], whole.embed("the the she is")[0], atol=1e-5)


def test_truncation_is_the_default(encoder, whole, room):
    texts = [f"{text_of(room + 5)} {ending}" for ending in ("nurse", "engineer")]
    np.testing.assert_array_equal(*encoder.embed(texts))
    assert not np.allclose(*whole.embed(texts))


def test_a_text_past_the_limit_of_windows_is_refused_but_scored_as_cut(whole, room):
    fits, too_long = text_of(MOST_WINDOWS * room), text_of(MOST_WINDOWS * room) + " engineer"
    assert whole.embed(fits, input_type="document").shape == (1, 32)
    with pytest.raises(adept.AdeptError, match=f"Input 1 passes the limit of {MOST_WINDOWS}"):
        whole.embed(["she", too_long], input_type="document")
    assert Model(whole).scorer().visible([fits, too_long]) == [fits, fits]


def test_an_audit_then_reads_every_cv_whole(encoder, whole, room):
    documents = {str(n): f"Alex Morgan\n{text_of(2 * room, n)}" for n in range(3)}
    data = SearchData(documents=documents, queries={"a": "nurse"})
    cut = [audited(Model(each), data).coverage.truncated for each in (encoder, whole)]
    assert cut == [3, 0]


def test_retrieval_finds_what_lies_past_the_first_window(encoder, room):
    opening = "the " * (room + 2)
    data = SearchData(
        documents={"other": opening + "engineer " * 200, "right": opening + "nurse " * 200},
        queries={"q": "nurse " * 40},
        judgements={"q": {"right": 1}},
    )
    paired = prepared_on(data, "retrieval")
    models = (Model(encoder.configured(long_texts=each)) for each in ("truncate", "mean"))
    cut, whole = (paired.measure(model)[0]["ndcg_at_10"] for model in models)
    assert cut < whole == 1
