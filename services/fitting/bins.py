"""Every feature as a discrete variable: its levels, or ten bins, and one more for missing."""

from dataclasses import dataclass

import numpy as np

from featpick.services.fitting.moments import class_sums
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Kind, Training, once_per_fold

BINS = 10


@dataclass(frozen=True)
class BinCounts:
    """The rows in each bin by class, laid out as `counted_information` takes them."""

    counts: Floats  # (bins, classes); a code's absence is left uncounted
    starts: Ints  # (candidates,), the first bin of each


@once_per_fold
def bin_counts(training: Training) -> BinCounts:
    in_table = training.layout.starts[training.candidates] < training.n_dense
    tables = [
        _cross_tabulate(bins, training.classes.labels, int(bins.max()) + 1, training.classes.count)
        for bins in (bins_of(training, feature) for feature in training.candidates[in_table])
    ]
    codes = class_sums(training).sums[training.layout.starts[training.candidates[~in_table]]]
    widths = np.array([*map(len, tables), *[1] * len(codes)])
    return BinCounts(np.vstack([*tables, codes]), np.cumsum(widths) - widths)


def bins_of(training: Training, feature: int) -> Ints:
    """Each row's bin of a feature in the table. Some bins may be empty."""
    missing = training.missing[:, feature]
    if training.layout.kinds[feature] != Kind.NUMERIC:
        return np.where(missing, 0, 1 + training.levels(feature)).astype(np.uint16)
    values = training.dense[:, training.layout.starts[feature]]
    return _assign(values, missing, _cuts(training, feature))


def bin_members(training: Training, feature: int) -> Ints:
    """(bins, words): the rows in each of a feature's bins but one, as bits."""
    if training.layout.starts[feature] >= training.n_dense:
        members = training.levels(feature)[None] == 1
    else:
        bins = bins_of(training, feature)
        occupied = np.flatnonzero(np.bincount(bins)).astype(bins.dtype)
        members = bins == occupied[: max(len(occupied) - 1, 1), None]
    words = np.zeros((len(members), -(-len(training) // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-len(training) // 8)] = np.packbits(members, axis=1)
    return words


@once_per_fold
def _cuts(training: Training, feature: int) -> Floats:
    """The lowest value of every bin but the first.

    Each cut is the change of value nearest to a decile of the recorded values, so tied values stay
    together, and one value that fills most of a column does not swallow the rest.
    """
    column = training.dense[:, training.layout.starts[feature]]
    values = np.sort(np.where(training.missing[:, feature], np.float32(np.inf), column))
    values = values[: np.searchsorted(values, np.inf)]
    deciles = np.arange(1, BINS) * len(values) / BINS
    at_deciles = values[deciles.astype(np.intp)]
    below = np.searchsorted(values, at_deciles, "left")
    above = np.searchsorted(values, at_deciles, "right")
    nearer_below = (deciles - below <= above - deciles) & (below > 0)
    return values[np.where(nearer_below | (above == len(values)), below, above)]


@kernel
def _assign(values: Floats, missing: Bools, cuts: Floats) -> Ints:
    bins = np.empty(len(values), np.uint16)
    for row in range(len(values)):
        passed = 1
        for cut in range(BINS - 1):
            passed += values[row] >= cuts[cut]
        bins[row] = 0 if missing[row] else passed
    return bins


@kernel
def _cross_tabulate(bins: Ints, labels: Ints, n_bins: int, n_labels: int) -> Ints:
    counts = np.zeros((n_bins, n_labels), np.int64)
    for row in range(len(bins)):
        counts[bins[row], labels[row]] += 1
    return counts
