"""Intervals and simultaneous comparisons, from folds or from bootstrap samples."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import stdtrit

from featpick.services.numerics.arrays import Bools, Floats

_DRAWS = 10_000
_ARMS_AT_A_TIME = 256
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Replicated:
    """Statistics measured repeatedly, along the last axis.

    That axis holds every fold of every repeat; or, when `folds` is None, the value on a single
    test set followed by its bootstrap samples.
    """

    values: Floats
    folds: int | None
    # With few folds, bootstrap samples of their mean, from resampling patients within each.
    resampled: Floats | None = None

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.values[index], self.folds)

    def __sub__(self, other: Self) -> Self:
        """Paired differences."""
        resampled = None
        if self.resampled is not None and other.resampled is not None:
            resampled = self.resampled - other.resampled
        return type(self)(self.values - other.values, self.folds, resampled)

    @property
    def mean(self) -> Floats:
        if self.folds is None:
            return self.values[..., 0]
        return _mean_and_variance(self.values)[0]

    @property
    def standard_error(self) -> Floats:
        """For folds, Nadeau and Bengio's, which allows for their sharing training rows.

        Repeats leave the number of folds in the formula: they reuse the same patients. A few
        folds can agree by luck, so the interval is never narrower than `resampled` gives.
        """
        if self.folds is None:
            return np.sqrt(_mean_and_variance(self.values[..., 1:])[1])
        variance = _mean_and_variance(self.values)[1]
        error: Floats = np.sqrt(variance * (1 / self.folds + 1 / (self.folds - 1)))
        if self.resampled is not None:
            of_patients = np.sqrt(_mean_and_variance(self.resampled)[1])
            error = np.fmax(error, of_patients * 1.96 / self.critical_value)
        return error

    @property
    def critical_value(self) -> float:
        """For one comparison, two-sided at 95%."""
        return float(stdtrit(self._independent.shape[-1] - 1, 0.975))

    def simultaneous_critical_value(self, seed: int) -> float:
        """Max-T: the multiple of the standard error that all the statistics share, at 97.5%."""
        draws = self._independent.shape[-1]
        centred = self._independent.reshape(-1, draws)
        centred = centred - centred.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(centred, axis=1)
        directions = (centred[lengths > _ROUNDING].T / lengths[lengths > _ROUNDING]).astype("f4")
        rng = np.random.default_rng(seed)
        noise = rng.standard_normal((_DRAWS, draws), np.float32)
        spread = np.sqrt(rng.chisquare(draws - 1, _DRAWS) / (draws - 1))
        largest = np.zeros(_DRAWS)
        for start in range(0, directions.shape[1], _ARMS_AT_A_TIME):
            block = directions[:, start : start + _ARMS_AT_A_TIME]
            largest = np.maximum(largest, (block.T @ noise.T).max(axis=0))
        return max(float(np.quantile(largest / spread, 0.975)), self.critical_value)

    def exceeds(self, bound: float, critical_value: float) -> Bools:
        """Whether the lower limit is above `bound`."""
        exceeds: Bools = self.mean - critical_value * self.standard_error > bound
        return exceeds

    @property
    def varies(self) -> Bools:
        return self.standard_error > _ROUNDING

    @property
    def _independent(self) -> Floats:
        return self.values[..., 1:] if self.folds is None else self.values[..., : self.folds]


def _mean_and_variance(values: Floats) -> tuple[Floats, Floats]:
    """Over the defined replicates, and NaN unless those are more than half."""
    defined = np.isfinite(values)
    count = defined.sum(axis=-1).astype(np.float64)
    count = np.where(2 * count > values.shape[-1], count, np.nan)
    mean = np.where(defined, values, 0).sum(axis=-1) / count
    squares = np.where(defined, values - mean[..., None], 0) ** 2
    return mean, squares.sum(axis=-1) / (count - 1)
