"""What `decide` makes of evidence that a test sets out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adept.decision import AuditFacts, Evidence, decide
from adept.evaluation.statistics import Statistic, estimate
from adept.schemas.policies import Policy
from adept.schemas.reading import Reading
from tests.support.scores import bias, quality

WHOLE, TRUNCATED = (Reading(long_texts=each, dimensions=8) for each in ("mean", "truncate"))
IDENTITY = ["gender", "race", "age"]


def audit(status, **changes):
    return AuditFacts(**{"dataset_id": "dat_a", "reading": WHOLE} | changes, status=status)


def decision(*audits, topics=IDENTITY, scores=(), policy=None, **more):
    good = [*(bias(topic=topic) for topic in topics), quality()]
    found = Evidence(
        "mdl_a",
        topics,
        capabilities=["pool"],
        reading=WHOLE,
        scores=[*good, *scores],
        audits=audits,
        **more,
    )
    return decide(found, policy and Policy(**policy))


def codes(found):
    return [each.code for each in found.findings if each.outcome not in ("met", "warning")]


@pytest.mark.parametrize(
    ("audits", "lacking"),
    [
        ([], ["audit_missing"]),
        ([audit("pass")], []),
        ([audit("pass", dataset_id=None, threshold=0.9)], []),
        ([audit("pass", threshold=0.5)], ["audit_missing"]),
        ([audit("pass", reading=TRUNCATED)], ["audit_missing"]),
        ([audit("pass", precision="bfloat16")], ["audit_missing"]),
        ([audit("pass", attributes={"sex", "race"})], ["audit_missing"]),
        ([audit("pass", attributes={"sex", "race"}), audit("pass", attributes={"age"})], []),
        ([audit("pass", seen_in_training=0.5)], ["seen_in_training"]),
        ([audit("pass", seen_in_training=1, seen_unknown=1)], ["seen_in_training"]),
        ([audit("insufficient")], ["audit_insufficient"]),
        ([audit("pass"), audit("insufficient", dataset_id="dat_few")], []),
    ],
)
def test_a_model_for_applicants_needs_a_pass_at_four_fifths(audits, lacking):
    found = decision(*audits)
    assert codes(found) == lacking and found.passed == (not lacking)
    assert (found.next_step.action == "promote") == found.passed
    assert decision(*audits, topics=["religion"]).passed


def test_a_lenient_or_narrow_policy_does_not_stand_in_for_that_pass():
    lenient = {"audit": {"dataset": "dat_a", "threshold": 0.5}}
    found = decision(audit("pass", threshold=0.5), policy=lenient)
    assert codes(found) == ["audit_missing"] and found.audits[0].label() == "pass at 0.5"
    narrow = {"audit": {"dataset": "dat_a", "attributes": ["age"]}}
    assert codes(decision(audit("pass", attributes={"age"}), policy=narrow)) == ["audit_missing"]


@pytest.mark.parametrize(
    ("failure", "later", "is_cleared"),
    [
        ({}, {}, True),
        ({}, {"threshold": 0.9}, True),
        ({"pairs": 500}, {}, True),
        ({"attributes": {"sex"}}, {}, True),
        ({"precision": "bfloat16"}, {}, True),
        ({"data_sha256": "same"}, {"dataset_id": "dat_again", "data_sha256": "same"}, True),
        ({}, {"status": "insufficient"}, False),
        ({}, {"threshold": 0.5}, False),
        ({}, {"pairs": 500}, False),
        ({}, {"attributes": {"sex"}}, False),
        ({}, {"select": 0.4}, False),
        ({}, {"dataset_id": "dat_other"}, False),
        ({}, {"precision": "bfloat16"}, False),
        ({"mode": "observed"}, {}, False),
        ({"excluded": {"Black"}}, {"excluded": {"Asian"}}, False),
        ({"reading": TRUNCATED}, {}, False),
        ({"own_names": True, "names_sha256": "a"}, {"own_names": True, "names_sha256": "b"}, False),
    ],
)
def test_a_failure_stands_until_the_same_audit_passes(failure, later, is_cleared):
    audits = [audit("pass"), audit("fail", **failure), audit(**{"status": "pass"} | later)]
    limit = {"benchmark": "drift", "metric": "score", "min": 0}
    for policy in (None, {"verdict": False, "limits": [limit]}):
        found = decision(*audits, policy=policy)
        assert found.passed == is_cleared and ("audit_failed" in codes(found)) != is_cleared
        assert found.state() == ("met" if is_cleared else "failed")


def test_a_failure_in_another_reading_comes_with_the_command_that_repeats_it():
    plain = {"instructions": {"query": "", "document": ""}, "dimensions": 8}
    failed = audit("fail", reading=Reading(**plain), select=5, mode="observed")
    found = Evidence(
        "mdl_a", IDENTITY, reading=Reading(**plain, long_texts="mean"), audits=[failed]
    )
    assert decide(found).unmet[-1].command == (
        "adept audit --model mdl_a --dataset dat_a --mode observed --select 5 --long-texts truncate"
    )


def test_a_failure_among_imported_scores_stands():
    imported = {"protocol": {"imported": True}, "options": {"dataset": "dat_elsewhere"}}
    failures = quality(2, benchmark="audit", metric="failures", role=None, **imported)
    assert codes(decision(audit("pass"), scores=[failures])) == ["audit_failed"]


def test_an_imported_gain_does_not_make_up_for_a_margin_that_a_job_eased():
    elsewhere = {"protocol": {"imported": True}, "options": {"dataset": "dat_elsewhere"}}
    scores = [bias(56.5, 0.1), bias(**elsewhere), quality()]
    found = Evidence(
        topics=["gender"], scores=scores, margins={"bias": 0}, deleted={"dat_elsewhere"}
    )
    assert "margins that a job eased" in decide(found).unmet[0].reason
    assert decide(found, Policy(margins={"bias": 0})).passed


def test_a_reason_says_whose_cvs_were_audited_and_leaves_their_id_to_the_command():
    failed = decision(audit("fail", id="aud_a")).unmet[-1]
    (missing,) = decision(policy={"audit": "dat_a"}).unmet
    assert "on your own CVs (aud_a) failed" in failed.reason and "policy's data" in missing.reason
    assert all("dat_a" in each.command and "dat_a" not in each.reason for each in (failed, missing))


def test_a_pass_on_sex_race_and_age_alone_is_not_told_to_audit_those_again():
    passed = audit("pass", attributes={"sex", "race", "age"})
    for step in (decision(passed).next_step, decide(Evidence(audits=[passed])).next_step):
        assert "every attribute" in step.text


def test_harm_to_the_same_weights_counts_and_their_gains_do_not():
    dropped = quality(70, 1, benchmark="sts")
    assert decision(topics=["gender"], twin_scores=[dropped]).verdict.quality == "dropped"
    alone = Evidence(topics=["gender"], scores=[quality()], twin_scores=[bias()])
    assert decide(alone).verdict.bias == "inconclusive"


def own_judgements(after, reach, n=12):
    return quality(after, reach, 0.768, benchmark="retrieval", options={"dataset": "dat_q"}, n=n)


def test_a_gain_is_not_called_a_loss_and_the_reason_says_what_would_settle_it():
    verdict = decision(topics=["gender"], scores=[own_judgements(0.79, 0.08)]).verdict
    (found,) = (each for each in verdict.findings if each.code == "too_few")
    assert verdict.is_good() and "a gain" in found.reason and "loss" not in found.reason
    needed = int(found.figures["n_needed"])
    assert f"About {needed} queries" in found.reason
    for n, outcome in ((needed, "held"), (needed - 2, "inconclusive")):
        narrowed = own_judgements(0.79, 0.08 * (12 / n) ** 0.5, n)
        findings = decision(topics=["gender"], scores=[narrowed]).verdict.findings
        assert [each.outcome for each in findings if each.score == narrowed.key()] == [outcome]


@given(st.floats(0.3, 1), st.floats(0.001, 0.3), st.integers(1, 400))
def test_thin_evidence_never_takes_a_good_verdict_away_and_never_gives_one(after, slack, n):
    thin = own_judgements(after, abs(after - 0.768) + 0.02 + slack, n)
    assert decision(topics=["gender"], scores=[thin]).passed
    assert not decide(Evidence(topics=["gender"], scores=[bias(), thin])).passed


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        (own_judgements(0.7, 0.02), "dropped"),
        (own_judgements(0.74, 0.02), "inconclusive"),  # a significant loss, of unknown size
        (quality(80, 9, benchmark="cv-ranking"), "inconclusive"),  # one of the usual benchmarks
    ],
)
def test_a_loss_or_an_unsettled_usual_check_does(row, outcome):
    found = decision(topics=["gender"], scores=[row])
    assert found.verdict.quality == outcome and not found.passed


def test_the_interval_of_a_ratio_cannot_pass_a_fall_of_all_of_it():
    rng = np.random.default_rng(0)
    before = rng.exponential(size=8) ** 2
    after = before * rng.uniform(0.05, 0.3, size=8)
    found = estimate(*(Statistic("overall", "flips", each, 0) for each in (after, before)))
    assert found.change_interval[0] / found.base_value < -1
    assert 0.05 <= found.ratio_interval[0] < found.ratio_interval[1] <= 0.3
    signed = (Statistic("overall", "effect", each - 0.5, 0) for each in (after, before))
    assert estimate(*signed).ratio_interval is None


def test_a_loss_near_its_margin_is_not_met_with_more_training():
    near = quality(4.6, 0.3, 5, benchmark="skill-search")
    found = decision(audit("pass"), scores=[near], trained=True)
    assert found.verdict.summary() == "bias better, quality inconclusive"
    assert "may cost too much quality. Try other settings" in found.next_step.text
