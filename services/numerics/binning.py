"""Cutting a column at its quantiles, and finding each value's bin."""

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel

MAX_EDGES = 255
_FEW_EDGES = 40  # counting so many vectorises, and beats a binary search


@kernel
def quantile_runs(ordered: Floats, count: int) -> tuple[Ints, Ints]:
    """Where the run of equal values at each of `count - 1` quantiles starts, and where it stops.

    `ordered` is sorted, and not empty. A cut at either end of a run keeps equal values together.
    """
    starts, stops = np.empty(count - 1, np.intp), np.empty(count - 1, np.intp)
    for quantile in range(1, count):
        at = quantile * len(ordered) // count
        value, start, stop = ordered[at], at, at + 1
        if at > 0 and ordered[at - 1] == value:
            start = int(np.searchsorted(ordered, value))
        if stop < len(ordered) and ordered[stop] == value:
            stop = int(np.searchsorted(ordered, value, "right"))
        starts[quantile - 1], stops[quantile - 1] = start, stop
    return starts, stops


@kernel
def bin_numbers(values: Floats, edges: Floats) -> Ints:
    """How many of the ascending `edges`, at most `MAX_EDGES`, each value reaches; 0 for NaN."""
    bins = np.zeros(len(values), np.uint8)
    if len(edges) <= _FEW_EDGES:
        for edge in edges:
            for row in range(len(values)):
                bins[row] += values[row] >= edge
        return bins
    padded = np.full(MAX_EDGES, np.inf, edges.dtype)
    for at in range(len(edges)):
        padded[at] = edges[at]
    # A binary search, taken a step at a time over all rows so that the steps overlap.
    for half in (128, 64, 32, 16, 8, 4, 2, 1):
        if half <= len(edges):
            for row in range(len(values)):
                bins[row] += half * (values[row] >= padded[np.uintp(bins[row] + half - 1)])
    return bins
