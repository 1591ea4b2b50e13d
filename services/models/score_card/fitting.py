"""From an additive model to a card.

Each feature's smooth effect is corrected by the residuals in its cells, and then cut into the bands
that lose least of it (Fisher WD. On grouping for maximum homogeneity. JASA 1958;53:789-798). The
features take turns, so that each makes up for what the others' bands lost. Last, the bands' scores
are rounded to whole points of one size.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.models.predictors.points import SumOfPoints
from featpick.services.models.predictors.terms import Steps
from featpick.services.models.score_card.cells import Cells
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel

_PASSES = 2
_PRIOR_INFORMATION = 100.0  # that a cell's own residuals must outweigh to move it off the curve
_BAND_COST = 2e-4  # in squared log-odds: a further band must keep this much of the effect
_SIZES_TRIED = np.linspace(0.7, 1, 13)  # shares of `max_points` for the strongest feature


@dataclass(frozen=True)
class Item:
    """One feature of a card."""

    feature: int
    cells: Cells
    smooth: Floats  # its effect in the additive model, by training row
    direction: int  # 1 if points may only rise with its value, -1 if only fall, else 0
    has_fixed_cuts: bool


@dataclass(frozen=True)
class Likelihood:
    """Of whether each row had the event: logistic or, given `exposures`, Poisson."""

    y: Floats | Ints
    weights: Floats
    exposures: Floats | None = None  # the events that a score of 0 leads each row to expect

    def residuals(self, scores: Floats) -> Floats:
        return self.weights * (self.y - self._expected(scores))

    def information(self, scores: Floats) -> Floats:
        expected = self._expected(scores)
        return self.weights * expected * (1 - expected if self.exposures is None else 1)

    def _expected(self, scores: Floats) -> Floats:
        expected: Floats = (
            expit(scores) if self.exposures is None else self.exposures * np.exp(scores)
        )
        return expected


def fit_card(
    items: list[Item], intercept: float, likelihood: Likelihood, max_bands: int, max_points: int
) -> SumOfPoints:
    """`intercept` is the additive model's."""
    total: Floats = intercept + np.sum([item.smooth for item in items], axis=0)
    information = likelihood.information(total) + 1e-12
    masses = [item.cells.sums(information) for item in items]
    priors: list[Floats] = [
        item.cells.sums(information * item.smooth) / np.maximum(mass, 1e-300)
        for item, mass in zip(items, masses, strict=True)
    ]
    total = intercept + _by_row(items, priors)
    scores = list(priors)
    for _ in range(_PASSES):
        for at, (item, prior, mass) in enumerate(zip(items, priors, masses, strict=True)):
            rest = total - scores[at][item.cells.rows]
            residuals = item.cells.sums(likelihood.residuals(rest + prior[item.cells.rows]))
            wanted = prior + residuals / (mass + _PRIOR_INFORMATION)
            scores[at] = _banded(item, wanted, mass, max_bands)
            total = rest + scores[at][item.cells.rows]
    per_point, points = _whole_points(scores, masses, max_points)
    totals = per_point * _by_row(items, points)
    intercept = float(np.average(total - totals, weights=information))
    for _ in range(5):
        now = intercept + totals
        step = likelihood.residuals(now).sum() / likelihood.information(now).sum()
        intercept += float(np.clip(step, -1, 1))
    terms = tuple(_term(item, own) for item, own in zip(items, points, strict=True))
    return SumOfPoints(intercept=intercept, per_point=per_point, terms=terms)


def _by_row(items: list[Item], by_cell: list[Floats]) -> Floats:
    """Each training row's sum over the features."""
    total: Floats = np.zeros(len(items[0].smooth))
    for item, own in zip(items, by_cell, strict=True):
        total += own[item.cells.rows]
    return total


def _banded(item: Item, wanted: Floats, mass: Floats, max_bands: int) -> Floats:
    """A score for each cell, and last for a gap, in at most `max_bands` bands."""
    counts, scores = item.cells.sums(), wanted.copy()
    order = np.flatnonzero(counts[:-1])
    if not item.cells.is_ordered:
        order = order[np.argsort(wanted[order], kind="stable")]
    values, own = wanted[order], mass[order]
    if item.direction:
        values = isotonic_regression(values, weights=own, increasing=item.direction > 0).x
    most, cost = (len(order), 0.0) if item.has_fixed_cuts else (max_bands, _BAND_COST * mass.sum())
    scores[order] = _best_bands(values, own, counts[order], most, cost)
    for empty in np.flatnonzero(counts[:-1] == 0):
        scores[empty] = scores[order[np.abs(order - empty).argmin()]]
    if not counts[-1]:
        scores[-1] = scores[item.cells.usual]
    return scores


@kernel
def _best_bands(values: Floats, mass: Floats, counts: Floats, most: int, cost: float) -> Floats:
    """Each value's band mean, for the runs with the least squared error plus `cost` for each."""
    n = len(values)
    errors, starts = np.full((most + 1, n + 1), 1e300), np.zeros((most + 1, n + 1), np.intp)
    errors[0, 0] = 0
    for bands in range(1, most + 1):
        for stop in range(1, n + 1):
            weight = total = rows = 0.0
            for start in range(stop - 1, -1, -1):
                weight += mass[start]
                total += mass[start] * values[start]
                rows += counts[start]
                error = errors[bands - 1, start] - total * total / weight + cost
                allowed = rows >= SMALLEST_REPORTED_COUNT or stop - start == n
                if allowed and error < errors[bands, stop]:
                    errors[bands, stop], starts[bands, stop] = error, start
    means, bands, stop = np.empty(n), int(errors[:, n].argmin()), n
    while stop:
        start = starts[bands, stop]
        means[start:stop] = (mass * values)[start:stop].sum() / mass[start:stop].sum()
        bands, stop = bands - 1, start
    return means


def _whole_points(
    scores: list[Floats], masses: list[Floats], max_points: int
) -> tuple[float, list[Floats]]:
    """The size of a point that rounding harms least, and each feature's points from 0."""
    raised = [own - own.min() for own in scores]
    flat, mass = np.concatenate(raised), np.concatenate(masses)
    if not flat.max() > 1e-9:
        return 0.0, [np.zeros_like(own) for own in raised]
    sizes = flat.max() / np.maximum(max_points * _SIZES_TRIED, 1)[:, None]
    errors = np.rint(flat / sizes) * sizes - flat
    starts = np.cumsum([0, *map(len, raised[:-1])])
    # An error that all of a feature's cells share only moves the intercept.
    shared = np.add.reduceat(errors * mass, starts, axis=1) ** 2 / np.add.reduceat(mass, starts)
    size = float(sizes[(errors**2 @ mass - shared.sum(axis=1)).argmin(), 0])
    return size, [np.rint(own / size) for own in raised]


def _term(item: Item, points: Floats) -> Steps:
    """Neighbouring cells with equal points become one band, unless the user fixed their cut."""
    kept = (np.diff(points[:-1]) != 0) | item.has_fixed_cuts
    bands = points[:-1][np.append(True, kept)]
    return Steps.of(item.feature, item.cells.cuts[kept], bands[None], points[-1:])
