"""The metrics of classes, the primary one first. A new metric is one more entry.

Each is computed from `t`, the `Tested` of `tested.py` in this folder.
"""

from collections.abc import Callable
from math import inf
from typing import Any

from featpick.services.metrics.metric import Metric, brier, calibration_slope


def _rate(name: str, title: str, meaning: str, of: Callable[[Any], Any]) -> Metric:
    """A ratio that `of` gives from `Calls`, for each class against the rest."""
    return Metric(
        name, title, meaning, lambda t: t.over_classes(of(t.calls)), needs="calls", counts_rows=True
    )


METRICS: tuple[Metric, ...] = (
    Metric(
        "roc_auc",
        "AUC",
        "How often a case is ranked above a non-case; 0.5 is a coin toss",
        lambda t: t.areas[0],
        chance=0.5,
        needs="order",
        by_subgroup=True,
    ),
    Metric(
        "average_precision",
        "Average precision",
        "The area under the precision-recall curve",
        lambda t: t.areas[1],
        needs="order",
    ),
    Metric(
        "accuracy",
        "Accuracy",
        "The share of all calls that are right",
        lambda t: t.calls.hits.sum(axis=1) / t.calls.total[:, 0],
        needs="calls",
    ),
    Metric(
        "balanced_accuracy",
        "Balanced accuracy",
        "Accuracy as if the classes were equally common",
        lambda t: (t.calls.hits / t.calls.actual).mean(axis=1),
        needs="calls",
        counts_rows=True,
    ),
    _rate(
        "precision",
        "Precision",
        "Of those flagged, the share who are cases (PPV)",
        lambda c: c.hits / c.called.clip(1),
    ),
    _rate(
        "npv",
        "Negative predictive value",
        "Of those not flagged, the share who are non-cases",
        lambda c: (c.total - c.called - c.actual + c.hits) / (c.total - c.called).clip(1),
    ),
    _rate(
        "sensitivity", "Sensitivity", "Of the cases, the share flagged", lambda c: c.hits / c.actual
    ),
    _rate(
        "specificity",
        "Specificity",
        "Of the non-cases, the share not flagged",
        lambda c: 1 - (c.called - c.hits) / (c.total - c.actual),
    ),
    _rate(
        "f1",
        "F1",
        "Precision and sensitivity in one figure",
        lambda c: 2 * c.hits / (c.actual + c.called),
    ),
    brier(lambda t: t.mean(((t.risks - t.members) ** 2).sum(axis=1))),
    calibration_slope(lambda t: t.calibration[0]),
    Metric(
        "calibration_intercept",
        "Calibration intercept",
        "0 is ideal; above 0, risks are too low",
        lambda t: t.calibration[1],
        bounds=(-inf, inf),
        by_subgroup=True,
        of_calibration=True,
        ideal=(0, 0.2),
    ),
    Metric(
        "train_accuracy",
        "Training accuracy",
        "Accuracy on the patients that it learned from",
        lambda t: t.predictions.train_accuracy[:, None],
        needs="model",
        of_training=True,
    ),
)
