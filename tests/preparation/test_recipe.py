import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featpick.services.cohort.cohort import Grouping
from featpick.services.preparation.numeric import NumericRules
from featpick.services.preparation.recipe import prepare
from featpick.services.preparation.rows import Kind
from featpick.services.preparation.splitting import partition
from tests.folds import cohort_of, fold_of, spec_of, training_of


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def whole(rows):
    return rows.take(np.arange(rows.layout.starts[-1]))


@pytest.mark.parametrize("impute", ["median", "mean"])
def test_clipping_imputing_and_scaling_match_scikit_learn(rng, impute):
    x = rng.lognormal(size=(30_000, 4))
    x[rng.random(x.shape) < 0.2] = np.nan
    _, test = fold_of(cohort_of(x, rng.integers(2, size=len(x))), preprocessing={"impute": impute})
    train, rest = x[:21_000], x[21_000:]
    bounds = np.nanquantile(train, [0.005, 0.995], axis=0)
    peer = make_pipeline(SimpleImputer(strategy=impute), StandardScaler()).fit(train.clip(*bounds))
    # Bounds and medians are moved off any one row's value.
    np.testing.assert_allclose(test.dense, peer.transform(rest.clip(*bounds)), 0.02, 1e-3)
    np.testing.assert_array_equal(test.missing, np.isnan(rest))


def test_a_small_cohorts_bounds_are_estimated_without_its_most_extreme_rows(rng):
    def bounds(column):
        rows = np.arange(len(column))
        rules = NumericRules.fit(column[:, None], rows, np.array([0]), 0.005, by_mean=False)
        return rules.low[0], rules.high[0]

    columns = np.sort(rng.normal(size=(50, 500)))
    assert np.mean([*map(bounds, columns)], axis=0) == pytest.approx([-2.58, 2.58], abs=0.15)
    wild = np.concatenate([columns[0, :10] - 1e6, columns[0, 10:-10], columns[0, -10:] * 1e3])
    assert bounds(wild) == bounds(columns[0])


@pytest.mark.parametrize("impute", ["median", "iterative"])
def test_training_columns_are_standardised(rng, impute):
    x = np.c_[rng.normal(size=(500, 3)) + rng.normal(size=(500, 1)), rng.integers(4, size=500)]
    x[rng.random(x.shape) < 0.2] = np.nan
    cohort = cohort_of(x, rng.integers(3, size=500), [3], rng.random((500, 5)) < 0.1)
    matrix = whole(training_of(cohort, preprocessing={"impute": impute}))
    np.testing.assert_allclose(matrix.mean(axis=0), 0, atol=1e-5)
    np.testing.assert_allclose(matrix.std(axis=0), 1, atol=1e-5)


def test_a_code_behaves_as_the_same_flag_in_the_table(rng):
    flags, y = rng.random((400, 6)) < 0.2, rng.integers(2, size=400)
    dense = fold_of(cohort_of(flags, y))[1]
    coded = fold_of(cohort_of(np.empty((400, 0)), y, codes=flags))[1]
    weights, targets = rng.normal(size=(6, 2)), rng.normal(size=(len(dense), 2))
    np.testing.assert_allclose(whole(coded), dense.dense, atol=1e-6)
    np.testing.assert_allclose(coded.dot(weights), dense.dense @ weights, atol=1e-5)
    np.testing.assert_allclose(coded.correlate(targets), dense.dense.T @ targets, atol=1e-4)


def test_features_that_the_training_rows_cannot_support_are_not_candidates(rng):
    x = rng.normal(size=(200, 5))
    x[:140, 0] = -0.137
    x[:140, 1] = np.nan
    x[:98, 2] = np.nan
    x[:, 3] = np.arange(200) % 15 == 0
    training, test = fold_of(cohort_of(x, np.arange(200) % 2))
    assert training.candidates.tolist() == [4]
    assert np.corrcoef(test.dense[:, 0], x[140:, 4])[0, 1] > 0.99


