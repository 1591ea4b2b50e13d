"""Calibration slope and intercept: logistic regressions of the outcome on a model's log-odds."""

import numpy as np

from featpick.services.evaluation.risks import sigmoid
from featpick.services.numerics.arrays import Floats

_ITERATIONS = 40
_TOLERANCE = 5e-3  # of a step that is still taken, so about its square remains
_TRUSTED_SPREAD = 4  # log-odds more spread out than this are too bold to start from


def calibration(log_odds: Floats, events: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Slopes and intercepts, each (models, weightings), of (models, rows) log-odds.

    The intercept is calibration in the large, with the slope held at 1. Either is NaN where no
    finite fit exists. The first weighting is all ones; the others lie one Newton step from its fit.
    """
    centre = log_odds.mean(axis=1, keepdims=True)
    spread = log_odds.std(axis=1, keepdims=True)
    varies = spread > 1e-6 * (1 + np.abs(centre))
    spread = np.where(varies, spread, 1)
    basis = np.ones((len(log_odds), 2, log_odds.shape[1]), np.float32)
    basis[:, 1] = (log_odds - centre) / spread

    prevalence = events.mean()
    flat = [np.log(prevalence / (1 - prevalence)), 0]
    start = np.where(varies & (spread < _TRUSTED_SPREAD), np.hstack([centre, spread]), flat)
    slopes = _fit(basis, np.float32(0), start, events, weights)[:, 1] / spread
    intercepts = _fit(basis[:, :1], log_odds, np.zeros_like(centre), events, weights)[:, 0]
    return np.where(varies, slopes, np.nan), intercepts


def _fit(
    basis: Floats, offset: Floats | np.float32, start: Floats, events: Floats, weights: Floats
) -> Floats:
    """Newton's method on all models at once; a model's steps shorten whenever it overshoots."""
    coefficients, previous = start.astype(np.float64), np.zeros(start.shape)
    reach = np.full((len(basis), 1), 4.0)
    for _ in range(_ITERATIONS):
        risks = sigmoid((coefficients[:, None].astype(np.float32) @ basis)[:, 0] + offset)
        residuals = events - risks
        curvature = (basis * (risks * (1 - risks))[:, None]) @ basis.transpose(0, 2, 1)
        inverse = np.linalg.inv(curvature + 1e-3 * np.eye(basis.shape[1]))
        step = (inverse @ (basis @ residuals[:, :, None]))[:, :, 0]
        length = np.abs(step).max(axis=1, keepdims=True)
        if (length < _TOLERANCE).all():
            break
        reach[(step * previous).sum(axis=1) < 0] /= 2
        previous = step * np.minimum(1, reach / np.maximum(length, 1e-30))
        coefficients += previous
    gradients = (basis * residuals[:, None]).reshape(-1, len(events)) @ weights
    fitted: Floats = coefficients[:, :, None] + inverse @ gradients.reshape(*start.shape, -1)
    separated = np.abs(residuals).max(axis=1) < 0.05
    fitted[(length[:, 0] >= _TOLERANCE) | (separated & (basis.shape[1] > 1))] = np.nan
    return fitted
