"""Columns as small integers, for the models that only compare values."""

from dataclasses import dataclass

import numpy as np

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.binning import bin_numbers
from featpick.services.numerics.cut_points import round_cuts, standardised_cuts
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
    """Each bin has 11 real rows, unless the leaves may be smaller and so cannot be saved."""
    ordered = training.take(np.array([column]))[:, 0]
    ordered = np.sort(ordered if training.synthetic is None else ordered[~training.synthetic])
    stops = 1 + np.flatnonzero(ordered[1:] > ordered[:-1])
    n_values = len(stops) + 1
    if n_values > MAX_BINS:
        # A very common value, such as the imputed one, needs only one bin.
        counts = np.diff(stops, prepend=0, append=len(ordered))
        ranks = counts.clip(max=len(ordered) // MAX_BINS).cumsum()
        quantiles = np.searchsorted(ranks, np.arange(1, MAX_BINS) * ranks[-1] / MAX_BINS)
        stops = stops[np.unique(quantiles.clip(max=n_values - 2))]
    centre, scale = training.layout.centre[column], training.layout.scale[column]
    cuts = round_cuts(ordered, stops, min(min_leaf, SMALLEST_REPORTED_COUNT), centre, scale)
    return Bins(column, cuts, standardised_cuts(cuts, centre, scale), len(cuts) + 1 == n_values)