def test_reference_features_bypass_the_filters_without_becoming_candidates(rng):
    x = rng.normal(size=(200, 2))
    x[:180, 0] = np.nan
    training = training_of(cohort_of(x, np.arange(200) % 2), reference_sets={"list": ["x0000"]})
    assert training.layout.widths.tolist() == [1, 1]
    assert training.candidates.tolist() == [1]


def test_a_count_that_is_nearly_always_zero_survives_clipping():
    x = np.zeros((10_000, 1))
    x[:30, 0] = np.arange(1, 31)
    training = training_of(cohort_of(x, np.arange(10_000) % 2))
    assert training.layout.kinds[0] == Kind.BINARY
    assert (training.dense > 0).sum() == 30


@pytest.mark.parametrize("clip", [None, 0.005])
def test_huge_values_leave_the_matrix_finite(rng, clip):
    x = rng.normal(size=(100, 1))
    x[[0, 1, 90], 0] = 1e308, -1e308, 1e308
    training, test = fold_of(cohort_of(x, np.arange(100) % 2), preprocessing={"clip": clip})
    assert np.isfinite(training.dense).all()
    assert np.isfinite(test.dense).all()


def test_rare_and_unseen_levels_share_one_column():
    levels = np.r_[[0] * 50, [1] * 40, [2] * 7, [3] * 6, [0, 2, 3, 4]]
    cohort = cohort_of(levels[:, None], np.arange(len(levels)) % 2, [0])
    recipe, _ = prepare(cohort, np.arange(103), spec_of())
    assert recipe.apply(cohort, np.arange(103, 107)).levels(0).tolist() == [0, 2, 2, 2]


def test_levels_beyond_the_limit_are_pooled(rng):
    cohort = cohort_of(rng.integers(30, size=(2000, 1)), np.arange(2000) % 2, [0])
    assert training_of(cohort, preprocessing={"max_levels": 8}).layout.widths[0] == 8


def test_the_correlation_filter_keeps_the_better_recorded_twin(rng):
    x = rng.normal(size=(1000, 4))
    x[:, 1] = -x[:, 0] + 0.3 * x[:, 1]
    x[:, 3] = x[:, 2] + 0.7 * x[:, 3]
    x[:600, 0] = np.nan
    codes = rng.random((1000, 3)) < 0.1
    codes[:, 2] = codes[:, 0]
    correlations = pd.DataFrame(x).corr().abs()
    assert correlations[0][1] > 0.9 > correlations[2][3]
    cohort = cohort_of(x, np.arange(1000) % 2, codes=codes)
    recipe, training = prepare(
        cohort, np.arange(1000), spec_of(preprocessing={"max_correlation": 0.9})
    )
    assert recipe.twins == {0: 1, 6: 4}
    assert training.candidates.tolist() == [1, 2, 3, 4, 5]


def test_a_patient_never_straddles_inner_folds(rng):
    patients = rng.integers(150, size=600)
    cohort = cohort_of(
        patients[:, None], rng.integers(2, size=600), patients=Grouping("p", patients)
    )
    training = training_of(cohort, preprocessing={"clip": None})
    seen = [set(training.dense[fold, 0]) for fold in training.inner_folds]
    assert len(seen) == 5
    assert sum(map(len, seen)) == len(set(patients))


def test_class_weights_balance_the_classes(rng):
    cohort = cohort_of(rng.normal(size=(500, 1)), np.arange(500) % 10 == 0)
    training = training_of(cohort, preprocessing={"balance": "weights"})
    np.testing.assert_allclose(
        np.bincount(training.classes.labels, training.weights), [250, 250], rtol=1e-5
    )


def test_parts_get_their_share_of_every_class(rng):
    y = np.repeat([0, 1, 2], [700, 250, 50])
    parts = partition(y, None, np.array([0.7, 0.3]), rng)
    assert np.bincount(y[parts == 1]).tolist() == [210, 75, 15]
