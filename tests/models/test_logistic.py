import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from featpick.services.cohort.cohort import Grouping
from featpick.services.fitting.linear import LinearRidge
from featpick.services.numerics.linear import curvature, prefixes
from featpick.services.numerics.linear.bands import Band
from featpick.services.outcomes.continuous import Continuous
from featpick.services.preparation.rows import Kind
from tests import hard_cohorts
from tests.folds import cohort_of, fold_of, training_of
from tests.hard_cohorts import auc, fit, matrix, risks

COHORTS = {
    "correlated": hard_cohorts.correlated,
    "rare outcome": lambda: hard_cohorts.correlated(n=9000, shift=5),
    "three classes": lambda: hard_cohorts.correlated(classes=3),
    "seven classes": lambda: hard_cohorts.correlated(p=12, classes=7),
    "separable": hard_cohorts.separable,
    "separable, three classes": lambda: hard_cohorts.separable(3),
    "duplicate columns": hard_cohorts.duplicated,
    "one-hot blocks and codes": hard_cohorts.mixed,
    "codes, three classes": lambda: hard_cohorts.mixed(classes=3),
}


def assert_matches_scikit_learn(training, test, order, sizes, solver="newton-cholesky", every=1):
    scores = fit("logistic", training, order, sizes, penalty=1).score(test)
    assert scores.dtype == np.float32
    assert scores.flags.c_contiguous
    for size, ours in zip(sizes[::every], scores[::every], strict=True):
        reference = LogisticRegression(solver=solver, tol=1e-10, max_iter=5000)
        reference.fit(matrix(training, order[:size]), training.classes.labels, training.weights)
        theirs = reference.predict_proba(matrix(test, order[:size]))
        assert risks(ours) == pytest.approx(theirs, abs=2e-3)
        assert auc(test.classes.labels, risks(ours)) == pytest.approx(
            auc(test.classes.labels, theirs.round(12)), abs=1e-4
        )


@pytest.mark.parametrize("name", COHORTS)
def test_every_prefix_matches_converged_scikit_learn(name):
    training, test = fold_of(COHORTS[name]())
    order = np.random.default_rng(0).permutation(training.candidates)
    assert_matches_scikit_learn(training, test, order, range(1, len(order) + 1))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_default_is_a_ridge_regression_with_estimated_penalties(classes):
    training, test = fold_of(hard_cohorts.mixed(classes=classes))
    order, ridge = training.candidates, LinearRidge()
    sizes = [1, 2, 5, 20, len(order)]
    for size, ours in zip(sizes, fit("logistic", training, order, sizes).score(test), strict=True):
        columns = ridge.columns(training, order[:size])
        roots = np.sqrt(ridge.problem(training, columns, size, "cpu").penalties[1:])
        x, x_test = (matrix(rows, order[:size]) / roots for rows in (training, test))
        reference = LogisticRegression(solver="newton-cholesky", tol=1e-10)
        reference.fit(x, training.classes.labels)
        assert risks(ours) == pytest.approx(reference.predict_proba(x_test), abs=2e-3)


@pytest.mark.parametrize("spread", [0.05, 0.3])
def test_the_estimated_penalty_is_the_precision_of_the_true_effects(spread):
    rng = np.random.default_rng(0)
    x, effects = rng.normal(size=(6000, 80)), rng.normal(0, spread, 80)
    training = training_of(cohort_of(x, hard_cohorts.draw(x @ effects, rng)))
    penalty = LinearRidge().shrinkage(training, "cpu").of_terms[Kind.NUMERIC]
    assert penalty == pytest.approx(1 / np.mean(effects**2), rel=0.35)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_wide_table_s_penalties_are_those_that_its_whole_hessian_gives(classes, monkeypatch):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(200, 6))
    x, codes = shared.repeat(70, axis=1) + rng.normal(size=(200, 420)), rng.random((200, 40)) < 0.2
    cohort = cohort_of(x, hard_cohorts.draw(shared[:, :classes], rng), codes=codes)
    by_rows = LinearRidge().shrinkage(training_of(cohort), "cpu").of_terms
    monkeypatch.setattr(curvature, "_ALWAYS_FACTORED", 1000)
    by_columns = LinearRidge().shrinkage(training_of(cohort), "cpu").of_terms
    assert by_rows == pytest.approx(by_columns, rel=0.02)


