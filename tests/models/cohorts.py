"""Cohorts with a known signal, and short ways to fit a classifier to one."""

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from featpick.services.models.registry import classifier_for
from featpick.services.spec.sections import Method
from tests.folds import cohort_of


def numeric_cohort(n=1500, p=6, classes=2, shift=0.0, seed=0):
    """The first two columns decide the class; `shift` makes the last class rarer."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    scores = np.zeros((n, classes))
    scores[:, -1] = 1.5 * x[:, 0] + x[:, 1] - shift
    scores[:, 1:-1] = -1.5 * x[:, 1:2]
    return cohort_of(x, _draw(scores, rng))


def mixed_cohort(n=1500, classes=2, n_codes=12, shift=0.0, seed=0):
    """A number, a category, a flag and a gappy number; then codes. The first code matters too."""
    rng = np.random.default_rng(seed)
    number, level, flag = rng.normal(size=n), rng.integers(4, size=n), rng.random(n) < 0.3
    gappy = np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n))
    codes = rng.random((n, n_codes)) < np.append(0.3, np.full(n_codes - 1, 0.04))
    scores = np.zeros((n, classes))
    scores[:, -1] = number + 1.5 * (level == 2) + 2.5 * codes[:, 0] - 1.5 - shift
    scores[:, 1:-1] = (2 * flag - 1)[:, None]
    table = np.column_stack([number, level, flag, gappy])
    return cohort_of(table, _draw(scores, rng), categorical=[1], codes=sparse.csc_array(codes))


def _draw(scores, rng):
    return (softmax(scores, axis=1).cumsum(axis=1)[:, :-1] < rng.random((len(scores), 1))).sum(1)


def fit(name, training, sizes=None, order=None, **options):
    order = training.candidates if order is None else np.array(order)
    sizes = np.array(sizes or [len(order)])
    classifier = classifier_for(Method(name=name, **options))
    return classifier.fit(training, order[: sizes[-1]], sizes, "cpu")


def risks(scores):
    """(classes, rows), from one model's scores."""
    padded = np.vstack([np.zeros_like(scores), scores]) if len(scores) == 1 else scores
    return softmax(padded.astype(float), axis=0)


def auc(scores, y):
    """Of the last class against the rest."""
    return roc_auc_score(y == y.max(), risks(scores)[-1])
