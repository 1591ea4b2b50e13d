"""Hash rows by their values, to find copies and to sample without regard to the file's order."""

from collections.abc import Iterable, Sequence

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints

_MIX = np.uint64(0x9E3779B97F4A7C15)


def row_digests(columns: Iterable[Floats], seeds: Floats) -> Ints:
    """Equal only for rows that are equal in `seeds` and in every column.

    A row that has proved unique reads no further columns, so wide tables cost little.
    """
    digests = seeds.view(np.uint64).copy()
    rows = np.arange(len(digests))
    for number, values in enumerate(columns, 1):
        column = values[rows] + 0.0  # -0.0 becomes 0.0
        column[np.isnan(column)] = np.inf
        mixed = digests[rows]
        mixed = (mixed ^ (mixed >> np.uint64(29)) ^ column.view(np.uint64)) * _MIX
        digests[rows] = mixed ^ (mixed >> np.uint64(32))
        if number % 16 == 0 and not len(rows := rows[are_repeated(digests[rows])]):
            break
    return digests


def canonical_order(columns: Sequence[Floats]) -> Ints:
    """The rows in an order that looks random, and that shuffling them does not change."""
    return np.argsort(row_digests(columns, np.zeros(len(columns[0]))))


def are_repeated(digests: Ints) -> Bools:
    ordered = np.sort(digests)
    return np.isin(digests, ordered[1:][ordered[1:] == ordered[:-1]])
