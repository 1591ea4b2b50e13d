"""What a metric is computed from."""

from dataclasses import dataclass

from featpick.services.metrics.predictions import Predictions
from featpick.services.numerics.arrays import Bools, Floats
from featpick.services.outcomes.base import Outcome


@dataclass(frozen=True)
class TestedRows:
    """Some models' predictions for some rows. Each kind of outcome adds what its metrics share."""

    predictions: Predictions
    outcome: Outcome
    weights: Floats  # (rows, weightings): all ones, and then any bootstrap samples

    @property
    def is_bootstrapped(self) -> bool:
        """If not, the rows are a fold's, and calibration is left to be fitted to all the folds."""
        return bool(self.weights.shape[1] > 1)

    def mean(self, by_row: Floats | Bools) -> Floats:
        """From (models, rows) to (models, weightings)."""
        means: Floats = by_row @ self.weights / self.weights.sum(axis=0)
        return means
