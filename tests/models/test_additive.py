import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from featpick.services.fitting.additive.basis import Basis, Term
from featpick.services.fitting.additive.model import AdditiveRidge
from featpick.services.models.binning import bins_for
from tests import hard_cohorts
from tests.folds import cohort_of, fold_of, training_of
from tests.hard_cohorts import auc, draw, fit, risks


def score_of(name, cohort, **options):
    training, test = fold_of(cohort)
    return auc(
        test.classes.labels,
        risks(fit(name, training, training.candidates, **options).score(test)[0]),
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_each_prefix_is_a_ridge_logistic_regression_on_its_basis(classes):
    training, test = fold_of(hard_cohorts.mixed(classes=classes))
    order = training.candidates
    sizes = [1, 2, 5, 20, len(order)]
    for size, ours in zip(sizes, fit("additive", training, order, sizes).score(test), strict=True):
        basis = Basis(training, order[:size])
        roots = np.sqrt(AdditiveRidge().problem(training, basis, size, "cpu").penalties[1:])
        x, x_test = (
            hard_cohorts.basis_matrix(basis, rows)[:, 1:] / roots for rows in (training, test)
        )
        reference = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(
            x, training.classes.labels
        )
        assert risks(ours) == pytest.approx(reference.predict_proba(x_test), abs=2e-3)


@pytest.mark.parametrize("levels", [25, 300])
def test_levels_flags_and_gaps_are_indicator_columns(levels):
    preprocessing = {"max_levels": 300, "min_count": None}
    training, test = fold_of(hard_cohorts.diagnoses(levels=levels), preprocessing=preprocessing)
    basis = Basis(training, np.array([2, 0]))
    for rows in (training, test):
        flag, category = (
            [hard_cohorts.matrix(rows, [j]) > 0, rows.missing[:, [j]]] for j in (2, 0)
        )
        assert np.array_equal(
            hard_cohorts.basis_matrix(basis, rows)[:, 1:], 2 * np.hstack(flag + category)
        )


def test_a_u_shaped_risk_is_found():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 3))
    cohort = cohort_of(x, draw(1.5 * x[:, 0] ** 2 - 2, rng))
    assert score_of("logistic", cohort) < 0.6
    assert score_of("additive", cohort) > 0.8


def test_only_a_values_rank_matters():
    cohort = hard_cohorts.correlated(p=6)
    cubed = cohort_of(1000 * cohort.values**3, cohort.classes.labels)
    plain, changed = (
        fit("additive", training, training.candidates).score(training)
        for training in map(training_of, (cohort, cubed))
    )
    assert np.median(np.abs(plain - changed)) < 1e-3


def test_missing_flags_can_be_left_out():
    rng = np.random.default_rng(0)
    x, missing = rng.integers(3, size=(3000, 1)).astype(float), rng.random(3000) < 0.1
    x[missing] = np.nan
    cohort = cohort_of(x, draw(5 * missing - 3.5, rng))
    assert score_of("additive", cohort) > score_of("additive", cohort, missing_flags=False) + 0.05


@pytest.mark.parametrize(
    ("values", "terms"),
    [
        (np.arange(1000.0), 3),
        (np.arange(1000) % 3, 2),
        (np.r_[np.zeros(900), np.arange(100.0)], 3),
        (np.r_[np.full(975, 5.0), [1] * 11, [9] * 14], 2),
    ],
)
def test_smooth_terms_are_orthonormal_over_the_training_rows(values, terms):
    training = training_of(
        cohort_of(values[:, None], np.arange(1000) % 2), preprocessing={"clip": None}
    )
    columns = hard_cohorts.basis_matrix(Basis(training, training.candidates), training)
    assert columns.T @ columns / 1000 == pytest.approx(np.eye(1 + terms), abs=1e-4)


def test_the_penalty_is_the_precision_of_the_true_effects():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 80))
    for spread in (0.05, 0.3):
        effects = rng.normal(0, spread, 80)
        training = training_of(cohort_of(x, draw(x @ effects, rng)))
        penalties = AdditiveRidge().shrinkage(training, "cpu").of_terms
        assert penalties[Term.TREND] == pytest.approx(1 / np.mean(effects**2), rel=0.35)
        assert penalties[Term.BEND] > 500


def test_many_useless_features_do_not_make_it_overconfident():
    training, test = fold_of(hard_cohorts.wide())
    ours = risks(fit("additive", training, training.candidates).score(test)[0])
    assert log_loss(test.classes.labels, ours) < np.log(2) + 0.03


def test_filled_gaps_do_not_count_towards_a_bin_s_eleven_values():
    rng = np.random.default_rng(0)
    x = rng.normal(70, 10, 300)
    y, x[:10] = draw((x - 70) / 10, rng), np.nan
    training = training_of(cohort_of(x[:, None], y))
    (term,) = fit("additive", training, training.candidates).predictor().terms
    for cuts in (term.cuts, bins_for(training, 0, 20).cuts):
        assert np.bincount(np.searchsorted(cuts, x[10:])).min() >= 11
