"""Calibration slope and intercept: logistic regressions of the outcome on a model's log-odds."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel

_BINS = 48
_ITERATIONS = 40
_TOLERANCE = 5e-3  # of a step that is still taken, so about its square remains
_TRUSTED_SPREAD = 4  # log-odds more spread out than this are too bold to start from
_RIDGE = 1e-3
_SEPARATED = 0.05  # the largest residual of a fit whose slope has no bound


def calibration(
    log_odds: Floats, events: Floats, sizes: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Slopes and intercepts (Cox, 1958), each (models, weightings), of (models, points) log-odds.

    A point stands for `sizes` rows, `events` of which had the event; both are (models, points), or
    (1, points) for all models. The intercept is calibration in the large, with the slope held at 1.
    Either is NaN where no finite fit exists. Each column of the (points, weightings) `weights`
    gets one Newton step from the unweighted fit.
    """
    total = sizes.sum(axis=1, keepdims=True)
    centre = np.vecdot(log_odds, sizes)[:, None] / total
    x = log_odds - centre
    spread = np.sqrt(np.vecdot(x * x, sizes)[:, None] / total)
    varies = spread > 1e-5 * (1 + np.abs(centre))
    spread = np.where(varies, spread, 1)
    x /= spread

    prevalence = events.sum(axis=1, keepdims=True) / total
    unchanged, flat = np.hstack([centre, spread]), logit(prevalence) * [1, 0]
    start = np.where(varies & (spread < _TRUSTED_SPREAD), unchanged, flat)
    slopes = _fit(x, start, events, sizes, weights, free_slope=True)[:, 1] / spread
    intercepts = _fit(x, unchanged, events, sizes, weights, free_slope=False)[:, 0] - centre
    return np.where(varies, slopes, np.nan), intercepts


def pooled_calibration(folds: Sequence[Floats]) -> tuple[Floats, Floats]:
    """One fit to all the folds' (models, 3, bins) summaries, as (models, folds) pseudo-values."""
    log_odds, events, sizes = np.concatenate(folds, axis=-1).swapaxes(0, 1).copy()
    each_fold_alone = len(folds) * np.eye(len(folds), dtype=np.float32).repeat(_BINS, axis=0)
    return calibration(log_odds, events, sizes, each_fold_alone)


def binned(log_odds: Floats, members: Bools) -> Floats:
    """(models, outputs, 3, bins): each bin's mean log-odds, events and rows.

    The bins follow each model's own spread, so a fit to them is within 1% of a fit to the rows.
    """
    sums = np.zeros((*log_odds.shape[:2], 3, _BINS))
    _add_to_bins(log_odds, members, np.empty(log_odds.shape[2], np.uint8), sums)
    totals, sizes = sums[:, :, 0], sums[:, :, 2]
    means = totals.sum(axis=2, keepdims=True) / log_odds.shape[2]
    sums[:, :, 0] = np.where(sizes, totals / np.maximum(sizes, 1), means)
    return sums.astype(np.float32)


@kernel
def _add_to_bins(log_odds: Floats, members: Bools, places: Ints, bins: Floats) -> None:
    models, outputs, n_rows = log_odds.shape
    half = np.float32(_BINS / 2 - 1e-3)
    for model in range(models):
        for output in range(outputs):
            own, sums = log_odds[model, output], bins[model, output]
            total = squares = 0.0
            for row in range(n_rows):
                total += own[row]
                squares += own[row] * own[row]
            mean = np.float32(total / n_rows)
            reach = np.float32(2 * np.sqrt(max(squares / n_rows - mean * mean, 1e-12)))
            for row in range(n_rows):
                away = own[row] - mean
                places[row] = np.uint8(half + half * away / (reach + abs(away)))
            for row in range(n_rows):
                sums[0, places[row]] += own[row]
                sums[1, places[row]] += members[output, row]
                sums[2, places[row]] += 1


def _fit(
    x: Floats, start: Floats, events: Floats, sizes: Floats, weights: Floats, free_slope: bool
) -> Floats:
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
        steps = _newton_steps(x, events, sizes, residuals, free_slope, inverses)
        lengths = np.abs(steps).max(axis=1)
        if (settled := lengths < _TOLERANCE).all():
            break
        reach[np.vecdot(steps, previous) < 0] /= 2  # a model that overshoots takes shorter steps
        previous = steps * np.minimum(1, reach / np.maximum(lengths, 1e-30))[:, None]
        lines += previous
    np.multiply(residuals, x, out=terms[1])
    gradients = (terms.reshape(-1, x.shape[1]) @ weights).reshape(2, len(x), -1).swapaxes(0, 1)
    fitted: Floats = lines[:, :, None] + inverses @ gradients
    if free_slope:
        mixed = ((events > 0) & (events < sizes)).any(axis=1)
        settled &= mixed | (np.abs(residuals) > _SEPARATED * sizes).any(axis=1)
    fitted[~settled] = np.nan
    return fitted


@kernel
def _newton_steps(
    x: Floats, events: Floats, sizes: Floats, residuals: Floats, free_slope: bool, inverses: Floats
) -> Floats:
    """Fills the inverse Hessians, and `residuals`, which arrives holding tanh(log-odds / 2)."""
    steps, half = np.empty((len(x), 2)), np.float32(0.5)
    for model in range(len(x)):
        error = error_x = mass = mass_x = mass_xx = np.float32(0)
        hits, size = events[model % len(events)], sizes[model % len(sizes)]
        for row in range(len(hits)):
            value, excess = x[model, row], half * residuals[model, row]
            residual = hits[row] - size[row] * (half + excess)
            curvature = size[row] * (half - excess) * (half + excess)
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
