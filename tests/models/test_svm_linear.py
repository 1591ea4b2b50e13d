import numpy as np
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from featpick.services.models.platt import Sigmoid
from tests import hard_cohorts
from tests.folds import cohort_of, fold_of
from tests.hard_cohorts import fit, matrix, risks

COHORTS = {
    "correlated": hard_cohorts.correlated,
    "rare outcome": lambda: hard_cohorts.correlated(n=5000, shift=5),
    "three classes": lambda: hard_cohorts.correlated(classes=3),
    "separable": hard_cohorts.separable,
    "codes": lambda: hard_cohorts.mixed(classes=3),
}


@pytest.mark.parametrize("name", COHORTS)
def test_risks_match_a_calibrated_linear_svc(name):
    training, test = fold_of(COHORTS[name]())
    order = training.candidates
    sizes = [2, 6, len(order)]
    for size, ours in zip(
        sizes, fit("svm_linear", training, order, sizes, penalty=1).score(test), strict=True
    ):
        x = matrix(training, order[:size])
        # A large intercept scaling takes liblinear's penalty off the intercept.
        svc = LinearSVC(dual=False, tol=1e-12, intercept_scaling=100, max_iter=10_000)
        reference = CalibratedClassifierCV(FrozenEstimator(svc.fit(x, training.classes.labels)))
        theirs = reference.fit(x, training.classes.labels).predict_proba(matrix(test, order[:size]))
        assert risks(ours) == pytest.approx(theirs, abs=3e-3)


def test_constant_margins_give_the_prevalence():
    margins, y = np.full((1, 1, 1000), -0.7, np.float32), np.arange(1000) % 5 == 0
    assert risks(Sigmoid.fit(margins, y).scores(margins)[0])[:, 1] == pytest.approx(0.2, abs=1e-3)


def test_a_weight_counts_as_repeated_rows():
    rng = np.random.default_rng(0)
    margins = rng.normal(size=(2, 1, 300)).astype(np.float32)
    y, counts = hard_cohorts.draw(2 * margins[0, 0], rng), rng.integers(1, 4, 300)
    weighted = Sigmoid.fit(margins, y, counts.astype(np.float32))
    repeated = Sigmoid.fit(margins.repeat(counts, axis=2), y.repeat(counts))
    assert weighted.scores(margins) == pytest.approx(repeated.scores(margins), abs=1e-3)
    assert weighted.slopes[0, 0, 0] == pytest.approx(2, abs=0.5)


def test_a_class_that_rare_codes_separate_is_fitted_to_convergence():
    rng = np.random.default_rng(0)
    codes = sparse.csc_array(rng.random((8000, 2000)) < 0.003, dtype=np.float32)
    y = rng.choice(3, 8000, p=[0.55, 0.4, 0.05])
    training, _ = fold_of(cohort_of(rng.normal(size=(8000, 3)), y, codes=codes))
    order = training.candidates
    assert len(order) > 1500
    models = fit("svm_linear", training, order, [len(order)], penalty=1)
    rare = models.score(training)[0, 2]
    assert not models.approximations
    assert roc_auc_score(training.classes.labels == 2, rare) > 0.999
