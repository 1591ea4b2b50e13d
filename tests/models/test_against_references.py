"""Naive Bayes, the tree, the kernel machine and boosting, beside scikit-learn or a known truth."""

import numpy as np
import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from featpick.services.numerics import rbf
from featpick.services.numerics.rbf import fit_exact, fit_nystrom
from tests.folds import UNFILTERED, cohort_of, fold_of
from tests.models.cohorts import auc, fit, mixed_cohort, numeric_cohort, risks


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("balance", ["none", "weights"])
@pytest.mark.parametrize(
    ("reference", "features"),
    [(GaussianNB, [3, 0]), (BernoulliNB, [5, 2, 4]), (CategoricalNB, [1])],
)
def test_naive_bayes_matches_scikit_learn_at_every_prefix(reference, features, classes, balance):
    training, test = fold_of(mixed_cohort(classes=classes), preprocessing={"balance": balance})
    sizes = list(range(1, len(features) + 1))
    scores = fit("naive_bayes", training, sizes, features).score(test)

    def matrix(rows, size):
        if reference is GaussianNB:
            return rows.take(rows.layout.columns(np.array(features[:size]))).astype(float)
        return np.column_stack([rows.levels(feature) for feature in features[:size]])

    for size, ours in zip(sizes, scores, strict=True):
        model = reference().fit(matrix(training, size), training.classes.labels, training.weights)
        np.testing.assert_allclose(
            risks(ours).T, model.predict_proba(matrix(test, size)), atol=1e-5
        )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("balance", ["none", "weights"])
@pytest.mark.parametrize("max_depth", [None, 3])
def test_an_unshrunk_tree_is_scikit_learns(classes, balance, max_depth):
    cohort = mixed_cohort(3000, classes=classes)
    rounded = cohort_of(
        (cohort.values * 4).round().clip(-8, 12) / 4, cohort.classes.labels, [1], cohort.codes
    )
    rounded.values[:, [0, 3]] = rounded.values[:, [0, 3]].clip(max=2)  # 11 rows have each value
    training, _ = fold_of(rounded, preprocessing={"balance": balance})
    models = fit("tree", training, shrinkage=0, min_leaf=30, max_depth=max_depth)

    x = training.take(training.layout.columns(training.candidates))
    reference = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=30, max_depth=max_depth, random_state=0
    ).fit(x, training.classes.labels, training.weights)
    same = np.isclose(risks(models.score(training)[0]).T, reference.predict_proba(x), atol=1e-5)
    assert same.all(axis=1).mean() > 0.97  # two splits can tie in a small node
    assert not models.approximations


def test_shrinkage_chosen_on_held_out_rows_beats_the_plain_tree():
    training, test = fold_of(numeric_cohort(4000, p=20))
    shrunk, plain = fit("tree", training), fit("tree", training, shrinkage=0)
    assert (
        auc(shrunk.score(test)[0], test.classes.labels)
        > auc(plain.score(test)[0], test.classes.labels) + 0.005
    )
    assert "at most 128" in shrunk.approximations[0]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("landmarks", [None, 40])
def test_kernel_machines_match_a_linear_one_on_the_kernels_features(classes, landmarks):
    training, test = fold_of(numeric_cohort(300, classes=classes))
    x, y = np.ascontiguousarray(training.dense), training.classes.labels
    costs = np.random.default_rng(0).integers(3, size=len(y)).astype(float)
    problem = x, y, classes, [costs], 0.2
    (ours,) = fit_nystrom(*problem, x[:landmarks], "cpu") if landmarks else fit_exact(*problem)

    features = Nystroem(gamma=0.2, n_components=landmarks or len(x)).fit(
        x[:landmarks].astype(float)
    )
    reference = LinearSVC(dual=False, tol=1e-10, intercept_scaling=100)
    reference.fit(features.transform(x), y, costs)
    expected = np.atleast_2d(reference.decision_function(features.transform(test.dense)).T)
    np.testing.assert_allclose(ours.margins(test.dense), expected, atol=0.01)


@pytest.mark.parametrize("cost", [0.01, 1, 1000])
@pytest.mark.parametrize("decimals", [0, 3])
def test_the_exact_machine_is_libsvms_hard_margin_on_the_loaded_kernel(cost, decimals):
    training, _ = fold_of(numeric_cohort(400, p=2, shift=2))
    x, y = np.ascontiguousarray(training.dense.round(decimals)), training.classes.labels
    (ours,) = fit_exact(x, y, 2, [np.full(len(y), cost)], 0.5)

    loaded = rbf_kernel(x.astype(float), gamma=0.5) + np.eye(len(y)) / (2 * cost)
    reference = SVC(C=1e12, kernel="precomputed").fit(loaded, y)
    expected = reference.decision_function(rbf_kernel(x, gamma=0.5))
    assert ours.converged
    np.testing.assert_allclose(ours.margins(x)[0], expected, atol=0.02)


def test_svm_rbf_says_when_it_stops_short(monkeypatch):
    monkeypatch.setattr(rbf, "_MAX_STEPS", 10)
    training, _ = fold_of(numeric_cohort(300))
    assert "before it had converged" in fit("svm_rbf", training).approximations[0]


def test_svm_rbf_is_as_accurate_as_svc_on_a_ring_exact_or_not():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 3))
    y = np.hypot(x[:, 0], x[:, 1]) + 0.2 * rng.normal(size=2000) > 1.2
    training, test = fold_of(cohort_of(x, y))
    expected = (
        SVC().fit(training.dense, training.classes.labels).score(test.dense, test.classes.labels)
    )
    exact, nystrom = fit("svm_rbf", training), fit("svm_rbf", training, exact_up_to=500)
    for models in exact, nystrom:
        assert (
            np.mean((models.score(test)[0, 0] > 0) == test.classes.labels) > expected - 0.01 > 0.85
        )
    assert not exact.approximations
    assert "Nyström" in nystrom.approximations[0]


def test_many_rows_with_few_patterns_are_fitted_exactly():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(20_000, 2))
    truth = np.where(x[:, 0] ^ x[:, 1], 0.8, 0.2)
    training, test = fold_of(cohort_of(x, rng.random(20_000) < truth))
    models = fit("svm_rbf", training)
    assert not models.approximations
    np.testing.assert_allclose(risks(models.score(test)[0])[1], truth[-len(test) :], atol=0.04)


def test_boosting_learns_from_what_is_missing():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    unrecorded = rng.random(1000) < np.where(y, 0.1, 0.7)
    flag = np.where(unrecorded, np.nan, rng.random(1000) < 0.1)
    training, test = fold_of(cohort_of(flag[:, None], y))
    best = auc(1.0 - test.missing.T, test.classes.labels)
    assert auc(fit("boosting", training).score(test)[0], test.classes.labels) > best - 0.02 > 0.7


def test_boosting_takes_a_column_recorded_only_in_its_held_out_rows():
    training, test = fold_of(numeric_cohort(400), preprocessing=UNFILTERED)
    training.missing[training.inner_bounds[1] :, 5] = True
    assert auc(fit("boosting", training).score(test)[0], test.classes.labels) > 0.75
