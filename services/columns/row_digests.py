"""Hash rows by their values, to find copies and to sample without regard to the file's order."""

from collections.abc import Sequence

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints

_BATCH = 12  # columns that are read before unique rows drop out
_MIX = np.uint64(0x9E3779B97F4A7C15)


def row_digests(columns: Sequence[Floats] | Floats, seeds: Floats) -> Ints:
    """Equal only for rows that are equal in `seeds` and in every column.

    A row that has proved unique reads no further columns, so wide tables cost little.
    """
    digests = seeds.view(np.uint64).copy()
    rows: Ints | slice = slice(None)
    for start in range(0, len(columns), _BATCH):
        mixed = digests[rows] + np.uint64(start)  # or a batch of zeros would leave no trace
        for number in range(start, min(start + _BATCH, len(columns))):
            column = np.fmin(columns[number][rows], np.inf)  # NaN becomes infinity
            column += 0.0  # -0.0 becomes 0.0
            mixed ^= column.view(np.uint64)
            mixed ^= mixed >> np.uint64(32)
            mixed *= _MIX
        digests[rows] = mixed
        rows = np.arange(len(digests))[rows][are_repeated(mixed)]
        if not len(rows):
            break
    return digests


def canonical_order(columns: Sequence[Floats]) -> Ints:
    """The rows in an order that looks random, and that shuffling them does not change."""
    return np.argsort(row_digests(columns, np.zeros(len(columns[0]))))


def are_repeated(digests: Ints) -> Bools:
    ordered = np.sort(digests)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return np.zeros(len(digests), bool)
    return np.asarray(repeated.take(repeated.searchsorted(digests), mode="clip") == digests)
