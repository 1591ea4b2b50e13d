"""What the metrics of a continuous outcome are computed from."""

from functools import cached_property

import numpy as np

from featpick.services.metrics.tested import TestedRows
from featpick.services.numerics.arrays import Bools, Floats
from featpick.services.outcomes.continuous import Continuous


class Tested(TestedRows):
    """The scores are those of `OwnScale`: the expected value, and perhaps its interval."""

    @property
    def observed(self) -> Floats:
        return Continuous.of(self.outcome).values

    @property
    def expected(self) -> Floats:
        """(models, rows)."""
        return self.predictions.scores[:, 0]

    @cached_property
    def errors(self) -> Floats:
        return self.expected - self.observed

    @property
    def r2(self) -> Floats:
        return r_squared(self.expected, self.observed, self.weights)

    @property
    def slope(self) -> Floats | None:
        if not self.is_bootstrapped:
            return None
        spread = _products(self.expected, self.expected, self.weights)
        return _products(self.expected, self.observed, self.weights) / spread

    @cached_property
    def covered(self) -> Bools | None:
        """Whether a row's value lies within its interval; None if there are no intervals."""
        scores, y = self.predictions.scores, self.observed
        return (scores[:, 1] <= y) & (y <= scores[:, 2]) if scores.shape[1] > 1 else None


def r_squared(expected: Floats, observed: Floats, weights: Floats) -> Floats:
    """(models, weightings); NaN where the outcome does not vary."""
    with np.errstate(invalid="ignore", divide="ignore"):
        r2 = 1 - (expected - observed) ** 2 @ weights / _products(observed, observed, weights)
    return np.where(np.isfinite(r2), r2, np.nan)


def _products(first: Floats, second: Floats, weights: Floats) -> Floats:
    """The sum of products about the means, under each weighting."""
    if not len(weights):
        return np.full(weights.shape[1], np.nan)
    first, second = (each - each[..., :1] for each in (first, second))  # a constant gives 0 exactly
    means = (first @ weights) * (second @ weights) / weights.sum(axis=0)
    products: Floats = (first * second) @ weights - means
    return products
