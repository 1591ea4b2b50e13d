"""Losses of a continuous target, each scaled so that a model without features has dispersion 1."""

import numpy as np

from featpick.services.numerics.arrays import Floats
from featpick.services.numerics.devices import Tensor
from featpick.services.numerics.linear.losses import RowLoss

_LEAST_DISPERSION = 1e-3
_LOG_RANGE = 12.0  # a trial step's scores are cut to this, where they would overflow


class _ContinuousLoss(RowLoss):
    has_dispersion = True

    def __init__(self, targets: Floats, weights: Floats | None, device: str) -> None:
        super().__init__(targets[None], weights, device)
        self.effective_size = len(targets)
        self._mean = float(np.average(targets, weights=weights))

    def dispersion(self, scores: Floats, parameters: float) -> float:
        """Pearson's estimate, with one row's worth of a guess of 1."""
        slopes = self.device.get(self.slopes(self.device.put(scores.copy())[None]))[0]
        pearson = float((slopes**2 / np.maximum(self.curvatures(scores), 1e-30)).sum())
        freedom = max(self.effective_size - 1 - parameters, 0)
        return float(np.clip((pearson + 1) / (freedom + 1), _LEAST_DISPERSION, 1))


class Squared(_ContinuousLoss):
    """Half the squared error, of targets with variance 1."""

    def curvature_floor(self) -> Floats:
        return np.zeros(1)

    def intercepts(self) -> Floats:
        return np.array([self._mean])

    def by_row(self, scores: Floats) -> tuple[Floats, None]:
        return self.targets, None

    def _slopes(self, scores: Tensor, targets: Tensor) -> Tensor:
        scores -= targets
        return scores

    def _curvatures(self, scores: Tensor) -> Tensor:
        return self.device.xp.ones_like(scores)


class QuasiPoisson(_ContinuousLoss):
    """Scores are the logarithms of expected values (Wedderburn, 1974), of targets with mean 1."""

    def __init__(self, targets: Floats, weights: Floats | None, device: str) -> None:
        given = np.ones(len(targets)) if weights is None else weights
        self._precision = 1 / (float(targets.var()) or 1)
        super().__init__(targets, given * self._precision, device)

    def curvature_floor(self) -> Floats:
        return np.array([0.02 * self._precision])

    def intercepts(self) -> Floats:
        return np.log([max(self._mean, 1e-6)])

    def by_row(self, scores: Floats) -> tuple[Floats, Floats]:
        return self.targets * self._precision, np.full_like(scores, self._precision)

    def _slopes(self, scores: Tensor, targets: Tensor) -> Tensor:
        return self._curvatures(scores) - targets

    def _curvatures(self, scores: Tensor) -> Tensor:
        xp = self.device.xp
        return xp.exp(xp.clip(scores, -_LOG_RANGE, _LOG_RANGE))
