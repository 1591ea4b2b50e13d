"""Columns as small integers, for the models that only compare values."""

from dataclasses import dataclass

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Rows, Training, once_per_fold

MAX_BINS = 128


@dataclass(frozen=True)
class Bins:
    column: int
    edges: Floats  # each halfway between two neighbouring training values
    exact: bool  # whether every training value has a bin to itself

    def of(self, rows: Rows) -> Ints:
        return _count_below(rows.take(np.array([self.column]))[:, 0], self.edges)


@once_per_fold
def bins_for(training: Training, column: int) -> Bins:
    values, counts = np.unique(training.take(np.array([column])), return_counts=True)
    exact = len(values) <= MAX_BINS
    below = np.arange(len(values) - 1)
    if not exact:
        # A very common value, such as the imputed one, needs only one bin.
        ranks = counts.clip(max=len(training) // MAX_BINS).cumsum()
        quantiles = np.searchsorted(ranks, np.arange(1, MAX_BINS) * ranks[-1] / MAX_BINS)
        below = np.unique(quantiles.clip(max=len(values) - 2))
    return Bins(column, (values[below].astype(float) + values[below + 1]) / 2, exact)


@kernel
def _count_below(values: Floats, edges: Floats) -> Ints:
    """Counting vectorises, and beats a binary search over so few edges."""
    counts = np.empty(len(values), np.uint8)
    for row in range(len(values)):
        below = 0
        for index in range(len(edges)):
            below += edges[index] < values[row]
        counts[row] = below
    return counts
