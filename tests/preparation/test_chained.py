import numpy as np
import pytest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from featpick.services.preparation.chained import MAX_PREDICTORS, ChainedImputer


def correlated(n, p, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2)) @ rng.normal(size=(2, p)) + 0.5 * rng.normal(size=(n, p))
    return ((x - x.mean(axis=0)) / x.std(axis=0)).astype(np.float32)


def fit(filled, gaps):
    return ChainedImputer.fit(filled, gaps, filled.min(axis=0), filled.max(axis=0))


def guessed(x, gaps):
    return np.asfortranarray(np.where(gaps, 0, x))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_it_matches_a_round_of_scikit_learns_iterative_imputer():
    x = correlated(3000, 8)
    gaps = np.random.default_rng(1).random(x.shape) < [0.6, 0, 0.1, 0.3, 0.9, 0.2, 0, 0.45]
    train, test = slice(2500), slice(2500, None)
    filled, other = guessed(x[train], gaps[train]), guessed(x[test], gaps[test])
    low, high = filled.min(axis=0), filled.max(axis=0)
    fit(filled, gaps[train]).fill(other, gaps[test])

    gappy = np.where(gaps, np.nan, x).astype(float)
    reference = IterativeImputer(
        max_iter=1, initial_strategy="constant", fill_value=0, min_value=low, max_value=high
    )
    np.testing.assert_allclose(filled, reference.fit_transform(gappy[train]), atol=1e-3)
    np.testing.assert_allclose(other, reference.transform(gappy[test]), atol=1e-3)


def test_a_panel_is_one_equation_and_may_be_partly_recorded_elsewhere():
    x = correlated(2000, 8)
    gaps = np.zeros(x.shape, bool)
    gaps[:600, :3] = True
    imputer = fit(guessed(x, gaps), gaps)
    assert len(imputer.equations) == 1

    gaps[:, 1] = False
    other = guessed(x, gaps)
    imputer.fill(other, gaps)
    np.testing.assert_array_equal(other[~gaps], x[~gaps])
    assert np.mean((other - x)[gaps] ** 2) < 0.8 * np.mean(x[gaps] ** 2)


def test_imputed_values_stay_within_the_training_range():
    x = correlated(500, 3)
    gaps = np.zeros(x.shape, bool)
    gaps[:100, 0] = True
    filled = guessed(x, gaps)
    imputer = fit(filled, gaps)
    wild = np.array([[0, 1e6, 0], [0, -1e6, 0]], np.float32, order="F")
    imputer.fill(wild, gaps[:2])
    assert sorted(wild[:, 0]) == [filled[:, 0].min(), filled[:, 0].max()]


@pytest.mark.parametrize("p", [1, 40, MAX_PREDICTORS + 50])
def test_few_recorded_values_and_copied_columns_do_no_harm(p):
    x = correlated(200, p)
    x[:, -1] = x[:, p // 2]
    gaps = np.zeros(x.shape, bool)
    gaps[25:, 0] = True
    filled = guessed(x, gaps)
    fit(filled, gaps)
    assert np.mean((filled - x)[gaps] ** 2) < (1.2 if p == 1 else 0.9)
