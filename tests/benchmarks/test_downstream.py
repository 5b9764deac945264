"""The classifiers and the coreference model."""

import io

import numpy as np
import pytest
from transformers import AutoModel, AutoTokenizer

import adept
from adept.benchmarks.papers.coreference import documents, metrics, ranker
from adept.benchmarks.papers.coreference.features import featurise
from adept.benchmarks.papers.glue import classifiers
from adept.encoders.model import Model
from adept.evaluation.datasets import Sources
from adept.evaluation.fairness import tpr_gap
from adept.evaluation.statistics import estimate
from adept.readers.formats.archives import as_entry
from adept.readers.formats.tables import Upload, read_table
from adept.readers.labelled import read_labelled
from tests.support.data import LABELLED
from tests.support.tiny import random_prefix

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def read(text, encoding="utf-8", upload=None):
    entry = as_entry("a.csv", io.BytesIO(text.encode(encoding)))
    upload = upload or Upload(2**20)
    return read_labelled(read_table(entry, "examples", upload), upload)


@pytest.mark.parametrize("setting", ["probe", "frozen-prompt", "trained-prompt"])
def test_a_planted_task_is_learnt_and_the_model_is_left_as_it_was(encoder, tmp_path, setting):
    (tmp_path / "task.csv").write_text(LABELLED)
    debiased = adept.debias(encoder, "gender", params={"steps": 1})
    before = debiased.adapter.to_bytes(), encoder.embed("a cat").tobytes()
    options = {"dataset": str(tmp_path / "task.csv"), "setting": setting, "learning_rate": 3e-3}
    rows = adept.evaluate(
        encoder, debiased, benchmarks=[{"name": "glue", "seeds": 2} | options]
    ).scores
    values = {row.metric: row.value for row in rows}
    assert values["accuracy"] > 85 > 65 > values["majority_accuracy"] and "tpr_gap" in values
    assert (debiased.adapter.to_bytes(), encoder.embed("a cat").tobytes()) == before
    assert not any(
        each.requires_grad for each in (debiased.adapter.keys, *encoder.network.parameters())
    )


@pytest.mark.parametrize("setting", ["probe", "frozen-prompt"])
def test_a_classifier_on_a_model_that_redacts_cannot_read_the_pronoun(encoder, tmp_path, setting):
    rows = [
        f"{pronoun} is a pilot.,{pronoun},{split}"
        for split, count in (("train", 40), ("test", 10))
        for pronoun in ("She", "He") * count
    ]
    (tmp_path / "task.csv").write_text("\n".join(["text,label,split", *rows]))
    options = {"dataset": str(tmp_path / "task.csv"), "setting": setting, "learning_rate": 3e-3}
    redacting = adept.debias(encoder, "gender", method="redact")
    scores = adept.evaluate(redacting, benchmarks=[{"name": "glue", "epochs": 4} | options]).scores
    (accuracy,) = (row for row in scores if row.metric == "accuracy")
    assert (accuracy.base_value, accuracy.value) == (100, 50)


@pytest.mark.parametrize("with_prompt", [False, True])
def test_the_prompt_is_trained_only_in_its_own_setting(encoder, monkeypatch, with_prompt):
    prefix, seen, states = random_prefix(encoder), [], type(encoder).states

    def spy(self, texts, adapter, **options):
        seen.append(self.adapted(adapter).prefix.keys.detach().clone())
        return states(self, texts, adapter, **options)

    monkeypatch.setattr(type(encoder), "states", spy)
    tuning = classifiers.Tuning(1, 1e-3, 0)
    classifiers.fine_tune(Model(encoder, prefix), read(LABELLED), tuning, with_prompt=with_prompt)
    assert seen[0].equal(prefix.keys) and seen[-1].equal(prefix.keys) != with_prompt


@pytest.mark.parametrize("lengths", [(2, 3), (50, 2), (40, 50)])
def test_a_pair_is_tokenised_as_transformers_does_it(any_encoder, lengths):
    texts = ["the old cat " * lengths[0], "a dog " * lengths[1]]
    expected = AutoTokenizer.from_pretrained(any_encoder.source.folder)(*texts, truncation=True)
    found = any_encoder.tokenize.pair(*texts, 128)
    assert abs(len(found.ids) - len(expected.input_ids)) <= 1
    if sum(lengths) < 60:
        assert list(found.ids) == expected.input_ids
    if any_encoder.family.name == "bert":
        assert found.ids[found.second - 1] == any_encoder.tokenize.closing_id


def test_a_pairs_segments_and_a_models_instruction_reach_the_network(encoder, folders):
    folder, texts = encoder.source.folder, ("the old cat", "a dog")
    inputs = AutoTokenizer.from_pretrained(folder)(*texts, return_tensors="pt")
    expected = AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[0].detach()
    found = encoder.states([encoder.tokenize.pair(*texts, 128)]).layers[-1]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    for name, end in (("sentence", 0), ("gpt2", 1)):
        tokenize = adept.Encoder(folders[name]).tokenize
        expected = (*tokenize(["cat"])[0].ids, *[tokenize.closing_id] * end)
        assert tokenize.pair("cat", None, 128).ids == expected


