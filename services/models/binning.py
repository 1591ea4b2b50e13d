"""Columns as small integers, for the models that only compare values."""

from dataclasses import dataclass

import numpy as np

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.binning import bin_numbers, cuts_of_one, standardised_cuts
from featpick.services.preparation.rows import Rows, Training, once_per_fold

MAX_BINS = 128


@dataclass(frozen=True)
class Bins:
    column: int
    cuts: Floats  # in the column's own unit, each between two neighbouring training values
    edges: Floats  # the same, standardised
    exact: bool  # whether every training value has a bin to itself

    def of(self, rows: Rows) -> Ints:
        return bin_numbers(rows.take(np.array([self.column]))[:, 0], self.edges)


@once_per_fold
def bins_for(training: Training, column: int, min_leaf: int) -> Bins:
    """Each bin has 11 recorded values, unless the leaves may be smaller and so cannot be saved."""
    rows = training.real_rows
    if column < training.n_dense:  # a code has no gaps
        rows = rows[~training.missing[rows, training.layout.owners[column]]]
    ordered = np.sort(training.take(np.array([column]))[rows, 0])
    centre, scale = training.layout.centre[column], training.layout.scale[column]
    cuts = cuts_of_one(ordered, MAX_BINS, min(min_leaf, SMALLEST_REPORTED_COUNT), centre, scale)
    is_exact = len(cuts) == np.count_nonzero(ordered[1:] > ordered[:-1])
    return Bins(column, cuts, standardised_cuts(cuts, centre, scale), bool(is_exact))
