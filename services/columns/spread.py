"""How a column's numbers are distributed, whatever the order of its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints

FEW_VALUES = 10
"""Up to so many distinct numbers are the steps of a scale, or codes; more can be a measurement."""

_EIGHTHS = np.linspace(0, 1, 9)


@dataclass(frozen=True)
class Spread:
    """The distinct recorded values, in ascending order, and the rows that hold each."""

    values: Floats
    counts: Ints

    @classmethod
    def of(cls, values: Floats) -> Self:
        """`values` are finite or NaN."""
        ordered = np.sort(values)
        ordered = ordered[: ordered.searchsorted(np.inf)]
        is_bound = np.ones(len(ordered) + 1, bool)
        np.not_equal(ordered[1:], ordered[:-1], out=is_bound[1:-1])
        bounds = is_bound.nonzero()[0]
        return cls(ordered[bounds[:-1]], bounds[1:] - bounds[:-1])

    def __getitem__(self, kept: slice | Bools) -> "Spread":
        return Spread(self.values[kept], self.counts[kept])

    def __neg__(self) -> "Spread":
        return Spread(-self.values[::-1], self.counts[::-1])

    @property
    def distinct(self) -> int:
        return len(self.values)

    @property
    def recorded(self) -> int:
        return int(self.counts.sum())

    @property
    def width(self) -> float:
        return float(self.values[-1] - self.values[0])

    @property
    def is_whole(self) -> bool:
        return not (np.floor(self.values) < self.values).any()

    @property
    def is_consecutive(self) -> bool:
        """Whether it holds every whole number from its lowest to its highest, and nothing else."""
        return self.width == self.distinct - 1 and self.is_whole

    def at(self, *ranks: int) -> list[float]:
        """The values of the rows that have these ranks, from 0."""
        return list(self.values[self.counts.cumsum().searchsorted(ranks, "right")].tolist())

    @cached_property
    def looks_measured(self) -> bool:
        """Whether many values rise to one peak and tail off, as codes and identifiers do not."""
        if self.distinct <= FEW_VALUES:
            return False
        rows = self.recorded
        first, last = self.at(rows // 100, rows - 1 - rows // 100)
        below = self.counts.cumsum() - self.counts / 2
        heights = np.diff(np.interp(first + (last - first) * _EIGHTHS, self.values, below))
        peak = heights.max()
        further_rises = (np.abs(np.diff(heights)).sum() + heights[0] + heights[-1]) / 2 - peak
        tail = min(heights[0], heights[-1])
        return bool(further_rises <= peak / 10 + np.sqrt(peak) and 4 * tail < peak)
