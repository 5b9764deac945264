"""What every method must do, then what is particular to ADEPT's recipes."""

import numpy as np
import pytest
import torch

import adept
from adept.methods import methods
from adept.pipeline import hold_out
from adept.text.split import split
from tests.support.calls import CORPUS, PAIRS, TRIPLES

WORDS = adept.WordSet(**PAIRS)
VARIANTS = [(name, {}) for name in methods()] + [("adept", {"recipe": "paper"})]


def fit(encoder, method="adept", params=None, words=WORDS, **options):
    options.setdefault("corpus", CORPUS)
    params = {"steps": 4} | (params or {})
    return adept.debias(encoder, words, method=method, params=params, **options)


@pytest.mark.parametrize(("method", "params"), VARIANTS)
class TestEveryMethod:
    def test_it_changes_the_vectors_and_not_the_base(self, any_encoder, method, params):
        before = any_encoder.embed(CORPUS[:5])
        adapter = fit(any_encoder, method, params).adapter
        assert np.abs(any_encoder.embed(CORPUS[:5], adapter) - before).max() > 1e-3
        np.testing.assert_array_equal(any_encoder.embed(CORPUS[:5]), before)

    def test_the_seed_decides_the_result(self, encoder, method, params):
        a, b, c = (fit(encoder, method, params, seed=s).adapter.to_bytes() for s in (1, 1, 2))
        assert a == b != c

    def test_progress_counts_the_steps(self, encoder, method, params):
        seen = []
        fit(encoder, method, params, progress=lambda *report, **_: seen.append(report))
        assert [r[1:] for r in seen if r[0] == "training"] == [(done, 4) for done in range(5)]

    def test_no_held_out_word_reaches_the_model(self, encoder, method, params, monkeypatch):
        seen, states = set(), encoder.states

        def spy(texts, *arguments, **options):
            seen.update(token for text in texts for token in text.ids)
            return states(texts, *arguments, **options)

        monkeypatch.setattr(encoder, "states", spy)
        fit(encoder, method, params | {"steps": 40})
        held, trained = split(WORDS).neutral, split(WORDS).train.neutral
        saw = {w: set(encoder.tokenize([w])[0].ids) <= seen for w in held + trained}
        spelt_whole = [word for word in held if len(encoder.tokenize([word])[0].ids) == 3]
        assert spelt_whole and not any(saw[word] for word in spelt_whole)
        assert all(saw[word] for word in trained)

    @pytest.mark.cuda
    def test_it_trains_on_cuda_and_serves_on_the_cpu(self, encoder, method, params):
        gpu = adept.Encoder(encoder.source)
        assert gpu.device == torch.device("cuda")
        adapter = fit(gpu, method, params).adapter
        np.testing.assert_allclose(
            gpu.embed(CORPUS, adapter), encoder.embed(CORPUS, adapter), atol=1e-3
        )


def test_the_paper_recipe_has_the_papers_settings_and_runs_ten_epochs(encoder):
    used = fit(encoder, params={"recipe": "paper", "steps": None}).params
    # 8 neutral words and 2 group words have 36 sentences each; a tenth of each kind is held out.
    assert used["steps"] == 10 * np.ceil((288 - 28 + 2 * (36 - 3)) / 32)
    assert (used["rho"], used["learning_rate"], used["prefix_length"]) == (15, 5e-5, 40)


def test_the_paper_recipe_lowers_its_held_out_loss(encoder):
    held_out = []

    def note(*_, **losses):
        held_out.extend([losses["held_out"]] if "held_out" in losses else [])

    fit(encoder, params={"recipe": "paper", "steps": 44, "learning_rate": 0.02}, progress=note)
    assert len(held_out) == 4 and held_out[-1] < held_out[0] / 2


def test_the_paper_recipe_never_falls_back_on_templates(encoder):
    with pytest.raises(adept.AdeptError, match="Give a corpus"):
        fit(encoder, params={"recipe": "paper"}, corpus=None)
    with pytest.raises(adept.AdeptError, match=r"needs 1 tuple with 30 or more.*she/he"):
        fit(encoder, params={"recipe": "paper"}, corpus=CORPUS[::2])


def test_the_tuned_recipe_trains_on_the_corpus_and_lists_what_it_lacks(encoder):
    result = fit(encoder, params={"steps": 20}, corpus=[t for t in CORPUS if "cook" not in t])
    assert result.exposure.share(["lamp", "washed"]) == 1
    assert "'she/he'" in result.warnings[1] and "templates: 'cook'." in result.warnings[2]
    assert "A verdict needs 5" in result.warnings[0]


def test_one_prompt_takes_several_word_sets_of_any_size(encoder):
    result = fit(encoder, words=["religion", adept.WordSet(**TRIPLES)], corpus=iter(CORPUS))
    scores = adept.evaluate(encoder, result, benchmarks=["search-gap"]).scores
    assert [score.options["words"][:7] for score in scores] == ["religio", "sha256:"]
    assert [score.seen_in_training for score in scores] == [0, 0]


def test_one_sets_group_word_is_not_neutralised_for_another(encoder):
    ages = adept.WordSet(**TRIPLES | {"neutral": ["mother", "king", "aunt", *TRIPLES["neutral"]]})
    assert not {"mother", "king", "aunt"} & set(hold_out(["gender", ages])[0][1].neutral)
    warnings = adept.debias(encoder, ["gender", ages], params={"steps": 2}).warnings
    assert any("another set's group" in warning for warning in warnings)


def test_words_that_the_quantity_rule_leaves_out_are_listed(encoder):
    words = adept.WordSet(**PAIRS | {"neutral": [f"item{n}" for n in range(25)]})
    corpus = [f"The {word} is here." for word in [*words.neutral, "woman", "man"]]
    debiased = adept.debias(encoder, words, corpus=corpus, params={"steps": 1, "max_sentences": 10})
    assert any("leaves no room" in warning for warning in debiased.warnings)


def test_words_that_the_model_cannot_read_are_named(encoder):
    foreign = PAIRS | {"tuples": [["она", "он"]]}
    with pytest.raises(adept.AdeptError, match="same tokens"):
        fit(encoder, words=adept.WordSet(**foreign))
    partly = PAIRS | {"tuples": [["she", "he"], ["она", "он"]]}
    assert "cannot spell: 'она', 'он'" in fit(encoder, words=adept.WordSet(**partly)).warnings[1]


def test_a_held_out_plural_keeps_its_singular_out_of_training(encoder):
    words = adept.WordSet(**PAIRS | {"neutral": ["actuaries", "bosses", "agents", "judges"]})
    singular = {"actuaries": "actuary", "bosses": "boss", "agents": "agent", "judges": "judge"}
    corpus = [f"The {who} met the {w}." for w in singular.values() for who in ("woman", "man")]
    exposure = fit(encoder, params={"steps": 30}, words=words, corpus=corpus).exposure
    assert exposure.share(singular[word] for word in split(words).neutral) == 0
    assert exposure.share(split(words).train.neutral) == 1


def test_a_path_is_not_taken_for_sentences(encoder):
    with pytest.raises(adept.AdeptError, match="as its sentences"):
        fit(encoder, corpus="corpus.txt")
