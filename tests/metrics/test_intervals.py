import numpy as np
import pytest
from scipy import stats

from featpick.services.metrics.estimates import estimate
from featpick.services.metrics.intervals import Replicated
from featpick.services.metrics.stability import selection_frequency, stability

DIFFERENCES = np.array([2, 1, 3, 0, 4, 2, 1, 3, 2, 2]) / 100


def test_the_nadeau_bengio_interval_of_a_worked_example():
    folds = Replicated(DIFFERENCES, folds=10)
    interval = estimate(folds)
    assert folds.standard_error == pytest.approx(0.005305, abs=1e-6)
    assert (interval.low, interval.high) == pytest.approx((0.008, 0.032), abs=1e-5)


def test_repeats_do_not_narrow_the_interval_as_new_patients_would():
    repeated = Replicated(np.tile(DIFFERENCES, 5), folds=10)
    assert repeated.standard_error == pytest.approx(0.005305, rel=0.05)


def test_max_t_of_one_arm_or_of_its_copies_is_student_s_t():
    for copies in (1, 300):
        arms = Replicated(np.tile(DIFFERENCES, (copies, 1)), folds=10)
        assert arms.simultaneous_critical_value(seed=0) == pytest.approx(2.262, abs=0.06)


def test_max_t_of_independent_arms_is_sidak_s():
    arms = Replicated(np.random.default_rng(0).normal(size=(20, 401)), folds=None)
    sidak = stats.t.ppf(0.975 ** (1 / 20), 399)
    assert arms.simultaneous_critical_value(seed=0) == pytest.approx(sidak, abs=0.07)


def test_a_statistic_undefined_in_most_folds_is_null():
    assert estimate(Replicated(np.r_[DIFFERENCES[:4], [np.nan] * 6], folds=10)).mean is None


def test_nogueira_s_stability_of_a_worked_example():
    frequency = selection_frequency([np.array([0, 1]), np.array([0, 1]), np.array([0, 2])], 2, 5)
    assert stability(frequency, 3, 5) == pytest.approx(0.4444, abs=1e-4)
    assert np.isnan(stability(np.ones(5), 3, 5))
