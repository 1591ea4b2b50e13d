import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, softmax
from sklearn import metrics as peer
from sklearn.linear_model import LogisticRegression

from featpick.services.metrics.outcomes.classes.link import OperatingPoints
from featpick.services.metrics.outcomes.classes.scorer import ClassScorer
from featpick.services.models.base import Models
from featpick.services.outcomes.classes import Classes
from featpick.services.spec.sections import Threshold
from tests.folds import cohort_of, training_of


def measured(scores, y, weights=None, threshold=0.0):
    """Each metric of one model, (outputs, rows), by weighting."""
    columns = [np.ones(len(y)), np.ones(len(y)) if weights is None else weights]
    points = OperatingPoints(
        shifts=np.zeros((1, 1, 1), "f4"),
        thresholds=np.array([threshold], "f4"),
        train_accuracy=np.ones(1),
    )
    values = ClassScorer().values(
        points.predictions(scores[None].astype("f4")),
        Classes.numbered(y),
        np.column_stack(columns).astype("f4"),
    )
    return {metric.name: own for metric, own in zip(ClassScorer.metrics, values[0], strict=True)}


@pytest.fixture
def binary():
    rng = np.random.default_rng(0)
    truth = rng.normal(-1, 1.5, 2000)
    return (1.4 * truth + 0.5).round(1), (rng.random(2000) < expit(truth)).astype(int)


@pytest.mark.parametrize("weighted", [False, True])
def test_binary_metrics_match_scikit_learn_despite_ties(binary, weighted):
    scores, y = binary
    w = np.random.default_rng(1).poisson(1, len(y)) if weighted else np.ones(len(y))
    called = scores >= -0.55
    expected = {
        "roc_auc": peer.roc_auc_score(y, scores, sample_weight=w),
        "average_precision": peer.average_precision_score(y, scores, sample_weight=w),
        "accuracy": peer.accuracy_score(y, called, sample_weight=w),
        "balanced_accuracy": peer.balanced_accuracy_score(y, called, sample_weight=w),
        "precision": peer.precision_score(y, called, sample_weight=w),
        "npv": peer.precision_score(y, called, pos_label=0, sample_weight=w),
        "sensitivity": peer.recall_score(y, called, sample_weight=w),
        "specificity": peer.recall_score(y, called, pos_label=0, sample_weight=w),
        "f1": peer.f1_score(y, called, sample_weight=w),
        "brier": peer.brier_score_loss(y, expit(scores), sample_weight=w),
    }
    found = measured(scores[None], y, w, threshold=-0.55)
    assert {name: found[name][1] for name in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("boldness", [0.05, 1, 50])
def test_calibration_is_the_logistic_regression_on_the_log_odds(binary, boldness):
    scores, y = binary[0] * boldness, binary[1]
    found = measured(scores[None], y)
    slope = LogisticRegression(C=np.inf, tol=1e-10).fit(scores[:, None], y).coef_[0, 0]
    intercept = brentq(lambda a: (y - expit(a + scores)).sum(), -100, 100)
    assert found["calibration_slope"][0] == pytest.approx(slope, rel=1e-3)
    assert found["calibration_intercept"][0] == pytest.approx(intercept, abs=1e-3)


def test_a_resample_s_calibration_slope_is_near_its_own_fit(binary):
    scores, y = binary
    w = np.random.default_rng(1).poisson(1, len(y))
    slope = LogisticRegression(C=np.inf).fit(scores[:, None], y, sample_weight=w).coef_[0, 0]
    assert measured(scores[None], y, w)["calibration_slope"][1] == pytest.approx(slope, rel=0.02)


def test_constant_or_separating_scores_have_no_calibration_slope():
    y = np.arange(100) % 2
    flat, perfect = measured(np.zeros((1, 100)), y), measured(y[None] * 4.0 - 2, y)
    assert (flat["roc_auc"][0], perfect["roc_auc"][0]) == (0.5, 1)
    assert np.isnan([flat["calibration_slope"], perfect["calibration_slope"]]).all()


def test_multiclass_metrics_are_macro_averages():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 900, p=[0.6, 0.3, 0.1])
    scores = rng.normal(size=(900, 3)) + np.eye(3)[y]
    risks, called = softmax(scores, axis=1), scores.argmax(axis=1)
    expected = {
        "roc_auc": peer.roc_auc_score(y, risks, multi_class="ovr"),
        "average_precision": peer.average_precision_score(np.eye(3)[y], risks),
        "accuracy": peer.accuracy_score(y, called),
        "precision": peer.precision_score(y, called, average="macro"),
        "sensitivity": peer.recall_score(y, called, average="macro"),
        "f1": peer.f1_score(y, called, average="macro"),
        "brier": peer.brier_score_loss(y, risks),
    }
    found = measured(scores.T, y)
    assert {name: found[name][0] for name in expected} == pytest.approx(expected, abs=1e-5)


def calls_on_training(binary, **rule):
    training = training_of(cohort_of(binary[0][:, None], binary[1]))
    models = Models(score=lambda rows: rows.dense.T[None].copy(), predictor=None)
    points = OperatingPoints.fit(models, training, Threshold(**rule))
    calls = points.predictions(models.score(training)).calls[0]
    assert points.train_accuracy[0] == pytest.approx(
        (calls == training.classes.labels).mean(), abs=1e-5
    )
    return training.dense[:, 0], training.classes.labels, calls


def test_the_default_threshold_maximises_youden_s_index_on_training_rows(binary):
    scores, y, calls = calls_on_training(binary)
    false, true, _ = peer.roc_curve(y, scores)
    assert calls[y == 1].mean() - calls[y == 0].mean() == pytest.approx((true - false).max())


def test_a_target_sensitivity_is_just_reached(binary):
    _, y, calls = calls_on_training(binary, sensitivity=0.9)
    assert 0.9 <= calls[y == 1].mean() < 0.92


def test_a_risk_threshold_is_used_as_given(binary):
    scores, _, calls = calls_on_training(binary, risk=0.2)
    np.testing.assert_array_equal(calls, expit(scores) >= 0.2)
