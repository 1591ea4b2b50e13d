import numpy as np
import pytest

from featpick.services.cohort.cohort import Grouping
from featpick.services.outcomes.continuous import Continuous
from tests.folds import cohort_of, training_of
from tests.selectors.ranking import correlated, outcome_of, rank, scores_by_feature


def mixed(continuous):
    x, y = correlated(rows=200, columns=8, classes=3)
    outcome = Continuous(x[:, 0] * x[:, 1] + x[:, 2]) if continuous else np.where(x[:, 5] > 1, 0, y)
    x[:, 2], x[:, 3], x[::7, 1] = np.digitize(x[:, 2], [-1, 0, 1]), x[:, 3] > 0, np.nan
    cohort = cohort_of(x[:, :6], outcome, categorical=[2], codes=x[:, 6:] > 0.5)
    return cohort, training_of(cohort)


def differences(training):
    """(rows, rows, features), as the paper defines them."""
    found = []
    for j in range(8):
        if j in (0, 1, 4, 5):
            values = training.dense[:, training.layout.starts[j]].astype(float)
            found.append(np.abs(values - values[:, None]) / np.ptp(values))
        else:
            found.append(training.levels(j) != training.levels(j)[:, None])
    return np.stack(found, axis=2)


def nearest(diffs, row, among):
    others = among[among != row]
    return others[np.argsort(diffs[row, others].sum(axis=1))[:10]]


def test_classes_get_the_weights_of_the_published_algorithm():
    cohort, training = mixed(continuous=False)
    diffs, y = differences(training), training.classes.labels
    priors, weights = np.bincount(y) / len(y), np.zeros(8)
    for row, own in enumerate(y):
        for label, prior in enumerate(priors):
            mean = diffs[row, nearest(diffs, row, np.flatnonzero(y == label))].mean(axis=0)
            weights += (-1 if label == own else prior / (1 - priors[own])) * mean / len(y)
    assert scores_by_feature(rank("relieff", cohort, training)) == pytest.approx(weights, abs=1e-6)


def test_a_continuous_outcome_gets_the_weights_of_rrelieff():
    cohort, training = mixed(continuous=True)
    diffs, y = differences(training), training.outcome.values
    n_dc, n_da, n_both = 0, 0, 0
    for row in range(len(y)):
        for other in nearest(diffs, row, np.arange(len(y))):
            unlike = abs(y[row] - y[other]) / np.ptp(y)
            n_dc, n_da = n_dc + unlike / 10, n_da + diffs[row, other] / 10
            n_both += unlike * diffs[row, other] / 10
    weights = n_both / n_dc - (n_da - n_both) / (len(y) - n_dc)
    assert scores_by_feature(rank("relieff", cohort, training)) == pytest.approx(weights, abs=1e-6)


def test_a_sample_of_rows_finds_features_that_matter_only_together():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1500, 12))
    cohort = cohort_of(x, outcome_of(3 * x[:, 4] * x[:, 9], rng))
    ranking = rank("relieff", cohort, training_of(cohort), samples=500)
    assert set(ranking.order[:2]) == {4, 9}
    assert "500 rows" in ranking.approximations[0]


def test_a_patients_own_rows_are_never_neighbours():
    """Column 0 is fixed for a patient and is noise, but the same rows would always agree on it."""
    rng, patients = np.random.default_rng(0), np.arange(1200) // 12
    x = rng.standard_normal((100, 6))[patients] + 0.01 * rng.standard_normal((1200, 6))
    cohort = cohort_of(x, patients % 2, patients=Grouping("id", patients))
    assert rank("relieff", cohort, training_of(cohort)).scores.max() < 0.04
