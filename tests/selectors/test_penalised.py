from itertools import islice

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    lars_path,
    lasso_path,
)
from sklearn.metrics import log_loss

from featpick.services.fitting import moments
from featpick.services.fitting.penalised import regression
from featpick.services.fitting.penalised.paths import PenaltyPath
from featpick.services.fitting.penalised.regression import Regression
from featpick.services.fitting.penalised.tuning import (
    best_point,
    held_out_losses,
    sparsest_good_path,
)
from tests.folds import cohort_of, training_of
from tests.selectors.ranking import coded, correlated, matrix_of, rank, scores_by_feature


def inner_splits(training):
    rows = np.arange(len(training))
    return [(np.delete(rows, fold), rows[fold]) for fold in training.inner_folds]


def fit_at(path, step, held_out=None):
    return next(islice(path.follow(held_out), step, None))


def narrow_or_wide(wide, classes=2):
    if wide:
        x, flags, y = coded(classes=classes)
        return cohort_of(x, y, codes=flags)
    return cohort_of(*correlated(classes=classes))


@pytest.mark.parametrize("seed", range(3))
def test_elastic_net_by_coefficient_is_scikit_learns_tuned_fit(seed):
    cohort = cohort_of(*correlated(seed, columns=30))
    training = training_of(cohort)
    peer = ElasticNetCV(l1_ratio=[0.1, 0.5, 1], cv=inner_splits(training), tol=1e-10)
    peer.fit(matrix_of(training), training.classes.labels)
    ranking = rank("elastic_net", cohort, training, rank_by="coefficient", l1_ratios=[0.1, 0.5, 1])
    assert 3 < np.count_nonzero(peer.coef_) < 30
    np.testing.assert_allclose(scores_by_feature(ranking), np.abs(peer.coef_), atol=1e-5)


@pytest.mark.parametrize("wide", [False, True])
def test_the_held_out_losses_are_scikit_learns(wide):
    training = training_of(narrow_or_wide(wide))
    path = PenaltyPath.elastic_net(
        Regression(training, training.candidates, False), np.array([0.5])
    )
    losses = held_out_losses(path)[:, 0]
    alphas = path.l1s[: len(losses)] / 0.5
    peer = ElasticNetCV(l1_ratio=0.5, alphas=alphas, cv=inner_splits(training), tol=1e-8)
    peer.fit(matrix_of(training), training.classes.labels)
    np.testing.assert_allclose(2 * losses, peer.mse_path_.mean(axis=1), rtol=1e-4)
    assert losses.argmin() > 10


def test_screening_finds_a_feature_that_matters_only_beside_another():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((500, 700))
    y = x[:, 0] > 0
    x[:, 1] -= np.polyval(np.polyfit(y, x[:, 1], 1), y)
    x[:, 0] += 1.5 * x[:, 1]
    training = training_of(cohort_of(x, y))
    path = PenaltyPath.elastic_net(
        Regression(training, training.candidates, False), np.array([1.0])
    )
    losses = held_out_losses(path)[:, 0]
    peer = ElasticNetCV(l1_ratio=1, alphas=path.l1s[: len(losses)], cv=inner_splits(training))
    peer.fit(matrix_of(training), training.classes.labels)
    assert peer.coef_[1] < -0.1
    np.testing.assert_allclose(2 * losses, peer.mse_path_.mean(axis=1), rtol=2e-3)


