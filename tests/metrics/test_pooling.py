"""Calibration over folds, meta-analysis over sites, and Riley's sample size."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, ndtri
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from featpick.services.metrics.catalogue import METRICS
from featpick.services.metrics.meta_analysis import pooled
from featpick.services.metrics.outcomes.classes.scorer import ClassScorer
from featpick.services.metrics.sample_size import patients_needed
from featpick.services.outcomes.classes import Classes


def summaries(scores, y):
    folds = np.array_split(np.arange(len(y)), 10)
    return [
        ClassScorer().calibration_summary(
            scores[rows].astype("f4")[None, None], Classes(y[rows], ("0", "1"))
        )
        for rows in folds
    ]


@pytest.mark.parametrize(("rows", "boldness"), [(200, 1), (200, 30), (50_000, 1.5), (5000, 0.02)])
def test_pooled_calibration_is_one_regression_on_every_row(rows, boldness):
    rng = np.random.default_rng(0)
    truth = rng.normal(-1.5, 1.5, rows)
    scores, y = boldness * truth + 0.3, (rng.random(rows) < expit(truth)).astype(int)
    found = ClassScorer().pooled_metrics(summaries(scores, y))
    slope = LogisticRegression(C=np.inf, tol=1e-10).fit(scores[:, None], y).coef_[0, 0]
    assert found["calibration_slope"].mean() == pytest.approx(slope, rel=0.01)
    if boldness < 2:
        intercept = brentq(lambda a: (y - expit(a + scores)).sum(), -100, 100)
        assert found["calibration_intercept"].mean() == pytest.approx(intercept, abs=0.01)


@pytest.mark.parametrize("boldness", [1, 2])
def test_the_shrinkage_factor_undoes_overconfidence(boldness):
    rng = np.random.default_rng(1)
    truth = rng.normal(0, 1.5, 5000)
    y = (rng.random(5000) < expit(truth)).astype(int)
    factor = ClassScorer().correction(summaries(boldness * truth, y), 10).factor
    assert factor == pytest.approx(1 / boldness, abs=0.04)


def test_random_effects_pooling_matches_a_calculation_by_hand():
    # Equal variances of 1: Q = 20 on 4 degrees of freedom, tau² = 4, and the mean's variance is 1.
    found = pooled(np.array([-3.0, -1, 0, 1, 3]) + 2, np.ones(5), METRICS["calibration_intercept"])
    assert (found.estimate.mean, found.i_squared, found.tau) == pytest.approx((2, 0.8, 2))
    assert found.estimate.high == pytest.approx(2 + 2.776445)
    assert found.new_site.high == pytest.approx(2 + 3.182446 * 5**0.5)
    assert pooled(np.array([1.0, 2, np.nan]), np.ones(3), METRICS["calibration_intercept"]) is None


def test_riley_s_sample_size_matches_a_simulated_r_squared():
    rng = np.random.default_rng(0)
    y = rng.random(400_000) < 0.174
    x = (rng.standard_normal(len(y)) + 2**0.5 * ndtri(0.75) * y)[:, None]
    risks = LogisticRegression(C=np.inf).fit(x, y).predict_proba(x)
    r2 = 1 - np.exp(2 * (log_loss(y, risks) - log_loss(y, np.full(len(y), y.mean()))))
    assert patients_needed(24, 0.174, 0.75) == pytest.approx(
        24 / (-0.1 * np.log(1 - r2 / 0.9)), rel=0.03
    )
    assert patients_needed(1, 0.5, 0.9) == 385  # the overall risk alone, to within 0.05
