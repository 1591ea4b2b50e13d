"""Replicated statistics as the results document's means and intervals."""

import math

import numpy as np

from featpick.services.metrics.intervals import Replicated
from featpick.services.numerics.arrays import Floats
from featpick.services.results.document import METRICS, Estimate, Metrics

_DECIMALS = 6
_RANGES = {
    "brier": (0, 2),
    "calibration_slope": (-np.inf, np.inf),
    "calibration_intercept": (-np.inf, np.inf),
}
_LOWEST, _HIGHEST = np.array([_RANGES.get(name, (0, 1)) for name in METRICS]).T


def number(value: float | np.floating | Floats) -> float | None:
    """Rounded, and null in place of NaN or infinity."""
    return round(float(value), _DECIMALS) if math.isfinite(value) else None


def estimate(statistic: Replicated, lowest: float = -1) -> Estimate:
    """Of one AUC (`lowest` 0), or one difference between two."""
    mean, low, high = np.clip(_intervals(statistic), lowest, 1)
    return Estimate(mean=number(mean), low=number(low), high=number(high))


def metrics_of(measured: Replicated) -> list[Metrics]:
    """For each model of (models, METRICS, replicates)."""
    table = np.clip(_intervals(measured), _LOWEST[:, None], _HIGHEST[:, None]).round(_DECIMALS)
    if measured.folds is None:  # resampling the test rows says nothing of training accuracy
        table[:, METRICS.index("train_accuracy"), 1:] = np.nan
    cells = table.astype(object)
    cells[~np.isfinite(table)] = None
    return [
        {
            name: Estimate(mean=mean, low=low, high=high)
            for name, (mean, low, high) in zip(METRICS, model, strict=True)
        }
        for model in cells.tolist()
    ]


def _intervals(statistic: Replicated) -> Floats:
    mean, half = statistic.mean, statistic.critical_value * statistic.standard_error
    return np.stack([mean, mean - half, mean + half], axis=-1)
