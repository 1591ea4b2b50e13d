"""Sparse columns that are zero or else have one height.

Unlike SciPy's, these are cut to some rows or columns without a copy, and their products read and
write arrays with one row for each output, as the dense products do.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.sorted_values import count_below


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
        starts, stops = self.starts.copy(), self.starts.copy()
        _seek(self.entries, starts, self.stops, first)
        _seek(self.entries, stops, self.stops, end)
        return replace(self, starts=starts, stops=stops, first_row=first)

    def add_to(self, scores: Floats, coefficients: Floats) -> None:
        """Add to (outputs, rows) scores, given (outputs, columns) for some leading columns."""
        raised = coefficients * self.heights[: coefficients.shape[1]]
        _scatter(self.entries, self.starts, self.stops, self.first_row, raised, scores)

    def products(self, values: Floats, count: int | None = None) -> Floats:
        """From (outputs, rows) to (outputs, columns), for the first `count` columns."""
        sums = np.empty((len(values), len(self.heights[:count])))
        _gather(self.entries, self.starts, self.stops, self.first_row, values, sums)
        return sums * self.heights[:count]

    def gram(self, weights: Floats) -> Floats:
        """(columns, columns), given a weight for each row."""
        counts, lower = np.zeros((1, len(weights)), np.float32), np.zeros((len(self), len(self)))
        own = self.entries, self.starts, self.stops, self.first_row
        _scatter(*own, np.ones((1, len(self))), counts)
        ends = counts[0].astype(np.intp).cumsum()
        begins, by_row = np.append(0, ends[:-1]), np.empty(ends[-1], np.uint32)
        _pairs(*own, weights, begins, begins.copy(), by_row, lower)
        gram: Floats = (lower + np.tril(lower, -1).T) * np.outer(self.heights, self.heights)
        return gram


@kernel
def _seek(entries: Ints, positions: Ints, stops: Ints, row: int) -> None:
    """Move each column's position on to its first entry at or after `row`."""
    for column in range(len(positions)):
        positions[column] += count_below(entries[positions[column] : stops[column]], row)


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
def _gather(
    entries: Ints, starts: Ints, stops: Ints, first_row: int, values: Floats, sums: Floats
) -> None:
    for output in range(len(values)):
        for column in range(sums.shape[1]):
            total = 0.0
            for entry in range(starts[column], stops[column]):
                total += values[output, np.uintp(entries[np.uintp(entry)] - first_row)]
            sums[output, column] = total


@kernel
def _pairs(
    entries: Ints,
    starts: Ints,
    stops: Ints,
    first_row: int,
    weights: Floats,
    begins: Ints,
    ends: Ints,
    by_row: Ints,
    shared: Floats,
) -> None:
    """Add the weight of the rows that each two columns share to the lower triangle of `shared`.

    `by_row[begins[row]:ends[row]]` collects each row's columns so far.
    """
    for column in range(len(starts)):
        for entry in range(starts[column], stops[column]):
            row = np.uintp(entries[np.uintp(entry)] - first_row)
            by_row[np.uintp(ends[row])] = column
            ends[row] += 1
            for position in range(begins[row], ends[row]):
                shared[column, by_row[np.uintp(position)]] += weights[row]
