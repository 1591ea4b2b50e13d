import numpy as np
import pytest
from sklearn.linear_model import lars_path

from featpick.services.cohort.cohort import Grouping
from featpick.services.selectors.stability import _Halves
from tests.folds import cohort_of, training_of
from tests.selectors.ranking import correlated, matrix_of, outcome_of, rank, scores_by_feature


def test_shares_are_those_of_scikit_learns_lasso_on_the_same_halves():
    cohort = cohort_of(*correlated(rows=300, columns=40))
    training = training_of(cohort)
    x, y = matrix_of(training), training.classes.labels
    halves, expected = _Halves(training, training.candidates, 50), np.zeros(40)
    for members in halves._membership:
        rows = members[halves._block_of]
        assert 130 < rows.sum() < 170
        centred = x[rows] - x[rows].mean(axis=0), y[rows] - y[rows].mean()
        expected[lars_path(*centred, method="lar", max_iter=4)[1]] += 1 / 100
    ranking = rank("stability", cohort, training)
    assert scores_by_feature(ranking) == pytest.approx(expected, abs=0.05)
    assert "first 4 on at least 75%" in ranking.warnings[0].message
    assert "at most 0.8 of" in ranking.warnings[0].message  # 4 ** 2 / (0.5 * 40)


@pytest.mark.parametrize(("columns", "visits"), [(60, 1), (60, 8), (600, 1)])
def test_false_picks_stay_within_the_bound_and_causes_are_kept(columns, visits):
    false = []
    for seed in range(8):
        rng, patients = np.random.default_rng(seed), np.arange(200 * visits) // visits
        x = rng.standard_normal((200, columns))
        y = outcome_of(2 * x[:, 0] - 2 * x[:, 1], rng)
        cohort = cohort_of(x[patients], y[patients], patients=Grouping("id", patients))
        ranking = rank("stability", cohort, training_of(cohort), depth=2, splits=20)
        stable = set(ranking.order[ranking.scores >= 0.75].tolist())
        assert {0, 1} <= stable
        false.append(len(stable) - 2)
    assert np.mean(false) <= 1


def test_fixed_features_are_adjusted_for():
    x, y = correlated()
    x[:, 11] = x[:, 0] + 0.1 * x[:, 11]
    cohort = cohort_of(x, y)
    ranking = rank("stability", cohort, training_of(cohort, always_include=["x0000"]))
    assert set(ranking.order[:2]) < {1, 2, 3}
