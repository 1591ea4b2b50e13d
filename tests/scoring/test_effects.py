"""Effects with intervals, and the card in the results and the report."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import featpick
from tests.scoring.wards import ward


def test_effects_and_their_intervals_are_those_of_a_logistic_regression():
    table = ward(3000)[["age", "sex", "smoker", "unit", "y"]].dropna()
    table = table[~table["unit"].str.startswith("lone")]
    findings = featpick.run(table, "y", selectors=["anova"], classifiers=["logistic"], k=[4])
    chosen = findings.results.recommendation
    units = ["cardiac", "surgical", "burns"]
    x = np.c_[
        table["age"], table["smoker"], table["sex"] == "male", table[["unit"]].to_numpy() == units
    ].astype(float)
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(x, table["y"])
    risks, design = expit(peer.decision_function(x)), np.c_[x, np.ones(len(x))]
    errors = np.sqrt(np.linalg.inv(design.T * risks * (1 - risks) @ design).diagonal())
    widths = []
    for effect in chosen.effects:
        column, size = {"smoker": 1, "sex": 2}.get(effect.feature, 0), 1
        if effect.feature == "age":
            size = float(effect.label) - float(effect.reference)
        elif effect.feature == "unit":
            column = 3 + units.index(effect.label)
        elif effect.label == "female":
            size = -1
        expected = chosen.shrinkage_factor * size * peer.coef_[0, column]
        assert effect.mean == pytest.approx(expected, abs=0.02)
        widths.append((effect.high - effect.mean) / (1.96 * abs(size) * errors[column]))
    assert len(widths) == 7
    assert 0.85 < np.mean(widths) < 1.35
    assert "cardiac against medical" in findings.report()


def test_the_results_and_the_report_hold_the_card():
    findings = featpick.run(ward(), "y", selectors=["anova"], classifiers=["score_card"], k=[4])
    card = findings.results.recommendation.score_card
    assert card == findings.model.score_card
    assert [feature.feature for feature in card.features] == findings.features
    assert f"<small>{card.features[0].bands[0].label}</small>" in findings.report()
