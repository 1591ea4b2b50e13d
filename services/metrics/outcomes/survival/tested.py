"""What the metrics of a time to an event are computed from."""

from functools import cached_property

import numpy as np

from featpick.services.metrics.outcomes.survival.censoring import AtHorizon
from featpick.services.metrics.outcomes.survival.concordance import concordance
from featpick.services.metrics.outcomes.survival.slope import fit_slopes
from featpick.services.metrics.risks import sigmoid
from featpick.services.metrics.tested import TestedRows
from featpick.services.numerics.areas import areas
from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.survival import Survival


class RisksAtHorizon:
    """The risks of the event by the horizon, and who had it, weighted for censoring."""

    def __init__(self, log_odds: Floats, horizon: AtHorizon, weights: Floats) -> None:
        self._log_odds, self._horizon, self._weights = log_odds, horizon, weights
        self._known = weights * horizon.weights[:, None]
        self.risks, self.cases = sigmoid(log_odds), horizon.cases

    def mean(self, by_row: Floats) -> Floats:
        """Over the rows whose fate is known, as in Graf et al. (1999)."""
        means: Floats = by_row @ self._known / self._known.sum(axis=0)
        return means

    @property
    def auc(self) -> Floats:
        """Cumulative and dynamic (Uno et al., 2007)."""
        auc: Floats = areas(self._log_odds, self.cases, self._known)[0]
        return auc

    @property
    def observed(self) -> Floats:
        """The risk seen, with censoring weighted for within groups of like risk."""
        by_risk = np.array([self._horizon.weights_by_risk(own) for own in self._log_odds])
        # A group whose follow-up ends early keeps its last estimate, and loses weight.
        kept, weights = by_risk.mean(axis=1, keepdims=True), self._weights
        observed: Floats = kept * ((by_risk * self.cases) @ weights) / (by_risk @ weights)
        return observed


class Tested(TestedRows):
    """The scores are those of `BaselineHazards`: a log hazard, and the log-odds of the risk."""

    @cached_property
    def at_horizon(self) -> RisksAtHorizon | None:
        """None where follow-up does not reach it."""
        horizon, log_odds = AtHorizon(Survival.of(self.outcome)), self.predictions.scores[:, 1]
        return RisksAtHorizon(log_odds, horizon, self.weights) if horizon.is_reached else None

    @property
    def concordance(self) -> Floats:
        sets = Survival.of(self.outcome).risk_sets
        return concordance(self.predictions.scores[:, 0], sets, self.weights)

    @property
    def slope(self) -> Floats | None:
        if not self.is_bootstrapped:
            return None
        slopes = fit_slopes(self.predictions.scores[:, 0], Survival.of(self.outcome).risk_sets)
        defined = np.where(slopes.information > 0, slopes.values, np.nan)
        resampled: Floats = defined[:, None] + slopes.influence @ (self.weights - 1)
        return resampled