def test_with_more_columns_than_rows_tuning_reaches_scikit_learns_best_penalty():
    """It lies below the first gradients of thousands of columns, which no screen of them finds."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((120, 2500)) + rng.standard_normal((120, 1))
    training = training_of(cohort_of(x, x[:, :3].sum(axis=1) > 0))
    path = PenaltyPath.elastic_net(Regression(training, training.candidates, False), np.ones(1))
    losses = held_out_losses(path)[:, 0]
    peer = ElasticNetCV(
        l1_ratio=1, alphas=path.l1s[:50], cv=inner_splits(training), tol=1e-6, max_iter=10**4
    )
    expected = peer.fit(matrix_of(training), training.classes.labels).mse_path_.mean(axis=1) / 2
    np.testing.assert_allclose(losses, expected[: len(losses)], rtol=2e-3)
    assert losses.min() == pytest.approx(expected.min(), rel=2e-3)
    assert np.sum(path.first_gradients > path.l1s[losses.argmin()]) > regression.MAX_ACTIVE
    assert not path.problem.cut_short


@pytest.mark.parametrize("rows", [90, 900])
def test_wide_ridges_held_out_losses_are_exact_beside_weights_and_a_fixed_category(rows):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, 620)) + rng.standard_normal((rows, 1))
    x[:, 0] = rng.integers(3, size=rows)
    cohort = cohort_of(x, np.digitize(x[:, :9].sum(axis=1), [0, 9]), categorical=[0])
    training = training_of(cohort, always_include=["x0000"], preprocessing={"balance": "weights"})
    path = PenaltyPath.ridge(Regression(training, training.candidates, False))
    x = np.column_stack([np.ones(rows), matrix_of(training)[:, 1:]])
    y, weights = np.eye(3)[training.classes.labels], training.weights

    def loss(l2, train, test):
        weighted = x[train].T * weights[train] / weights[train].sum()
        ridge = np.diag(l2 * (np.arange(x.shape[1]) > 2))
        beta = np.linalg.solve(weighted @ x[train] + ridge, weighted @ y[train])
        return np.average(np.square(x[test] @ beta - y[test]).sum(axis=1), weights=weights[test])

    losses = held_out_losses(path)[:8, 0]
    penalties = path.l2s[: len(losses), 0]
    expected = [np.mean([loss(l2, *split) for split in inner_splits(training)]) for l2 in penalties]
    assert len(losses) > 5
    np.testing.assert_allclose(2 * losses, expected, rtol=2e-3)


def test_the_ratio_is_the_sparsest_unless_another_is_clearly_better():
    def ratio_for(x, y, seed):
        training = training_of(cohort_of(x, y), seed=seed)
        problem = Regression(training, training.candidates, False)
        path = sparsest_good_path(PenaltyPath.elastic_net(problem, np.array([0.5, 0.99, 0.1])))
        return round(path.l1s[0] / (path.l1s[0] + path.l2s[0, 0]), 2)

    assert {ratio_for(*correlated(seed), seed) for seed in range(6)} == {0.99}
    x = np.random.default_rng(0).standard_normal((500, 300))
    assert ratio_for(x, x.sum(axis=1) > 0, 0) == 0.1


def test_lasso_ranks_in_the_order_of_least_angle_regression():
    cohort = cohort_of(*correlated())
    training = training_of(cohort)
    _, entered, _ = lars_path(
        matrix_of(training),
        training.classes.labels - training.classes.labels.mean(),
        method="lasso",
    )
    assert rank("lasso", cohort, training).order.tolist() == entered


def test_lasso_on_codes_enters_where_scikit_learns_paths_do_for_any_class():
    cohort = narrow_or_wide(wide=True, classes=3)
    training = training_of(cohort)
    ranking = rank("lasso", cohort, training, depth=25)
    x, indicators = matrix_of(training), np.eye(3)[training.classes.labels]
    indicators -= indicators.mean(axis=0)
    alphas = np.abs(x.T @ indicators).max() / len(x) * np.geomspace(1, 1e-3, 100)[1:40]
    paths = [lasso_path(x, target, alphas=alphas, tol=1e-9)[1] for target in indicators.T]
    entries = (np.any(paths, axis=0) * alphas).max(axis=1)
    np.testing.assert_allclose(ranking.scores[:25], entries[ranking.order[:25]], rtol=1e-5)
    np.testing.assert_allclose(ranking.scores[:25], -np.sort(-entries)[:25], rtol=1e-5)


@pytest.mark.parametrize("wide", [False, True])
def test_class_weights_weight_the_loss(wide):
    cohort = narrow_or_wide(wide, classes=5)
    cohort.classes.labels[:] = cohort.classes.labels == 4
    cohort = cohort_of(cohort.values, cohort.classes.labels, codes=cohort.codes)
    training = training_of(cohort, preprocessing={"balance": "weights"})
    path = PenaltyPath.elastic_net(
        Regression(training, training.candidates, False), np.array([0.5])
    )
    peer = ElasticNet(alpha=2 * path.l1s[25], l1_ratio=0.5, tol=1e-10)
    peer.fit(matrix_of(training), training.classes.labels, sample_weight=training.weights)
    expected = [peer.intercept_, *peer.coef_]
    np.testing.assert_allclose(fit_at(path, 25)[0, 0], expected, atol=1e-5)


@pytest.mark.parametrize("wide", [False, True])
def test_the_logistic_path_meets_the_conditions_for_a_minimum(wide):
    training = training_of(narrow_or_wide(wide, classes=3))
    path = PenaltyPath.elastic_net(
        Regression(training, training.candidates, True), np.array([0.2, 1])
    )
    x, l1 = matrix_of(training), path.l1s[22]
    for label, fits in enumerate(fit_at(path, 22)):
        for l2, (intercept, *beta) in zip(path.l2s[22], fits, strict=True):
            beta = np.array(beta)
            errors = expit(x @ beta + intercept) - (training.classes.labels == label)
            slope = x.T @ errors / len(x) + l2 * beta
            np.testing.assert_allclose(slope[beta != 0], -l1 * np.sign(beta[beta != 0]), atol=1e-6)
            assert np.abs(slope).max() < l1 + 1e-6
            assert abs(errors.mean()) < 1e-6


def test_the_logistic_held_out_loss_is_that_of_scikit_learns_fit():
    training = training_of(cohort_of(*correlated()))
    path = PenaltyPath.elastic_net(Regression(training, training.candidates, True), np.array([0.5]))
    x, y, expected = matrix_of(training), training.classes.labels, []
    for train, test in inner_splits(training):
        strength = 2 * path.l1s[40] * len(train)
        peer = LogisticRegression(
            C=1 / strength, l1_ratio=0.5, solver="saga", tol=1e-9, max_iter=9999
        )
        expected.append(log_loss(y[test], peer.fit(x[train], y[train]).predict_proba(x[test])))
    assert held_out_losses(path)[40, 0] == pytest.approx(np.mean(expected), rel=1e-4)


@pytest.mark.parametrize("wide", [False, True])
def test_ridge_is_scikit_learns_fit_at_the_penalty_with_the_least_held_out_error(wide):
    cohort = narrow_or_wide(wide, classes=3)
    training = training_of(cohort)
    x, y = matrix_of(training), np.eye(3)[training.classes.labels]

    def held_out_error(l2):
        return sum(
            np.mean(
                (Ridge(l2 * len(train)).fit(x[train], y[train]).predict(x[test]) - y[test]) ** 2
            )
            for train, test in inner_splits(training)
        )

    best = min(np.logspace(1, -2, 7), key=held_out_error)
    expected = np.linalg.norm(Ridge(best * len(x)).fit(x, y).coef_, axis=0)
    scores = scores_by_feature(rank("ridge", cohort, training))
    np.testing.assert_allclose(scores, expected, atol=2e-6)


@pytest.mark.parametrize("wide", [False, True])
def test_logistic_ridge_is_scikit_learns_fit_at_its_tuned_penalty(wide):
    cohort = narrow_or_wide(wide)
    training = training_of(cohort)
    step, path = best_point(PenaltyPath.ridge(Regression(training, training.candidates, True)))
    peer = LogisticRegression(C=1 / (path.l2s[step, 0] * len(training)), tol=1e-10, max_iter=999)
    expected = np.abs(peer.fit(matrix_of(training), training.classes.labels).coef_[0])
    scores = scores_by_feature(rank("ridge", cohort, training, loss="logistic"))
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_a_category_is_as_important_as_the_root_mean_square_of_its_coefficients():
    x, y = correlated()
    x[:, 0] = np.digitize(x[:, 0], [-1, 0, 1])
    cohort = cohort_of(x, y, categorical=[0])
    training = training_of(cohort)
    step, path = best_point(PenaltyPath.ridge(Regression(training, training.candidates, False)))
    peer = Ridge(path.l2s[step, 0] * len(x)).fit(matrix_of(training), training.classes.labels)
    scores = scores_by_feature(rank("ridge", cohort, training))
    assert scores[0] == pytest.approx(np.linalg.norm(peer.coef_[:4]) / 2, rel=1e-4)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("name", ["lasso", "elastic_net", "ridge"])
def test_a_stand_in_for_an_always_included_feature_does_not_lead(name, loss):
    x, y = correlated(columns=6)
    x[:, 5] = x[:, 0] + 0.5 * np.random.default_rng(1).standard_normal(len(x))
    cohort = cohort_of(x, y)
    without = rank(name, cohort, training_of(cohort, exclude=["x0000"]), loss=loss)
    adjusted = rank(name, cohort, training_of(cohort, always_include=["x0000"]), loss=loss)
    assert without.order[0] == 5
    assert 5 not in adjusted.order[:3]


@pytest.mark.parametrize("n_codes", [10, 3000])
@pytest.mark.parametrize("rounding", [9e-8, 1e-6, 2e-5])
def test_rounding_cannot_unsettle_an_always_included_category(n_codes, rounding, monkeypatch):
    """Its levels are collinear, so a Gram matrix that is rounded down has no minimum."""
    rng = np.random.default_rng(0)
    ward, codes = rng.integers(3, size=1500), rng.random((1500, n_codes)) < 0.03
    y = ward + 3 * codes[:, 0] + rng.logistic(size=1500) > 1.5
    cohort = cohort_of(ward[:, None], y, categorical=[0], codes=codes)
    training = training_of(cohort, always_include=["x0000"])

    def rounded_down(rows, columns, weights):
        x = np.column_stack([np.ones(len(rows)), rows.take(columns)])
        gram = x.T * (1 if weights is None else weights) @ x
        return gram - rounding * np.diag(gram.diagonal())

    monkeypatch.setattr(moments, "_dense_gram", rounded_down)
    path = PenaltyPath.elastic_net(Regression(training, training.candidates, False), np.ones(1))
    x = matrix_of(training)
    residuals = training.classes.labels - LinearRegression().fit(
        x[:, :2], training.classes.labels
    ).predict(x[:, :2])
    expected = abs(residuals @ x[:, 3:]) / 1500
    np.testing.assert_allclose(path.first_gradients[4:], expected, atol=1e-5)
    assert np.abs(fit_at(path, 10)).max() < 1


def test_a_penalty_that_selects_nothing_still_ranks_and_says_that_the_list_is_padded():
    rng = np.random.default_rng(2)
    cohort = cohort_of(rng.standard_normal((200, 20)), np.arange(200) % 2)
    training = training_of(cohort)
    ranking = rank("lasso", cohort, training, depth=10, rank_by="coefficient")
    assert not ranking.scores.any()
    assert ranking.order[0] == rank("anova", cohort, training).order[0]
    assert [notice.code for notice in ranking.warnings] == ["padded_ranking"]


def test_lasso_flags_a_list_that_is_longer_than_the_rows_allow():
    cohort = cohort_of(*correlated(rows=40, columns=200))
    training = training_of(cohort)
    assert not rank("lasso", cohort, training, depth=20).warnings
    assert rank("lasso", cohort, training, depth=150).warnings[0].code == "padded_ranking"


def test_a_path_that_outgrows_its_limit_ends_and_says_so(monkeypatch):
    monkeypatch.setattr(regression, "MAX_ACTIVE", 15)
    monkeypatch.setattr(regression, "_WORKING_SET", (5, 20))
    cohort = narrow_or_wide(wide=True)
    ranking = rank("elastic_net", cohort, training_of(cohort), depth=100)
    assert set(ranking.order[:4]) == {0, 2, 3, 4}
    assert ranking.warnings[0].code == "padded_ranking"
    assert "path" in ranking.approximations[0]


@pytest.mark.parametrize("name", ["lasso", "elastic_net", "ridge"])
def test_separable_classes_finish_under_the_logistic_loss(name):
    x, _ = correlated(rows=120, columns=6)
    cohort = cohort_of(x, x[:, 3] > 0)
    options = {"l1_ratios": [0.9, 1]} if name == "elastic_net" else {}
    ranking = rank(name, cohort, training_of(cohort), loss="logistic", **options)
    assert ranking.order[0] == 3
    assert np.isfinite(ranking.scores).all()


def test_lasso_spends_one_place_on_a_measurement_recorded_in_two_units():
    x, y = correlated()
    x[::9, 0] = np.nan
    x[:, 7] = x[:, 0] * 1.8 + 32
    x[:, 8] = -x[:, 1]
    cohort = cohort_of(x, y)
    assert set(rank("lasso", cohort, training_of(cohort)).order[-2:]) == {7, 8}
