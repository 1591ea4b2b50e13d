"""The calibration slope: a Cox regression of the outcome on a model's log hazards."""

from dataclasses import dataclass

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.risk_sets import RiskSets

_ITERATIONS = 20
# In log hazard for each standard deviation of the scores:
_LONGEST_STEP, _LARGEST_EFFECT, _TRUSTED_START = 1.0, 6.0, 2.0
_TOLERANCE = 0.02  # of a step that is still taken, so about its square remains


@dataclass(frozen=True)
class Slopes:
    """One for each model, with Efron's ties (van Houwelingen, 2000)."""

    values: Floats  # (models,)
    information: Floats  # (models,): 1 over the variance; 0 where the rows do not define a slope
    influence: Floats  # (models, rows): about how far each row moves it


def fit_slopes(scores: Floats, sets: RiskSets) -> Slopes:
    """Of (models, rows) log hazards."""
    values, information = np.zeros((2, len(scores)))
    influence = np.zeros(scores.shape, np.float32)
    for model, own in enumerate(scores if len(sets.times) else []):
        centred = own - own.mean(dtype=np.float64)
        if (spread := centred.std()) < 1e-6:
            continue
        x, effect = centred / spread, spread if spread < _TRUSTED_START else 0.0
        for _ in range(_ITERATIONS):
            hazards = np.exp(np.minimum(effect * x, 300))
            gradient, curvature = _newton_terms(x, hazards, sets.slots, sets.ties, influence[model])
            step = gradient / max(curvature, 1e-9)
            effect += min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
            if abs(step) < _TOLERANCE or abs(effect) > _LARGEST_EFFECT:
                break
        if curvature > 1e-9:
            values[model], information[model] = effect / spread, curvature * spread**2
            influence[model] /= curvature * spread
    return Slopes(values, information, influence)


@kernel
def _newton_terms(
    x: Floats, hazards: Floats, slots: Ints, ties: Ints, residuals: Floats
) -> tuple[float, float]:
    """The partial likelihood's gradient and curvature. Fills in each row's score residual."""
    sums, gradient, curvature = np.zeros((2 * len(ties), 3)), 0.0, 0.0
    for row in range(len(x)):
        slot = slots[row]
        sums[slot, 0] += hazards[row]
        sums[slot, 1] += hazards[row] * x[row]
        sums[slot, 2] += hazards[row] * x[row] ** 2
        gradient += 0.0 if slot % 2 else x[row]
    means, steps = np.zeros(len(ties)), np.zeros(len(ties))
    mass = first = second = 0.0
    for k in range(len(ties) - 1, 0, -1):
        mass += sums[2 * k, 0] + sums[2 * k + 1, 0]
        first += sums[2 * k, 1] + sums[2 * k + 1, 1]
        second += sums[2 * k, 2] + sums[2 * k + 1, 2]
        for earlier in range(ties[k]):
            gone = earlier / ties[k]
            step = 1 / (mass - gone * sums[2 * k, 0])
            mean = (first - gone * sums[2 * k, 1]) * step
            gradient -= mean
            curvature += (second - gone * sums[2 * k, 2]) * step - mean**2
            means[k] += mean / ties[k]
            steps[k] += step
    exposure, centre = np.cumsum(steps), np.cumsum(steps * means)
    for row in range(len(x)):
        k = slots[row] // 2
        observed = 0.0 if slots[row] % 2 else x[row] - means[k]
        residuals[row] = observed - hazards[row] * (x[row] * exposure[k] - centre[k])
    return gradient, curvature
