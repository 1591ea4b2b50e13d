"""Sparse columns that are zero or else have one height.

Unlike SciPy's, these are cut to some rows or columns without a copy, and their products read and
write arrays with one row for each output, as the dense products do.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel


@dataclass(frozen=True)
class Flags:
    """Column j is raised in the rows `entries[starts[j]:stops[j]] - first_row`, which ascend."""

    entries: Ints  # uint32
    starts: Ints  # int64
    stops: Ints
    heights: Floats
    first_row: int = 0

    def __len__(self) -> int:
        return len(self.heights)

    def columns(self, some: slice | Ints) -> Self:
        starts, stops, heights = self.starts[some], self.stops[some], self.heights[some]
        return replace(self, starts=starts, stops=stops, heights=heights)

    def rows(self, some: slice) -> Self:
        first, end = self.first_row + some.start, self.first_row + some.stop
        starts, stops = (_seek(self.entries, self.starts, self.stops, at) for at in (first, end))
        return replace(self, starts=starts, stops=stops, first_row=first)

    def add_to(self, scores: Floats, coefficients: Floats) -> None:
        """Add to (outputs, rows) scores, given (outputs, columns) for some leading columns."""
        raised = coefficients * self.heights[: coefficients.shape[1]]
        _scatter(self.entries, self.starts, self.stops, self.first_row, raised, scores)

    def products(self, values: Floats, count: int | None = None) -> Floats:
        """From (outputs, rows) to (outputs, columns), for the first `count` columns."""
        sums = _gather(self.entries, self.starts[:count], self.stops, self.first_row, values)
        return sums * self.heights[:count]

    def gram(self, weights: Floats) -> Floats:
        """(columns, columns), given a weight for each row."""
        lower = _pairs(self.entries, self.starts, self.stops, self.first_row, weights)
        gram: Floats = (lower + np.tril(lower, -1).T) * np.outer(self.heights, self.heights)
        return gram


@kernel
def _seek(entries: Ints, starts: Ints, stops: Ints, row: int) -> Ints:
    positions = starts.copy()
    for column in range(len(starts)):
        positions[column] += np.searchsorted(entries[starts[column] : stops[column]], row)
    return positions


@kernel
def _scatter(
    entries: Ints, starts: Ints, stops: Ints, first_row: int, amounts: Floats, scores: Floats
) -> None:
    for output in range(len(amounts)):
        for column in range(amounts.shape[1]):
            amount = amounts[output, column]
            if amount != 0:
                for entry in range(starts[column], stops[column]):
                    scores[output, np.uintp(entries[np.uintp(entry)] - first_row)] += amount


@kernel
def _gather(entries: Ints, starts: Ints, stops: Ints, first_row: int, values: Floats) -> Floats:
    sums = np.empty((len(values), len(starts)))
    for output in range(len(values)):
        for column in range(len(starts)):
            total = 0.0
            for entry in range(starts[column], stops[column]):
                total += values[output, np.uintp(entries[np.uintp(entry)] - first_row)]
            sums[output, column] = total
    return sums


@kernel
def _pairs(entries: Ints, starts: Ints, stops: Ints, first_row: int, weights: Floats) -> Floats:
    """The weight of the rows that each two columns share, as a lower triangle."""
    ends = np.zeros(len(weights) + 1, np.uintp)
    for column in range(len(starts)):
        for entry in entries[starts[column] : stops[column]]:
            ends[entry - first_row + 1] += np.uintp(1)
    begins = np.cumsum(ends)
    ends, by_row = begins.copy(), np.empty(begins[-1], np.uint32)
    shared = np.zeros((len(starts), len(starts)))
    for column in range(len(starts)):
        for entry in entries[starts[column] : stops[column]]:
            row = np.uintp(entry - first_row)
            by_row[ends[row]] = column
            ends[row] += np.uintp(1)
            for position in range(begins[row], ends[row]):
                shared[column, by_row[position]] += weights[row]
    return shared
