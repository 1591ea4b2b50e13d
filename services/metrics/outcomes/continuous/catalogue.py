"""The metrics of a continuous outcome, the primary one first. A new metric is one more entry.

Each is computed from `t`, the `Tested` of `tested.py` in this folder.
"""

from math import inf

from featpick.services.metrics.metric import Metric, calibration_slope

METRICS: tuple[Metric, ...] = (
    Metric(
        "r2",
        "R²",
        "The share of the outcome's variation that is predicted; 0 is no better than the average",
        lambda t: t.r2,
        bounds=(-inf, 1),
        chance=0,
        by_subgroup=True,
    ),
    Metric(
        "rmse",
        "RMSE",
        "The root of the mean squared error, in the outcome's unit; lower is better",
        lambda t: t.mean(t.errors**2) ** 0.5,
        bounds=(0, inf),
    ),
    Metric(
        "mae",
        "MAE",
        "How far a prediction is off on average, in the outcome's unit; lower is better",
        lambda t: t.mean(abs(t.errors)),
        bounds=(0, inf),
        by_subgroup=True,
    ),
    calibration_slope(lambda t: t.slope),
    Metric(
        "interval_coverage",
        "Interval coverage",
        "The share of patients whose value lay within their 95% prediction interval",
        lambda t: None if t.covered is None else t.mean(t.covered),
        needs="model",
        by_subgroup=True,
    ),
)
