"""The recommendation's metrics for each of three or more classes, against the rest."""

from dataclasses import replace

import numpy as np

from featpick.services.common.small_counts import withheld
from featpick.services.evaluation.choice.arms import Trials
from featpick.services.evaluation.folds.sweep import Test
from featpick.services.metrics.classification import measure
from featpick.services.metrics.estimates import metrics_of
from featpick.services.metrics.risks import one_versus_rest
from featpick.services.metrics.thresholds import OperatingPoints
from featpick.services.numerics.arrays import Floats
from featpick.services.results.document import METRICS, RATES, Metrics

_OF_CALLS = [METRICS.index(name) for name in (*RATES, "accuracy")]
_RECALLS = [METRICS.index(name) for name in ("specificity", "sensitivity")]


def measure_classes(scores: Floats, test: Test, points: OperatingPoints) -> Floats:
    """(classes, metrics, weightings) of one model.

    The most probable class is called, whatever its risk, so calls are measured apart from risks.
    """
    log_odds, calls = one_versus_rest(scores), points.calls(scores)
    at_zero = replace(points, thresholds=np.zeros(1), train_accuracy=np.full(1, np.nan))
    by_class = []
    for c in range(scores.shape[1]):
        y = (test.rows.classes.labels == c).astype(np.intp)
        called = np.where(calls == c, 1, -1).astype(np.float32)[:, None]
        values = measure(log_odds[:, [c]], y, at_zero, test.weights)
        values[:, _OF_CALLS] = measure(called, y, at_zero, test.weights)[:, _OF_CALLS]
        by_class.append(values)
    return np.concatenate(by_class)


def metrics_by_class(trials: Trials, classes: tuple[str, ...]) -> dict[str, Metrics]:
    """A class's rates are withheld if they would count a few rows called rightly or wrongly."""
    if len(classes) == 2:
        return {}
    measured = trials["refit_by_class"]
    sizes = trials.pooled("refit_risks").sum(axis=-1)  # (classes, 2): the rest, then its own
    right = (measured.mean[:, _RECALLS] * sizes).round()
    confusion = np.hstack([right, sizes - right])
    for c in withheld(confusion, np.argsort(sizes[:, 1], kind="stable").tolist()):
        measured.values[c, _OF_CALLS] = np.nan
    return dict(zip(classes, metrics_of(measured), strict=True))
