"""Calibration slope and intercept: logistic regressions of the outcome on a model's log-odds."""

import numpy as np

from featpick.services.numerics.arrays import Floats
from featpick.services.numerics.jit import kernel

_ITERATIONS = 40
_TOLERANCE = 5e-3  # of a step that is still taken, so about its square remains
_TRUSTED_SPREAD = 4  # log-odds more spread out than this are too bold to start from
_RIDGE = 1e-3
_SEPARATED = 0.05  # the largest residual of a fit whose slope has no bound


def calibration(log_odds: Floats, events: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Slopes and intercepts, each (models, weightings), of (models, rows) log-odds.

    The intercept is calibration in the large, with the slope held at 1. Either is NaN where no
    finite fit exists. The first weighting is all ones; the others lie one Newton step from its fit.
    """
    centre = log_odds.mean(axis=1, keepdims=True)
    x = log_odds - centre
    spread = np.sqrt(np.vecdot(x, x) / len(events))[:, None]
    varies = spread > 1e-6 * (1 + np.abs(centre))
    spread = np.where(varies, spread, 1)
    x /= spread

    prevalence = events.mean()
    unchanged, flat = np.hstack([centre, spread]), [np.log(prevalence / (1 - prevalence)), 0]
    start = np.where(varies & (spread < _TRUSTED_SPREAD), unchanged, flat)
    slopes = _fit(x, start, events, weights, free_slope=True)[:, 1] / spread
    intercepts = _fit(x, unchanged, events, weights, free_slope=False)[:, 0] - centre
    return np.where(varies, slopes, np.nan), intercepts


def _fit(x: Floats, start: Floats, events: Floats, weights: Floats, free_slope: bool) -> Floats:
    """Each model's intercept and slope on `x`, (models, 2, weightings), by Newton's method."""
    lines, previous = start.astype(np.float64), np.zeros(start.shape)
    reach = np.full(len(x), 4.0)
    terms, inverses = np.empty((2, *x.shape), x.dtype), np.zeros((len(x), 2, 2))
    residuals = terms[0]
    settled = np.zeros(len(x), bool)
    for _ in range(_ITERATIONS):
        halves = (lines / 2).astype(x.dtype)
        np.multiply(x, halves[:, 1:], out=residuals)
        residuals += halves[:, :1]
        np.tanh(residuals, out=residuals)
        steps = _newton_steps(x, events, residuals, free_slope, inverses)
        lengths = np.abs(steps).max(axis=1)
        if (settled := lengths < _TOLERANCE).all():
            break
        reach[np.vecdot(steps, previous) < 0] /= 2  # a model that overshoots takes shorter steps
        previous = steps * np.minimum(1, reach / np.maximum(lengths, 1e-30))[:, None]
        lines += previous
    np.multiply(residuals, x, out=terms[1])
    gradients = (terms.reshape(-1, len(events)) @ weights).reshape(2, len(x), -1).swapaxes(0, 1)
    fitted: Floats = lines[:, :, None] + inverses @ gradients
    if free_slope:
        settled &= np.abs(residuals).max(axis=1) >= _SEPARATED
    fitted[~settled] = np.nan
    return fitted


@kernel
def _newton_steps(
    x: Floats, events: Floats, residuals: Floats, free_slope: bool, inverses: Floats
) -> Floats:
    """Fills the inverse Hessians, and `residuals`, which arrives holding tanh(log-odds / 2)."""
    steps, half = np.empty((len(x), 2)), np.float32(0.5)
    for model in range(len(x)):
        error = error_x = mass = mass_x = mass_xx = np.float32(0)
        for row in range(len(events)):
            value, excess = x[model, row], half * residuals[model, row]
            residual, curvature = events[row] - half - excess, (half - excess) * (half + excess)
            residuals[model, row] = residual
            error += residual
            error_x += residual * value
            mass += curvature
            mass_x += curvature * value
            mass_xx += curvature * value * value
        mean = mass_x / (mass + _RIDGE)
        of_slope = free_slope / (abs(mass_xx - mean * mass_x) + _RIDGE)
        inverse = inverses[model]
        inverse[0, 0], inverse[1, 1] = 1 / (mass + _RIDGE) + mean**2 * of_slope, of_slope
        inverse[0, 1] = inverse[1, 0] = -mean * of_slope
        for term in range(2):
            steps[model, term] = inverse[term, 0] * error + inverse[term, 1] * error_x
    return steps