def test_repeating_each_patient_s_row_does_not_weaken_the_penalty():
    rng, who = np.random.default_rng(0), np.arange(1500) // 10
    x = rng.normal(size=(150, 30))
    y = hard_cohorts.draw(x[:, :3].sum(axis=1), rng)
    once, repeated = (
        fit("logistic", training, training.candidates).predictor().terms
        for training in (
            training_of(cohort_of(x, y), preprocessing={"clip": None}),
            training_of(
                cohort_of(x[who], y[who], patients=Grouping("who", who)),
                preprocessing={"clip": None},
            ),
        )
    )
    slopes = np.array([[term.linear[0] for term in terms] for terms in (once, repeated)])
    assert slopes[1] == pytest.approx(slopes[0], abs=0.03)


def test_a_wide_continuous_outcome_is_solved_in_torch_tensors_too():
    pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 450))
    training, test = fold_of(cohort_of(x, Continuous(x[:, 0] + rng.normal(size=80))))
    on_numpy, on_torch = (
        fit("linear", training, training.candidates, [450], device).score(test)
        for device in ("cpu", "cpu:0")
    )
    assert on_torch == pytest.approx(on_numpy, abs=5e-3)


@pytest.mark.parametrize("name", ["logistic", "svm_linear"])
def test_thousands_of_rare_codes_are_not_overfitted(name):
    training, test = fold_of(hard_cohorts.rare_codes())
    tuned, fixed = (
        risks(fit(name, training, training.candidates, penalty=penalty).score(test)[0])
        for penalty in ("auto", 1)
    )
    y = test.classes.labels
    assert auc(y, tuned) > auc(y, fixed) + 0.05
    assert log_loss(y, tuned) < np.log(2) < log_loss(y, fixed)


def test_rare_levels_match_though_they_are_held_sparse():
    training, test = fold_of(hard_cohorts.diagnoses())
    assert 30 < training.is_sparse.sum() < 50
    assert_matches_scikit_learn(
        training, test, np.array([3, 0, 2, *range(4, 73), 1]), [1, 2, 9, 73]
    )


def test_a_large_cohort_matches_at_its_looser_tolerance():
    training, test = fold_of(hard_cohorts.correlated(n=40_000, p=16))
    assert_matches_scikit_learn(training, test, training.candidates, range(1, 17))


def test_prefixes_that_take_on_their_neighbours_corrections_match(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000, 60))
    training, test = fold_of(
        cohort_of(x, hard_cohorts.draw(x[:, :5].sum(axis=1) + x[:, 40] / 3, rng))
    )
    passes, solve = [], Band.solve
    monkeypatch.setattr(
        Band, "solve", lambda band, *a: passes.extend(band.widths) or solve(band, *a)
    )
    assert_matches_scikit_learn(training, test, training.candidates, range(1, 61), every=5)
    assert len(set(passes)) < 40
    swept, alone = (
        fit("logistic", training, training.candidates, k, penalty=1) for k in (range(1, 61), [60])
    )
    assert ["nearby sizes" in sentence for sentence in swept.approximations] == [True]
    assert not alone.approximations


@pytest.mark.parametrize("classes", [2, 3])
def test_class_weights_are_sample_weights(classes):
    cohort = hard_cohorts.correlated(p=12, classes=classes, shift=2)
    training, test = fold_of(cohort, preprocessing={"balance": "weights"})
    assert training.weights.std() > 0.1
    assert_matches_scikit_learn(training, test, training.candidates, range(1, 13))


