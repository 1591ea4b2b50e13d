"""ROC, precision-recall, calibration and decision curves, from histograms of test risks."""

import numpy as np

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, is_small
from featpick.services.metrics.risks import histogram, sigmoid
from featpick.services.numerics.arrays import Bools, Floats
from featpick.services.results.diagnostics import Curves, Points

_BINS, _SPAN = 1024, 16.0
_EDGES = np.linspace(-_SPAN, _SPAN, _BINS + 1)
_CURVE_POINTS, _CALIBRATION_POINTS = 60, 10


def curves_of_risks(
    name: str, outcome: str, log_odds: Floats, cases: Bools, weights: Floats | None = None
) -> list[Curves]:
    """One model's curves for one `outcome`, or none if it has too few cases or other rows.

    `weights` says how many patients each row stands for; 0 where its outcome is not known.
    """
    known = slice(None) if weights is None else weights > 0
    log_odds, cases = log_odds[known], cases[known]
    weighted = counts = histogram(log_odds, cases, -_SPAN, _SPAN, _BINS)
    if counts.sum(axis=1).min() < SMALLEST_REPORTED_COUNT:
        return []
    if weights is not None:
        bins = (
            ((log_odds.astype(float) + _SPAN) * _BINS / (2 * _SPAN))
            .clip(0, _BINS - 1)
            .astype(np.intp)
        )
        sums = np.bincount(_BINS * cases + bins, weights[known], 2 * _BINS)
        weighted = sums.astype(float).reshape(2, -1)
    return [_curves(name, outcome, weighted[:, ::-1], counts[:, ::-1].cumsum(axis=1))]


def _curves(name: str, outcome: str, counts: Floats, rows_passed: Floats) -> Curves:
    """From the highest risk down: each bin's patients, and the rows up to its end."""
    passed = counts.cumsum(axis=1)
    others, events = passed[:, -1]
    total = others + events

    cuts = _cuts(rows_passed, (passed[0] / others + passed[1] / events) / 2 * _CURVE_POINTS)
    false, true = passed[:, cuts]
    thresholds = sigmoid(_EDGES[-2::-1][cuts[:-1]])
    benefit = (true[:-1] - false[:-1] * thresholds / (1 - thresholds)) / total
    plausible = (thresholds > 0.005) & (thresholds < 0.995)

    bands = _cuts(rows_passed, passed.sum(axis=0) / total * _CALIBRATION_POINTS)
    risks = sigmoid((_EDGES[1:] + _EDGES[:-1])[::-1] / 2)
    expected = np.diff((risks * counts.sum(axis=0)).cumsum()[bands], prepend=0)
    sizes = np.diff(passed[:, bands], prepend=0)
    return Curves(
        name=name,
        outcome=outcome,
        prevalence=round(events / total, 6),
        roc=[(0, 0), *_points(false / others, true / events)],
        precision_recall=_points(true / events, true / (true + false)),
        calibration=_points(expected / sizes.sum(axis=0), sizes[1] / sizes.sum(axis=0))[::-1],
        net_benefit=_points(thresholds[plausible], benefit[plausible])[::-1],
    )


def _cuts(passed: Floats, progress: Floats) -> list[int]:
    """The last bin of each band. A band spans a unit of `progress` and holds no small count."""
    cuts, reached = [], 0.0
    start: Floats = np.zeros(2)
    for end in np.flatnonzero(np.diff(progress, prepend=0))[:-1].tolist():
        if progress[end] - reached < 1:
            continue
        inside, beyond = passed[:, end] - start, passed[:, -1] - passed[:, end]
        if not any(map(is_small, [*inside, *beyond])):
            cuts.append(end)
            start, reached = passed[:, end], progress[end]
    return [*cuts, _BINS - 1]


def _points(x: Floats, y: Floats) -> Points:
    return list(zip(x.round(4).tolist(), y.round(4).tolist(), strict=True))
