"""Cutting columns into bins of about equal count, and finding each value's bin.

A saved model holds the cuts, so each is a round number between two values, never a patient's.
"""

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel, within_kernels
from featpick.services.numerics.sorted_values import count_below, count_up_to, round_between

Bins = int | tuple[float, ...]

_FLOAT32_NOISE = 5e-7


def quantile_cuts(
    ordered: Floats,
    bins: Bins,
    min_rows: int,
    centres: Floats | float = 0,
    scales: Floats | float = 1,
) -> Floats:
    """(columns, cuts): where each column is cut, in its own unit, padded with infinity.

    Equal values stay together. A value that would fill a bin has one to itself, and so has each
    value of a column with no more values than bins.

    Args:
        ordered: (columns, rows), each sorted, with NaN last for the rows to ignore.
        bins: The most bins to make, or the ascending shares of the rows at which to cut.
        min_rows: The fewest rows in a bin.
        centres, scales: What each column was standardised by.
    """
    columns, rows = ordered.shape
    shares = np.arange(1, bins) / bins if isinstance(bins, int) else np.array(bins)
    cuts = np.full((columns, max(0, min(len(shares), rows // min_rows - 1))), np.inf)
    units = np.empty((2, columns))
    units[0], units[1] = centres, scales
    _fill_cuts(np.ascontiguousarray(ordered, np.float64), shares, min_rows, units, cuts)
    return cuts


def cuts_of_one(
    ordered: Floats, bins: Bins, min_rows: int, centre: float = 0, scale: float = 1
) -> Floats:
    """`quantile_cuts` of one column, without padding."""
    cuts: Floats = quantile_cuts(ordered[None], bins, min_rows, centre, scale)[0]
    return cuts[cuts < np.inf]


def standardised_cuts(cuts: Floats, centre: Floats | float, scale: Floats | float) -> Floats:
    """Lowered slightly, so that a value on a cut is in the upper bin however float32 rounds it."""
    standard = (cuts - centre) / scale
    lowered: Floats = standard - _FLOAT32_NOISE * np.abs(standard).clip(1, 1e30)
    return lowered


def bin_numbers(values: Floats, edges: Floats) -> Ints:
    """How many of the ascending `edges`, at most 255, each value reaches; 0 for NaN."""
    bins, first = np.zeros(len(values), np.uint8), np.zeros(1, np.intp)
    fill_bins(np.ascontiguousarray(values)[None], first, edges[None], bins[None])
    return bins


@kernel
def fill_bins(values: Floats, columns: Ints, edges: Floats, bins: Ints) -> None:
    """Fill row j of `bins` with the `bin_numbers` of `values[columns[j]]` by `edges[j]`."""
    count, found = edges.shape[1], np.empty(values.shape[1], np.int32)
    for j in range(len(columns)):
        own, ends = values[columns[j]], edges[j]
        for row in range(len(own)):
            found[row] = 0
        # A binary search, taken a step at a time over all rows so that it vectorises.
        left = count + 1
        while left > 1:
            half = np.int32(left // 2)
            for row in range(len(own)):
                found[row] += half * np.int32(own[row] >= ends[np.uint32(found[row] + half - 1)])
            left -= int(half)
        for row in range(len(own)):
            bins[j, row] = found[row]


@kernel
def _fill_cuts(ordered: Floats, shares: Floats, min_rows: int, units: Floats, cuts: Floats) -> None:
    for j in range(len(ordered)):
        column = ordered[j]
        size = count_up_to(column, np.inf)
        has_few = _has_few_values(column, size, len(shares) + 1)
        made = start = stop = at = 0
        for quantile in range(len(shares)):
            last, at = at, stop if has_few else int(shares[quantile] * size + 1e-9)
            if at >= size:
                break
            if has_few or (quantile > 0 and column[at] == column[last]):
                stop = count_up_to(column, column[at])
            elif at - start >= min_rows:
                stop = count_below(column, column[at]) if column[at - 1] == column[at] else at
            if start + min_rows <= stop <= size - min_rows:
                centre, scale = units[0, j], units[1, j]
                below, above = column[stop - 1] * scale + centre, column[stop] * scale + centre
                cuts[j, made] = round_between(below, above)
                made, start = made + 1, stop


@within_kernels
def _has_few_values(column: Floats, size: int, most: int) -> bool:
    changes, row = 0, 1
    while row < size and changes < most:
        changes += column[row] > column[row - 1]
        row += 1
    return changes < most
