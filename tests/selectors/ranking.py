"""Cohorts for the selectors' tests, and a ranking read back by column."""

import numpy as np

from featpick.services.selectors.registry import selector_for
from featpick.services.spec.sections import Method
from tests.folds import request_for


def rank(name, cohort, training, depth=None, references=None, **options):
    request = request_for(cohort, training, depth, reference_sets=references or {})
    return selector_for(Method(name=name, **options)).rank(training, request)


def scores_by_feature(ranking):
    return ranking.scores[np.argsort(ranking.order)]


def matrix_of(training):
    return training.take(np.arange(training.layout.starts[-1])).astype(np.float64)


def outcome_of(signal, rng, classes=2):
    """Classes of equal size, cut from the signal and logistic noise."""
    risk = signal + rng.logistic(size=len(signal))
    return np.searchsorted(np.quantile(risk, np.arange(1, classes) / classes), risk)


def correlated(seed=0, rows=600, columns=12, classes=2):
    """Columns that share a factor; the first five matter, less and less."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns)) + 0.7 * rng.standard_normal((rows, 1))
    return x, outcome_of(x[:, :5] @ [1.5, -1.1, 0.8, -0.6, 0.4], rng, classes)


def coded(seed=0, rows=1500, codes=700, classes=2):
    """Two numeric columns and many flags; the first three flags matter."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, 2))
    flags = rng.random((rows, codes)) < np.append([0.2] * 3, rng.uniform(0.02, 0.1, codes - 3))
    return x, flags, outcome_of(0.5 * x[:, 0] + flags[:, :3] @ [2.5, -2, 1.6], rng, classes)
