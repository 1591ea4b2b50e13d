"""Cohorts that are hard for a linear solver, and the prepared matrix as scikit-learn takes it."""

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from featpick.services.models.registry import classifier_for
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.sections import Method
from tests.folds import cohort_of, request_for


def draw(scores, rng):
    """Classes from log-odds, (rows,), or from softmax scores, (rows, classes)."""
    scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def correlated(n=1500, p=24, classes=2, shift=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 4)) @ rng.normal(size=(4, p)) + rng.normal(size=(n, p))
    scores = x @ (rng.normal(size=(p, classes)) * 0.3 * 0.85 ** rng.permutation(p)[:, None])
    scores[:, -1] -= shift
    x[:, ::3] = np.exp(x[:, ::3] / 3)
    return cohort_of(x, draw(scores, rng))


def separable(classes=2):
    x = np.random.default_rng(1).normal(size=(600, 12))
    return cohort_of(x, np.digitize(x[:, 5], [0] if classes == 2 else [-0.5, 0.5]))


def duplicated():
    cohort = correlated(p=6)
    return cohort_of(cohort.values[:, [0, 1, 0, 2, 3, 1, 1, 4, 5]], cohort.classes.labels)


def rare_codes(n=5000, n_codes=2500):
    """One number and the first six codes are causes. The other codes are rare, and noise."""
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(n, 1)), rng.random((n, n_codes), np.float32) < 0.006
    codes[:, :6] = rng.random((n, 6)) < 0.1
    return cohort_of(x, draw(x[:, 0] + codes[:, :6].sum(axis=1) - 0.6, rng), codes=codes)


def wide():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(300, 1000))
    return cohort_of(x, draw(x[:, 0] - x[:, 7], rng))


def mixed(n=2500, n_codes=30, classes=2, as_codes=True):
    """Two categories and a number, then codes. The number, a level and the first code matter."""
    rng = np.random.default_rng(3)
    table = np.column_stack([rng.integers(5, size=n), rng.normal(size=n), rng.integers(3, size=n)])
    flags = rng.random((n, n_codes)) < np.geomspace(0.2, 0.01, n_codes)
    scores = np.zeros((n, classes))
    scores[:, -1] = table[:, 1] + 1.5 * (table[:, 0] == 2) - 1
    scores[:, -2] -= 2.5 * flags[:, 0]
    y = draw(scores, rng)
    if as_codes:
        return cohort_of(table, y, (0, 2), sparse.csc_array(flags))
    return cohort_of(np.column_stack([table, flags]), y, (0, 2))


def diagnoses(n=6000, levels=25, classes=3):
    """Two categories with gaps and mostly rare levels, then a flag with gaps and some numbers."""
    rng = np.random.default_rng(4)
    shares = np.geomspace(1, 0.05, levels)
    categories = rng.choice(levels, (n, 2), p=shares / shares.sum())
    table = np.column_stack([categories, rng.random(n) < 0.7, rng.normal(size=(n, 70))])
    effects = rng.normal(size=(levels, classes))
    y = draw(effects[categories[:, 0]] + table[:, 2 : 2 + classes] / 2, rng)
    table[:, :4][rng.random((n, 4)) < 0.1] = np.nan
    return cohort_of(table, y, (0, 1))


def matrix(rows, features):
    return rows.take(rows.layout.columns(np.asarray(features))).astype(np.float64)


def fit(name, training, order, sizes=None, device="cpu", **options):
    sizes = np.array([len(order)] if sizes is None else sizes)
    return classifier_for(Method(name=name, **options)).fit(
        training, np.asarray(order), sizes, device
    )


def rank(name, cohort, training, request=None, **options):
    request = request or request_for(cohort, training)
    ranking = selector_for(Method(name=name, **options)).rank(training, request)
    assert sorted(ranking.order) == training.candidates.tolist()
    assert ranking.scores.shape == ranking.order.shape
    return ranking


def risks(scores):
    """(rows, classes), from one model's (outputs, rows)."""
    scores = np.vstack([0 * scores, scores]) if len(scores) == 1 else scores
    return softmax(scores.astype(np.float64), axis=0).T


def auc(y, risks):
    return np.mean([roc_auc_score(y == label, risks[:, label]) for label in np.unique(y)])


def basis_matrix(basis, rows):
    """(rows, columns), the intercept first."""
    design = basis.design(rows, "cpu")
    return design.scores(np.eye(design.width)[None], np.array([design.width]))[0].T.astype(float)
