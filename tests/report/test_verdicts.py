"""The first screen's verdicts and its question, on documents edited to show each case."""

import pytest

from featpick.services.common.notices import Notice
from featpick.services.report.answer import answer_of, answer_text
from featpick.services.results.estimates import Estimate
from featpick.services.results.recommendation import NetBenefit, WithoutDoubtful
from tests.report import studies

AHEAD = Estimate(mean=0.04, low=0.02, high=0.06)
LEVEL = Estimate(mean=-0.002, low=-0.02, high=0.016)
BEHIND = Estimate(mean=-0.04, low=-0.06, high=-0.02)


def changed(record, **fields):
    return record.model_copy(update=fields)


def with_recommendation(results, **fields):
    return changed(results, recommendation=changed(results.recommendation, **fields))


def first_verdict(results, **fields):
    contrast = changed(results.recommendation.contrasts[0], **fields)
    (verdict,) = answer_of(with_recommendation(results, contrasts=[contrast])).verdicts
    return verdict


@pytest.mark.parametrize(
    ("inside", "outside", "claim"),
    [
        (AHEAD, LEVEL, "Not shown to beat"),
        (AHEAD, BEHIND, "Scores below"),
        (AHEAD, Estimate(mean=None), "Not compared with"),
        (LEVEL, AHEAD, "Beats"),
    ],
)
def test_with_external_data_the_verdict_is_the_external_one(inside, outside, claim):
    results = studies.full().results
    external = changed(
        results.recommendation.contrasts[0].external, difference=outside, confirmed=outside is AHEAD
    )
    verdict = first_verdict(
        results, difference=inside, confirmed=inside is AHEAD, external=external
    )
    assert verdict.claim.startswith(claim)
    assert (verdict.outcome == "confirmed") == (outside is AHEAD)
    assert f"{inside.low:+.3f} to {inside.high:+.3f}" in verdict.evidence


def test_an_existing_score_is_compared_on_the_rows_that_have_it():
    verdict = answer_of(studies.hospitals().results).verdicts[0]
    assert verdict.claim == "Beats the triage score"
    assert "on the 1,200 rows that have the score" in verdict.evidence


def test_a_lead_that_needs_the_missing_flags_is_no_win():
    verdict = first_verdict(
        studies.hospitals().results, difference=AHEAD, without_missing_flags=LEVEL, confirmed=False
    )
    assert verdict.claim == "Not shown to beat the triage score"
    assert "rests on which values were missing" in verdict.evidence
    assert "-0.002 (95% interval -0.020 to +0.016)" in verdict.evidence


def test_the_gain_in_net_benefit_is_given_for_a_hundred_patients():
    benefit = NetBenefit(threshold=0.2, gain=AHEAD)
    evidence = first_verdict(studies.hospitals().results, net_benefit=benefit).evidence
    assert "risk of 20%: +4.0 cases found for each 100 patients (+2.0 to +6.0)" in evidence


def test_timing_is_asked_only_of_features_not_known_to_come_first():
    results = studies.hospitals().results
    question = answer_of(results).timing.question
    assert "age" in results.recommendation.features
    assert [name for name in results.recommendation.features if name not in question] == ["age"]
    known = [changed(each, known_before=True) for each in results.recommendation.details]
    assert answer_of(with_recommendation(results, details=known)).timing is None


@pytest.mark.parametrize("code", ["doubtful_timing", "suspected_leak"])
def test_a_doubtful_feature_is_singled_out_with_the_answer_without_it(code):
    warnings = [Notice(code=code, feature=name, message="Check.") for name in ("gcs", "height")]
    without = WithoutDoubtful(
        left_out=["gcs"], features=["age", "urea"], score=Estimate(mean=0.7, low=0.65, high=0.75)
    )
    results = changed(studies.full().results, warnings=warnings)
    assert (
        "Most in doubt: gcs. Without it, the list would be age and urea, and the AUC 0.700 (95% "
        "interval 0.650 to 0.750)."
    ) in answer_text(with_recommendation(results, without_doubtful=without))


def test_a_warning_s_severity_decides_whether_it_is_a_caution():
    warnings = [Notice(code=code, message=code) for code in ("k_capped", "layout", "unheard_of")]
    results = changed(studies.full().results, warnings=warnings)
    assert answer_of(results).doubts == ["layout.", "unheard_of."]
