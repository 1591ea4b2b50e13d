"""What every one of these classifiers promises."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from featpick.services.outcomes.classes import Classes
from tests.folds import UNFILTERED, cohort_of, fold_of
from tests.models.cohorts import auc, fit, mixed_cohort, numeric_cohort, risks

FLEXIBLE = ["tree", "svm_rbf", "boosting", "mlp"]
each_classifier = pytest.mark.parametrize("name", ["naive_bayes", *FLEXIBLE])


@each_classifier
@pytest.mark.parametrize("classes", [2, 3])
def test_each_prefix_learns_from_its_own_features_alone(name, classes):
    training, test = fold_of(mixed_cohort(classes=classes))
    models = fit(name, training, sizes=[1, 2, 6], order=[3, 4, 0, 1, 2, 5])
    scores = models.score(test)

    assert scores.shape == (3, 1 if classes == 2 else 3, len(test))
    assert scores.dtype == np.float32
    assert scores.flags.c_contiguous
    noise, code, everything = (auc(model, test.classes.labels) for model in scores)
    assert noise < 0.58 < 0.65 < code < everything - 0.04
    other = replace(test, dense=test.dense.copy(order="F"))
    other.dense[:, 0] = 3
    np.testing.assert_array_equal(models.score(other)[:2], scores[:2])


@each_classifier
@pytest.mark.parametrize(("balance", "expected"), [("none", None), ("weights", 0.5)])
def test_mean_risk_is_the_weighted_share_of_events(name, balance, expected):
    cohort = numeric_cohort(8000, shift=3)
    training, test = fold_of(cohort, test_share=0.6, preprocessing={"balance": balance})
    predicted = risks(fit(name, training).score(test)[0])[1]
    weights = 1 / test.classes.sizes[test.classes.labels] if expected else None
    mean = np.average(predicted, weights=weights)
    assert mean == pytest.approx(
        expected or test.classes.labels.mean(), abs=0.08 if expected else 0.02
    )


@pytest.mark.parametrize("name", FLEXIBLE)
@pytest.mark.parametrize("n_codes", [0, 600])
def test_held_out_scores_find_nothing_in_noise(name, n_codes):
    rng = np.random.default_rng(0)
    codes = sparse.csc_array(rng.random((1500, n_codes)) < 0.03)
    cohort = cohort_of(rng.normal(size=(1500, 30)), rng.integers(2, size=1500), codes=codes)
    training, _ = fold_of(cohort, test_share=0.01)
    held_out = fit(name, training).held_out
    assert len(set(held_out.rows)) == held_out.scores.shape[2] > 250
    assert auc(held_out.scores[0], training.classes.labels[held_out.rows]) < 0.6


@each_classifier
def test_codes_count_as_the_same_flags_in_the_table(name):
    cohort = mixed_cohort(600, n_codes=3)
    table = np.column_stack([cohort.values, cohort.codes.toarray()])
    folds = [fold_of(c) for c in (cohort, cohort_of(table, cohort.classes.labels, categorical=[1]))]
    coded, tabled = (fit(name, training).score(test) for training, test in folds)
    np.testing.assert_allclose(risks(coded[0]), risks(tabled[0]), atol=0.01)


@each_classifier
def test_the_telling_code_is_found_among_many(name):
    cohort = mixed_cohort(2000, n_codes=400)
    training, test = fold_of(
        cohort_of(np.empty((2000, 0)), cohort.classes.labels, codes=cohort.codes)
    )
    models = fit(name, training, order=training.candidates[::-1])
    assert auc(models.score(test)[0], test.classes.labels) > 0.62
    screened = any("256 codes" in note for note in models.approximations)
    assert screened == (name not in ("naive_bayes", "tree"))


@each_classifier
def test_separable_classes_and_wild_values_give_finite_scores(name):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    x = np.column_stack([y * 99_999.0 + rng.random(400), y * rng.normal(size=400)])
    x[[0, -1, -2], 1] = 1e30, 1e308, -1e308
    training, test = fold_of(cohort_of(x, y), preprocessing=UNFILTERED)
    scores = fit(name, training, sizes=[1, 2]).score(test)
    assert np.isfinite(scores).all()
    assert auc(scores[0], test.classes.labels) == 1


@each_classifier
def test_a_class_that_lies_in_one_inner_fold_is_still_learned(name):
    training, test = fold_of(numeric_cohort(400))
    y = training.classes.labels.copy()
    y[:4] = 2
    training = replace(training, outcome=Classes.numbered(y))
    scores = fit(name, training).score(test)
    assert np.isfinite(scores).all()
    assert np.mean(scores[0].argmax(axis=0) == test.classes.labels) > 0.65


@each_classifier
def test_fits_on_other_threads_change_nothing(name):
    def scores(seed):
        training, test = fold_of(mixed_cohort(400, n_codes=2, seed=seed))
        return fit(name, training, sizes=[2, 5]).score(test)

    alone = scores(0)
    with ThreadPoolExecutor(3) as pool:
        first, _, again = pool.map(scores, [0, 1, 0])
    np.testing.assert_array_equal(first, alone)
    np.testing.assert_array_equal(again, alone)


def test_options_can_be_checked_without_importing_torch():
    script = (
        "import sys, featpick.services.models.mlp.classifier;"
        "import featpick.services.selectors.autoencoder;"
        "sys.exit(bool({'torch', 'optuna'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
