"""From a model's scores to expected values on the outcome's own scale, with intervals."""

from typing import Self

import numpy as np

from featpick.services.common.records import Record
from featpick.services.common.stored_arrays import StoredArray
from featpick.services.metrics.predictions import Correction, Link, Predictions
from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.continuous import Continuous

COVERAGE = 0.95
_ROWS_A_BAND, _MOST_BANDS = 300, 5
_CEILING = 0.999  # a quantile of the training rows' scores


class Intervals(Record):
    """How far below and above its expected value an outcome may lie, by that expected value.

    The errors' shape comes from the training rows, in bands of the expected value, so the
    intervals follow a skew and a spread that grows. Their size is that of held-out errors.
    """

    at: list[float]  # the bands' mean expected values, between which the rest is interpolated
    below: list[float]
    above: list[float]
    relative: bool  # whether `below` and `above` are shares of the expected value
    never_negative: bool

    @classmethod
    def fit(cls, expected: Floats, outcome: Continuous, held_out_error: float) -> Self:
        """`held_out_error` is the mean absolute error on patients who had no part in the model."""
        errors = outcome.values - expected
        widening = max(1, held_out_error / max(float(np.abs(errors).mean()), 1e-300))
        errors *= widening / expected if outcome.skewed else widening
        count = int(np.clip(len(errors) // _ROWS_A_BAND, 1, _MOST_BANDS))
        bands = np.quantile(expected, np.arange(1, count) / count).searchsorted(expected)
        at, below, above = [], [], []
        for band in np.unique(bands):
            own = np.sort(errors[bands == band])
            beyond = max(int((len(own) + 1) * (1 - COVERAGE) / 2) - 1, 0)  # as a conformal bound
            at.append(expected[bands == band].mean())
            below.append(max(-own[beyond], 0))
            above.append(max(own[-1 - beyond], 0))
        never_negative = outcome.skewed or bool(outcome.values.min() >= 0)
        return cls(
            at=at, below=below, above=above, relative=outcome.skewed, never_negative=never_negative
        )

    def around(self, expected: Floats) -> tuple[Floats, Floats]:
        unit = expected if self.relative else 1
        low = expected - unit * np.interp(expected, self.at, self.below)
        high = expected + unit * np.interp(expected, self.at, self.above)
        return (low.clip(0), high.clip(0)) if self.never_negative else (low, high)


class OwnScale(Link):
    """The expected value is `shift + unit * factor * score`, or if `skewed` the exponential of it.

    Predictions have that one output or, given `intervals`, also the interval's two ends.
    """

    skewed: bool
    unit: float
    shifts: StoredArray  # (models, 1): after them, the training rows' mean is predicted rightly
    # (models, 1): a skewed outcome's highest score. Effects that multiply would otherwise give a
    # patient who is extreme in many ways a value that nobody has had.
    ceilings: StoredArray | None
    intervals: Intervals | None = None  # of a lone model

    @classmethod
    def fit(cls, raw_scores: Floats, outcome: Continuous, correction: Correction) -> Self:
        """From the training rows' (models, 1, rows) scores."""
        scores, mean = raw_scores[:, 0], outcome.values.mean()
        factor, unit, ceilings = correction.factor, 1.0, None
        if outcome.skewed:
            ceilings = np.quantile(scores, _CEILING, axis=1, keepdims=True)
            relative = np.exp(factor * (np.minimum(scores, ceilings) - ceilings))
            shifts = np.log(
                max(mean, 1e-300) / relative.mean(axis=1, keepdims=True, dtype=np.float64)
            )
            shifts -= factor * ceilings
        else:
            unit = outcome.scale[1]
            shifts = mean - unit * factor * scores.mean(axis=1, keepdims=True, dtype=np.float64)
        link = cls(
            factor=factor, skewed=outcome.skewed, unit=unit, shifts=shifts, ceilings=ceilings
        )
        if correction.held_out_error is None:
            return link
        intervals = Intervals.fit(link._expected(raw_scores)[0], outcome, correction.held_out_error)
        return link.model_copy(update={"intervals": intervals})

    def scaling(self) -> tuple[float, Floats]:
        return self.unit * self.factor, self.shifts[0]

    def predictions(self, raw_scores: Floats) -> Predictions:
        expected = self._expected(raw_scores)
        ends = self.intervals.around(expected) if self.intervals else ()
        return Predictions.without_calls(np.stack([expected, *ends], axis=1))

    def _expected(self, raw_scores: Floats) -> Floats:
        scores = raw_scores[:, 0].astype(np.float64)
        if self.ceilings is not None:
            scores = np.minimum(scores, self.ceilings)
        expected: Floats = self.shifts + self.unit * self.factor * scores
        return np.exp(expected.clip(-600)) if self.skewed else expected
