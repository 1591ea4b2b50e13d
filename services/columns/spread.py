"""How a column's numbers are distributed, whatever the order of its rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints

FEW_VALUES = 10
"""Up to so many distinct numbers are the steps of a scale, or codes; more can be a measurement."""

_EIGHTHS = np.linspace(0, 1, 9)


def ascending(values: Floats) -> Floats:
    """The recorded values, sorted."""
    ordered = values.copy()
    ordered.sort()
    return ordered[: ordered.searchsorted(np.inf)]


@dataclass(frozen=True)
class Spread:
    """The distinct recorded values, in ascending order, and the rows that hold each."""

    values: Floats
    counts: Ints

    @classmethod
    def of(cls, values: Floats) -> Self:
        """`values` are finite or NaN."""
        return cls.of_ascending(ascending(values))

    @classmethod
    def of_ascending(cls, ordered: Floats) -> Self:
        is_bound = np.empty(len(ordered) + 1, bool)
        is_bound[0] = is_bound[-1] = True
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

    @cached_property
    def recorded(self) -> int:
        return int(self.counts.sum())

    @property
    def width(self) -> float:
        return float(self.values[-1] - self.values[0])

    @cached_property
    def is_whole(self) -> bool:
        return not np.count_nonzero(np.floor(self.values) < self.values)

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
        cumulative = self.counts.cumsum()
        rows = cumulative.item(-1)
        ends = cumulative.searchsorted((rows // 100, rows * 99 // 100), "right")
        first, last = self.values[ends].tolist()
        edges = first + (last - first) * _EIGHTHS
        below = np.interp(edges, self.values, cumulative - self.counts / 2).tolist()
        heights = [upper - lower for lower, upper in pairwise(below)]
        peak, rises = max(heights), [b - a for a, b in pairwise([0, *heights]) if b > a]
        is_single_peak = sum(rises) - peak <= peak / 10 + peak**0.5
        return bool(is_single_peak and 4 * min(heights[0], heights[-1]) < peak)
