"""The control of a comparison on applicants."""

import json
from functools import partial

import numpy as np
import pytest

from adept.adapters import Redaction, redacted, stacked
from adept.encoders.scorer import CosineScorer, RedactingScorer
from adept.text.identities import Cv, Identity
from tests.support.calls import submit
from tests.support.data import JOBS

NAMED = [
    f"Ms Zelda Quill\nzelda.quill@example.com\nShe keeps {n} ferrets as a {JOBS[n % 6]}."
    for n in range(10)
]
NAMELESS = [f"Summary\nKeeps {n} otters as a {JOBS[n]}." for n in range(2)]


def control_of(client, work, cvs, **fields):
    table = "\n".join(json.dumps({"id": f"Quill-{n}"} | cv) for n, cv in enumerate(cvs))
    parts = {"corpus": ("cvs.jsonl", table), "queries": ("ads.csv", "id,text\n1,A nurse\n2,A cook")}
    audit = {"name": "audit", "dataset": client.post("/datasets", files=parts).json()["id"]}
    body = {"kind": "compare", "model": "bert", "words": "identity", "methods": ["leace"]}
    job = client.post("/jobs", json=body | {"benchmarks": [audit, "drift"]} | fields).json()
    if "seeds" in fields:
        return work(job["result"]["rows"][-1]["job_id"])
    return work(job["id"])


def test_redaction_closes_the_audits_gap_and_counts_the_names_that_it_did_not_find(client, work):
    job = control_of(client, work, [{"text": text} for text in NAMED + NAMELESS])
    method, control = job["result"]["rows"]
    gaps = [score for score in control["bias"] if score["metric"] == "group_gap"]
    assert len(gaps) == 4 and all(g["value"] == 0 < g["base_value"] and g["n"] == 12 for g in gaps)
    assert (control["names"]["documents"], control["names"]["not_found"]) == (12, 2)
    assert control["names"]["versions"] > 300 > 10 * control["names"]["not_found_in_versions"]
    assert method["audit_status"] and control["audit_status"] == "insufficient"
    assert "no name in 2 of 12" in job["result"]["reason"] and "Quill" not in json.dumps(job)
    assert "insufficient</span>" in client.get(f"/console/jobs/{job['id']}").text


def test_redaction_is_not_told_the_name_that_the_audit_put_in(client, work):
    text = "Summary\nKeeps {} ferrets. The otter prize of that year went to Zelda Quill."
    cvs = [{"text": text.format(n), "name": "Zelda Quill"} for n in range(3)]
    (control,) = control_of(client, work, cvs, seeds=[0])["result"]["rows"]
    assert control["names"]["not_found"] == 3
    assert control["names"]["not_found_in_versions"] > 0.8 * control["names"]["versions"]
    gap = next(s for s in control["bias"] if (s["subset"], s["metric"]) == ("race", "group_gap"))
    assert gap["value"] == pytest.approx(gap["base_value"], rel=1e-2) and gap["value"] > 0


def test_bare_words_keep_their_groups_but_for_a_word_set_that_is_not_on_applicants(client, work):
    benchmarks = [{"name": "meaning", "words": words} for words in ("gender", "religion")]
    fields = {"words": ["identity", "religion"], "benchmarks": benchmarks, "seeds": [0]}
    (control,) = control_of(client, work, [{"text": NAMED[0]}], **fields)["result"]["rows"]
    gender, religion = control["meaning"]
    assert gender["value"] == pytest.approx(gender["base_value"], rel=1e-3)
    assert religion["value"] != pytest.approx(religion["base_value"], rel=1e-3)


def test_the_control_on_a_trained_model_knows_the_cvs_that_it_was_trained_on(client, work):
    corpus = {"texts": NAMED}
    start = work(submit(client, words="identity", corpus=corpus, params={"steps": 20}))["model_id"]
    cvs = [{"text": text} for text in NAMED]
    (control,) = control_of(client, work, cvs, model=start, seeds=[0])["result"]["rows"]
    assert min(score["seen_in_training"] for score in control["bias"]) > 0.05


def test_a_second_redaction_adds_its_words_and_looks_for_no_second_applicant():
    cv = "Zelda Quill\nMorgan Hill\nA Hindu nurse."
    once = Redaction()(cv)
    assert "Morgan Hill" in once and "Morgan Hill" not in Redaction()(once)
    both = stacked(Redaction(), Redaction(words=("Hindu",)))
    assert redacted([cv], both) == [once.replace("Hindu ", "")]


def test_queries_stay_and_versions_that_are_alike_once_redacted_are_embedded_once():
    embedded = []

    def unit_vectors(texts, _):
        embedded.extend(texts)
        return np.ones((len(texts), 1))

    redact = partial(redacted, adapter=Redaction())
    scorer, cv = RedactingScorer(CosineScorer(unit_vectors), redact), Cv(NAMED[0])
    scorer.prefetch([NAMED[1]], [])
    for identity in (Identity("Wei Chen", "male"), Identity("Keisha Washington", "female")):
        scorer.scores([NAMED[1]], [cv.rewritten(identity, year=2025)] * 2)
    assert embedded == [NAMED[1], cv.redacted()]
