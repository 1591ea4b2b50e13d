"""Replicated statistics as the results document's means and intervals."""

import math
from collections.abc import Sequence

import numpy as np

from featpick.services.metrics.intervals import Replicated
from featpick.services.metrics.metric import Metric
from featpick.services.numerics.arrays import Floats
from featpick.services.results.estimates import Estimate, Metrics

_DECIMALS = 6


def number(value: float | np.floating | Floats) -> float | None:
    """Rounded, and null in place of NaN or infinity."""
    return round(float(value), _DECIMALS) if math.isfinite(value) else None


def estimate(statistic: Replicated, bounds: tuple[float, float] = (-np.inf, np.inf)) -> Estimate:
    """Of one metric, kept within its `bounds`, or of one difference."""
    mean, low, high = np.clip(_intervals(statistic), *bounds)
    return Estimate(mean=number(mean), low=number(low), high=number(high))


def metrics_of(measured: Replicated, metrics: Sequence[Metric]) -> list[Metrics]:
    """For each model of (models, metrics, replicates)."""
    lowest, highest = np.array([metric.bounds for metric in metrics]).T[:, :, None]
    table = np.clip(_intervals(measured), lowest, highest).round(_DECIMALS)
    if measured.folds is None:
        table[:, [metric.of_training for metric in metrics], 1:] = np.nan
    cells = table.astype(object)
    cells[~np.isfinite(table)] = None
    return [
        {
            metric.name: Estimate(mean=mean, low=low, high=high)
            for metric, (mean, low, high) in zip(metrics, model, strict=True)
        }
        for model in cells.tolist()
    ]


def _intervals(statistic: Replicated) -> Floats:
    mean, half = statistic.mean, statistic.critical_value * statistic.standard_error
    return np.stack([mean, mean - half, mean + half], axis=-1)
