"""Existing scores as they really come: in other units, backwards, or for few patients."""

import pytest
from scipy.special import expit
from sklearn.metrics import recall_score

from featpick.services.common.errors import InputError
from featpick.services.report.verdicts import verdicts
from tests.experiments import CAUSES, lab_table, run_on


def with_risk():
    table = lab_table(400)
    return table.assign(risk=expit(table[CAUSES] @ [1.2, 0.9, 0.7] - 1).round(2))


@pytest.fixture(scope="module")
def judged():
    table = with_risk()
    table["survival"] = 1 - table.risk
    table["of_eight"] = table.risk.where(table.index < 8)
    table["of_fifty"] = table.risk.where(table.index < 50)
    scores = {name: {"column": name} for name in ("survival", "of_eight", "of_fifty")}
    scores["risk"] = {"column": "risk", "is_risk": True, "cutoff": 0.7}
    results = run_on(table, k=[3], existing_scores=scores)
    references = {each.name: each for each in results.references}
    contrasts = {each.reference: each for each in results.recommendation.contrasts}
    return table, results, references, contrasts


def test_a_score_that_runs_backwards_is_not_beaten_for_that(judged):
    _, results, _, contrasts = judged
    assert contrasts["survival"].difference.low > 0.4
    assert not contrasts["survival"].confirmed
    doubted = [v for v in verdicts(results, results.recommendation) if "higher_is" in v.evidence]
    assert [verdict.claim for verdict in doubted] == ["Not shown to beat the survival score"]


def test_nothing_is_said_of_a_score_that_a_handful_have(judged):
    _, _, references, contrasts = judged
    assert (references["of_eight"].metrics, contrasts["of_eight"].net_benefit) == ({}, None)


def test_a_score_that_few_have_is_compared_on_all_of_them_at_once(judged):
    _, _, references, contrasts = judged
    found, theirs = contrasts["of_fifty"], references["of_fifty"].metrics["roc_auc"]
    assert found.difference.mean == pytest.approx(found.recommended.mean - theirs.mean, abs=1e-5)


def test_a_risk_at_the_cutoff_is_called(judged):
    table, _, references, _ = judged
    assert table.y[table.risk == 0.7].any()
    expected = recall_score(table.y, table.risk >= 0.7)
    assert references["risk"].metrics["sensitivity"].mean == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("written", "cutoff", "message"),
    [
        (lambda risk: 100 * risk, 0.3, "write `cutoff` as 30"),
        (lambda risk: risk, 30, r"write `cutoff` as 0\.3"),
        (lambda risk: risk.mask(risk.index == 7, 35), None, "and a few above 1"),
    ],
)
def test_risks_in_mixed_units_are_refused(written, cutoff, message):
    table = with_risk()
    score = {"column": "risk", "is_risk": True, "cutoff": cutoff}
    with pytest.raises(InputError, match=message):
        run_on(table.assign(risk=written(table.risk)), existing_scores={"doctor": score})
