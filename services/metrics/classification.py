"""Every metric of many models on one set of test rows, under many weightings of those rows."""

import numpy as np

from featpick.services.metrics.calibration import calibration
from featpick.services.metrics.risks import memberships, one_versus_rest, sigmoid
from featpick.services.metrics.thresholds import OperatingPoints
from featpick.services.numerics.areas import areas
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.results.document import METRICS

ROC_AUC = METRICS.index("roc_auc")
_BLOCK_CELLS = 1 << 17  # scores measured at a time, so that they stay in cache


def measure(scores: Floats, y: Ints, points: OperatingPoints, weights: Floats) -> Floats:
    """(models, METRICS, weightings), given (rows, weightings) weights whose first is all ones.

    With several classes, a metric is the mean of each class's against the rest, but for accuracy
    and for the Brier score, which sums over them. A class with no test row is left out.
    """
    members = memberships(y, max(2, scores.shape[1]))
    calls = points.calls(scores)
    values = np.empty((len(scores), len(METRICS), weights.shape[1]))
    step = max(1, _BLOCK_CELLS // scores[0].size)
    for start in range(0, len(scores), step):
        block = slice(start, start + step)
        found = _of_risks(one_versus_rest(scores[block]), members, weights)
        found |= _of_calls(calls[block], y, max(2, scores.shape[1]), weights)
        found["train_accuracy"] = points.train_accuracy[block, None]
        for position, name in enumerate(METRICS):
            values[block, position] = found[name]
    return values


def _of_risks(log_odds: Floats, members: Bools, weights: Floats) -> dict[str, Floats]:
    by_class = []
    for output in np.flatnonzero(members.any(axis=1) & ~members.all(axis=1)):
        scores, events = log_odds[:, output], members[output]
        calibrated = calibration(scores, events.astype(np.float32), weights)
        by_class.append((*areas(scores, events, weights), *calibrated))
    names = ("roc_auc", "average_precision", "calibration_slope", "calibration_intercept")
    errors = ((sigmoid(log_odds) - members) ** 2).sum(axis=1)
    return {
        **dict(zip(names, np.mean(by_class, axis=0), strict=True)),
        "brier": errors @ weights / weights.sum(axis=0),
    }


def _of_calls(calls: Ints, y: Ints, n_classes: int, weights: Floats) -> dict[str, Floats]:
    confusion = _confusion(calls, y, n_classes, weights)
    present = np.flatnonzero(np.bincount(y))
    total = confusion.sum(axis=(1, 2))[:, None]
    hits = confusion[:, present, present]
    actual, called = confusion.sum(axis=2)[:, present], confusion.sum(axis=1)[:, present]
    by_class = {
        "precision": hits / np.maximum(called, 1),
        "npv": (total - called - actual + hits) / np.maximum(total - called, 1),
        "sensitivity": hits / actual,
        "specificity": 1 - (called - hits) / (total - actual),
        "f1": 2 * hits / (actual + called),
    }
    reported = slice(1 if n_classes == 2 else 0, None)
    return {
        "accuracy": hits.sum(axis=1) / total[:, 0],
        "balanced_accuracy": by_class["sensitivity"].mean(axis=1),
        **{name: values[:, reported].mean(axis=1) for name, values in by_class.items()},
    }


@kernel
def _confusion(calls: Ints, y: Ints, n_classes: int, weights: Floats) -> Floats:
    """(models, actual class, called class, weightings)."""
    confusion = np.zeros((len(calls), n_classes, n_classes, weights.shape[1]))
    for model in range(len(calls)):
        for row in range(len(y)):
            actual, called = np.uintp(y[row]), np.uintp(calls[model, row])
            for w in range(weights.shape[1]):
                confusion[model, actual, called, w] += weights[row, w]
    return confusion
