"""Smooth terms of a numeric feature's training rank, tabulated over bins of equal count.

A saved model holds the bins' edges, so each bin has at least 11 recorded values, and no edge is a
row's value.
"""

import numpy as np
from scipy.special import ndtri

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.binning import quantile_cuts, standardised_cuts
from featpick.services.preparation.rows import Training

DEGREE = 3
_MOST_BINS = 255
_BLOCK_CELLS = 1 << 17  # sorted at a time, so that a block stays in cache
_NO_SPREAD = 1e-20  # what is left of a term for which there are too few bins


def most_bins(training: Training) -> int:
    return int(np.clip(len(training) // SMALLEST_REPORTED_COUNT, 1, _MOST_BINS))


def fit_cuts(training: Training, features: Ints) -> tuple[Floats, Floats]:
    """(features, `most_bins` - 1) cuts in their own units, and standardised; infinity for none."""
    columns = training.layout.starts[features]
    centres, scales = training.layout.centre[columns], training.layout.scale[columns]
    cuts = np.empty((len(features), most_bins(training) - 1))
    step = max(1, _BLOCK_CELLS // len(training))
    for some in (slice(start, start + step) for start in range(0, len(features), step)):
        ignored = training.missing.T[features[some]]
        if training.synthetic is not None:
            ignored |= training.synthetic
        block = np.where(ignored, np.nan, training.dense.T[columns[some]])
        block.sort(axis=1)
        cuts[some] = quantile_cuts(
            block, _MOST_BINS, SMALLEST_REPORTED_COUNT, centres[some], scales[some]
        )
    return cuts, standardised_cuts(cuts, centres[:, None], scales[:, None]).astype(np.float32)


def smooth_terms(counts: Floats) -> Floats:
    """(features, DEGREE, bins), from the (features, bins) counts of training rows.

    They are polynomials of the ranks' normal scores, orthonormal over those rows.
    """
    shares = counts / counts.sum(axis=1, keepdims=True)
    scores = ndtri(0.05 + 0.9 * (shares.cumsum(axis=1) - shares / 2))
    terms = [np.ones_like(scores)]
    for _ in range(DEGREE):
        term = scores * terms[-1]
        for lower in terms[-2:]:  # it is orthogonal to the others already
            term -= np.vecdot(term * lower, shares)[:, None] * lower
        terms.append(term / np.sqrt(np.vecdot(term * term, shares) + _NO_SPREAD)[:, None])
    return np.stack(terms[1:], axis=1, dtype=np.float32, casting="same_kind")
