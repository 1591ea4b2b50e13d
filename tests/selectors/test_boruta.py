import re

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from featpick.services.cohort.cohort import Grouping
from featpick.services.fitting.bins import bins_of
from featpick.services.selectors.boruta import _Forests
from tests.folds import cohort_of, training_of
from tests.selectors.ranking import correlated, outcome_of, rank


def confirmed(cohort):
    ranking = rank("boruta", cohort, training_of(cohort))
    return set(ranking.order[: int(re.search(r"\d+", ranking.warnings[0].message)[0])].tolist())


@pytest.mark.parametrize("classes", [2, 3])
def test_importances_are_those_of_scikit_learns_forest_on_the_same_bins(classes):
    training = training_of(cohort_of(*correlated(rows=1000, columns=8, classes=classes)))
    own, shadows = _Forests(training, np.arange(8)).importances(np.arange(8), 1000, 4)
    bins = np.column_stack([bins_of(training, j) for j in range(8)])
    both = np.hstack([bins, np.random.default_rng(0).permutation(bins)])
    forest = RandomForestClassifier(150, max_depth=4, min_samples_leaf=4, random_state=0)
    expected = forest.fit(both, training.classes.labels).feature_importances_
    assert own / (own.sum() + shadows.sum()) == pytest.approx(expected[:8], abs=0.025)


def test_every_kind_of_cause_is_confirmed_and_noise_is_not():
    """A U shape, a level, a gap, a pair that matters only together, and a code."""
    rng = np.random.default_rng(0)
    x, flags = rng.standard_normal((1500, 12)), rng.random((1500, 4)) < 0.15
    x[:, 1], gaps = rng.integers(5, size=1500), rng.random(1500) < 0.2
    signal = x[:, 0] ** 2 + 2 * (x[:, 1] == 2) + 2 * gaps + 2 * x[:, 3] * x[:, 4] + 2 * flags[:, 1]
    x[gaps, 2] = np.nan
    cohort = cohort_of(x, outcome_of(signal, rng), categorical=[1], codes=flags)
    assert confirmed(cohort) == {0, 1, 2, 3, 4, 13}


def test_repeated_rows_do_not_make_noise_look_real():
    rng, patients = np.random.default_rng(0), np.arange(1500) // 10
    x = rng.standard_normal((150, 10))[patients]
    assert len(confirmed(cohort_of(x, patients % 2))) == 10
    assert len(confirmed(cohort_of(x, patients % 2, patients=Grouping("id", patients)))) <= 1