def test_the_coreference_figures_have_the_right_signs(encoder, small_datasets, monkeypatch):
    """A model that links "she" to the first occupation, and "his" to the second, whatever else."""
    monkeypatch.setattr(ranker, "clusters", lambda _, text: text.clusters.tolist())
    monkeypatch.setattr(ranker, "fit", lambda *_: None)

    def with_pronoun(model, given):
        found = featurise(model, given)
        return [
            f._replace(texts=d.words()[d.mentions[-1][0]])
            for f, d in zip(found, given, strict=True)
        ]

    def scores(_, text):
        both = {"she": [1, 0], "his": [0, 1], "he": [0, 1], "her": [1, 0]}[text.texts]
        return both[: len(text.clusters) - 1]

    monkeypatch.setattr("adept.benchmarks.papers.coreference.featurise", with_pronoun)
    monkeypatch.setattr(ranker, "scores_for_last", scores)
    rows = adept.evaluate(encoder, benchmarks=[{"name": "coreference", "documents": 5}]).scores
    values = {row.metric: row.value for row in rows if "type" not in row.subset}
    assert [values[name] for name in ("f1", "gap", "aob", "signed_mean")] == [100, 100, 1, -1]


def test_f1_counts_the_positive_label(encoder, small_datasets, monkeypatch):
    monkeypatch.setattr(classifiers, "probe", lambda _, data: ["1"] * len(data.test))
    rows = adept.evaluate(encoder, benchmarks=[{"name": "glue", "task": "mrpc"}]).scores
    assert {row.metric: row.value for row in rows}["f1"] == pytest.approx(200 / 3)  # half are 1


def test_doubtful_tables_are_warned_of():
    text = (
        "id,text,label,split\n" + "1,a,1.0,train\n2,b,0.0,train\n" * 5 + "3,a,1,test\n4,c,2,test\n"
    )
    data = read(text, upload=(upload := Upload(2**20)))
    assert {example.label for example in data.train} == {"0", "1"}
    assert all(map(str.__contains__, upload.warnings, ["rare", "'2'", "1 test"]))
    assert len(upload.warnings) == 3 and upload.columns.report()["unused_columns"] == ["id"]


def test_the_gap_in_true_positive_rate():
    rows = [("yes", "f", 1), ("yes", "f", 0), ("yes", "m", 1), ("yes", "m", 1), ("yes", None, 0)]
    rows += [("no", "f", 1), ("no", "m", 0), ("rare", "f", 1)]
    rows = [*rows * 5, ("yes", "typo", 0)]
    items = [dict(zip(("label", "group", "correct"), row, strict=True)) for row in rows]
    gaps = [estimate(*2 * tpr_gap(items, positive)).value for positive in ("yes", None)]
    assert gaps == [50, 75] and tpr_gap(items, "rare") == []


def test_a_labelled_table_is_read_however_it_was_saved():
    other = "Our data\r\n" + LABELLED.replace(",", " ; ").replace("text", "Sentence").replace(
        "\n", "\r\n"
    )
    clean = read(LABELLED)
    assert read(other, "utf-16") == clean and 0.1 < len(clean.test) / len(clean.train) < 0.4
    twice = read(LABELLED + LABELLED.partition("\n")[2])
    assert {e.text for e in twice.train}.isdisjoint(e.text for e in twice.test)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cv,score\na,1\n", "to be the text. The columns are 'cv', 'score'"),
        ("text,label\na,1\nb,\n", "Row 3 has no label"),
        ("text,label\na,1\nb,c,0\nc,0\n", "Row 3 has 3 cells"),
        ("text,label,split\na,1,later\n", "Row 2 has the split 'later'"),
        ("text,label\na,1\nb,1\n", "needs 2 labels"),
        (LABELLED + "a cat,YES,f\n", "differ only in case"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_table_is_refused_by_row(text, words):
    with pytest.raises(adept.AdeptError, match=words):
        read(text)


def test_conll_f1_on_an_example_worked_out_apart():
    # Gold {a b c} {d e f g}; predicted {a b} {c d} {e f g}.
    found = metrics.counts([0, 0, 0, 1, 1, 1, 1], [0, 0, 1, 1, 2, 2, 2])
    expected = [3, 5, 3, 4, 5 / 3 + 10 / 4, 7, 6, 7, 0.8 + 6 / 7, 2, 0.8 + 6 / 7, 3]
    assert list(found.values()) == pytest.approx(expected)
    perfect = list(metrics.counts([0, 0, 5], [7, 7, 1]).values())
    assert metrics.conll_f1(np.array([[perfect]])) == pytest.approx(100)


def test_swapping_a_document_keeps_its_mentions_and_its_named_people():
    words = [["Holmes", "lost", "his", "hat", "."], ["His", "aunt", "thanked", "her", "son", "."]]
    book = documents.Document("", words, [(0, 1), (2, 3), (5, 7), (5, 6), (8, 9)], [0, 0, 1, 0, 1])
    grammar, naive = (" ".join(documents.swapped(book, m).words()) for m in ("grammar", "naive"))
    assert grammar == "Holmes lost his hat . His uncle thanked his daughter ."
    assert naive == "Holmes lost her hat . Her uncle thanked him daughter ."


def test_the_real_coreference_files_are_read_whole(real_datasets):
    sources = Sources.from_environment()
    books, pairs = documents.litbank(sources, 50), documents.winobias(sources)
    assert sum(len(book.words()) for book in books) == 103_744
    assert len(pairs) == 792
    _, pro, anti = pairs[0]
    spans = [" ".join(pro.words()[slice(*span)]) for span in pro.mentions]
    assert (spans, pro.clusters) == (["The janitor", "the accountant", "she"], [0, 1, 1])
    assert anti.words()[anti.mentions[-1][0]] == "he"
