"""Smooth terms of a numeric feature's training rank, tabulated over bins of equal count."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Training

BINS = 255
DEGREE = 3
_NO_SPREAD = 1e-20  # what is left of a term for which there are too few bins


@dataclass(frozen=True)
class Curves:
    """A feature with few distinct values has fewer bins, and with under four, fewer terms."""

    edges: Floats  # (features, BINS): the upper end of each bin; infinity from the last one on
    terms: Floats  # (features, DEGREE, BINS)
    degrees: Ints  # (features,)


def fit_curves(training: Training, features: Ints, recorded_only: Bools) -> Curves:
    edges = np.full((len(features), BINS), np.inf, np.float32)
    counts = np.zeros((len(features), BINS))
    for j, feature in enumerate(features):
        values = training.dense[:, training.layout.starts[feature]]
        if recorded_only[j]:
            values = values.compress(~training.missing[:, feature])
        _cut(np.sort(values), edges[j], counts[j])
    degrees = np.minimum(DEGREE, np.count_nonzero(counts, axis=1) - 1)
    return Curves(edges, _smooth_terms(counts / counts.sum(axis=1, keepdims=True)), degrees)


@kernel
def _cut(ordered: Floats, edges: Floats, counts: Floats) -> None:
    """Fill in the bins. A value that fills a bin shares it with no other."""
    size, n_bins, start = len(ordered), 0, 0
    for quantile in range(1, BINS):
        value = ordered[quantile * size // BINS]
        if quantile > 1 and value == ordered[(quantile - 1) * size // BINS]:
            stop = np.searchsorted(ordered, value, "right")
        else:
            stop = np.searchsorted(ordered, value)
        if start < stop < size:
            edges[n_bins] = (np.float64(ordered[stop - 1]) + ordered[stop]) / 2
            counts[n_bins] = stop - start
            n_bins, start = n_bins + 1, int(stop)
    counts[n_bins] = size - start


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
        if not numeric[j]:
            continue
        values, ends, own = columns[starts[features[j]]], edges[features[j]], bins[j]
        # A binary search, taken a step at a time over all rows so that the steps overlap.
        for half in (128, 64, 32, 16, 8, 4, 2, 1):
            for row in range(len(values)):
                own[row] += half * (values[row] >= ends[np.uintp(own[row] + half - 1)])