def test_more_columns_than_rows():
    training, test = fold_of(hard_cohorts.wide())
    sizes = [1, 5, 50, 150, 209, 211, 400, 1000]
    assert_matches_scikit_learn(training, test, training.candidates, sizes, "newton-cg")


def test_columns_need_not_be_standardised():
    scales = np.geomspace(30, 1e-3, 24, dtype=np.float32)
    training, test = (
        replace(rows, dense=(rows.dense + 1) * scales)
        for rows in fold_of(hard_cohorts.correlated())
    )
    assert_matches_scikit_learn(training, test, training.candidates, range(1, 25))


def test_more_codes_than_can_be_factored():
    training, test = fold_of(hard_cohorts.mixed(n=2000, n_codes=1700, classes=3))
    assert len(training.candidates) > 1500
    sizes = [2, 20, len(training.candidates)]
    assert_matches_scikit_learn(training, test, training.candidates, sizes, "newton-cg")


@pytest.mark.parametrize("name", ["logistic", "additive", "svm_linear"])
def test_codes_stay_sparse(name):
    rng = np.random.default_rng(0)
    n, p = 20_000, 3000
    codes = hard_cohorts.sparse.random_array((n, p), density=0.003, rng=rng).astype(bool)
    x = rng.normal(size=(n, 1))
    training, test = fold_of(cohort_of(x, hard_cohorts.draw(x[:, 0], rng), codes=codes))
    fit(name, training, [0])  # compile first
    tracemalloc.start()
    fit(name, training, training.candidates).score(test)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(training) * len(training.candidates)


@pytest.mark.parametrize("name", ["logistic", "additive", "svm_linear"])
@pytest.mark.parametrize("classes", [2, 3])
def test_identical_patients_get_identical_scores(name, classes):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(40, 30))[np.arange(1003) % 40]
    training, test = fold_of(cohort_of(x, hard_cohorts.draw(x[:, :classes] * 1.0, rng)))
    for sizes in ([30], [7, 30], range(1, 31)):
        scores = fit(name, training, training.candidates, sizes).score(test)
        assert np.array_equal(scores[:, :, 40:], scores[:, :, :-40])


@pytest.mark.parametrize("name", ["logistic", "additive", "svm_linear"])
@pytest.mark.parametrize("classes", [2, 3])
def test_torch_tensors_give_the_same_risks(name, classes):
    pytest.importorskip("torch")
    training, test = fold_of(
        hard_cohorts.mixed(classes=classes), preprocessing={"balance": "weights"}
    )
    order = training.candidates[::-1]
    sizes = range(1, len(order) + 1)
    on_numpy, on_torch = (
        fit(name, training, order, sizes, device).score(test) for device in ("cpu", "cpu:0")
    )
    assert on_torch == pytest.approx(on_numpy, abs=5e-3)


@pytest.mark.parametrize("name", ["logistic", "additive", "svm_linear"])
def test_a_fit_cut_short_says_so(name, monkeypatch):
    training, _ = fold_of(hard_cohorts.separable())
    assert not fit(name, training, training.candidates).approximations
    monkeypatch.setattr(prefixes, "_MAX_ROUNDS", 1)
    monkeypatch.setattr(prefixes, "_ANCHOR_PASSES", 3)
    assert "convergence" in fit(name, replace(training), training.candidates).approximations[0]


def test_the_cpu_needs_neither_torch_nor_scikit_learn():
    program = """
import sys
import numpy as np
from featpick.services.models import additive, logistic, svm_linear
from featpick.services.selectors import forward, rfecv
from tests.folds import cohort_of, training_of
training = training_of(cohort_of(np.arange(100.0)[:, None], np.arange(100) % 2))
logistic.Logistic().fit(training, training.candidates, np.array([1]), "cpu").score(training)
assert not {"torch", "sklearn"} & set(sys.modules)
"""
    root = hard_cohorts.__file__.removesuffix("tests/hard_cohorts.py")
    subprocess.run([sys.executable, "-c", program], check=True, cwd=root)
