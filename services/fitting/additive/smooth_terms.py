"""Smooth terms of a numeric feature's training rank, tabulated over bins of equal count.

A saved model holds the bins' edges, so each bin has at least 11 rows and no edge is a row's value.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.binning import bin_numbers, quantile_runs
from featpick.services.numerics.cut_points import round_cuts, standardised_cuts
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Training

BINS = 255
DEGREE = 3
_NO_SPREAD = 1e-20  # what is left of a term for which there are too few bins


@dataclass(frozen=True)
class Curves:
    """A feature with few distinct values has fewer bins, and with under four, fewer terms."""

    cuts: list[Floats]  # each feature's edges in its own unit
    edges: Floats  # (features, BINS): the upper end of each bin; infinity from the last one on
    terms: Floats  # (features, DEGREE, BINS)
    degrees: Ints  # (features,)


def fit_curves(training: Training, features: Ints, recorded_only: Bools) -> Curves:
    edges = np.full((len(features), BINS), np.inf, np.float32)
    counts = np.zeros((len(features), BINS))
    layout, cuts = training.layout, []
    for j, feature in enumerate(features):
        column = layout.starts[feature]
        values, centre, scale = (
            training.dense[:, column],
            layout.centre[column],
            layout.scale[column],
        )
        counted = ~training.missing[:, feature] if recorded_only[j] else None
        ordered = real = np.sort(values if counted is None else values.compress(counted))
        if training.synthetic is not None:
            real = np.sort(values[~training.synthetic & (True if counted is None else counted)])
        cuts.append(round_cuts(real, _stops(real), SMALLEST_REPORTED_COUNT, centre, scale))
        edges[j, : len(cuts[j])] = standardised_cuts(cuts[j], centre, scale)
        counts[j] = ordered.searchsorted(edges[j])
    counts[:, 1:] = np.diff(counts)
    # With one bin, the one term is zero.
    degrees = (np.count_nonzero(counts, axis=1) - 1).clip(1, DEGREE)
    return Curves(cuts, edges, _smooth_terms(counts / counts.sum(axis=1, keepdims=True)), degrees)


@kernel
def _stops(ordered: Floats) -> Ints:
    """Where bins of equal count would end, keeping equal values together."""
    starts, stops = quantile_runs(ordered, BINS)
    for at in range(len(starts) - 1, 0, -1):
        if starts[at] == starts[at - 1]:  # a value that fills a bin shares it with no other
            starts[at] = stops[at]
    return starts


def _smooth_terms(shares: Floats) -> Floats:
    """Polynomials of the ranks' normal scores, orthonormal over the training rows."""
    scores = ndtri(0.05 + 0.9 * (shares.cumsum(axis=1) - shares / 2))
    terms = [np.ones_like(scores)]
    for _ in range(DEGREE):
        term = scores * terms[-1]
        for lower in terms[-2:]:  # it is orthogonal to the others already
            term -= np.vecdot(term * lower, shares)[:, None] * lower
        terms.append(term / np.sqrt(np.vecdot(term * term, shares) + _NO_SPREAD)[:, None])
    return np.stack(terms[1:], axis=1)


@kernel
def write_bins(
    columns: Floats, starts: Ints, edges: Floats, features: Ints, numeric: Bools, bins: Ints
) -> None:
    """Fill the rows of `bins`, one for each of `features`, that are `numeric`."""
    for j in range(len(features)):
        if numeric[j]:
            found, own = bin_numbers(columns[starts[features[j]]], edges[features[j]]), bins[j]
            for row in range(len(found)):
                own[row] = found[row]
