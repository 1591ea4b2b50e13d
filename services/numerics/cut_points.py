"""Round numbers that part a column's values without being any row's value."""

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel

_FLOAT32_NOISE = 5e-7


@kernel
def round_between(low: float, high: float) -> float:
    """A number with few digits in the middle half of the interval from `low` to `high`."""
    middle = (low + high) / 2
    if not high - low > 1e-200:
        return middle
    exponent = np.floor(np.log10((high - low) / 2))
    power = np.float64(10 ** int(abs(exponent))) if abs(exponent) < 19 else 10.0 ** abs(exponent)
    if exponent < 0:
        return float(np.rint(middle * power) / power) + 0.0
    return float(np.rint(middle / power) * power) + 0.0


@kernel
def round_cuts(ordered: Floats, stops: Ints, least: int, centre: float, scale: float) -> Floats:
    """Cut points, in the column's own unit, with at least `least` rows in each bin.

    `ordered` is the sorted column, standardised by `centre` and `scale`. Each of the ascending
    `stops` is a candidate: the position of a value that is larger than the one before it.
    """
    cuts, count, start = np.empty(len(stops)), 0, 0
    for stop in stops:
        if start + least <= stop <= len(ordered) - least:
            below, above = np.float64(ordered[stop - 1]), np.float64(ordered[stop])
            cuts[count] = round_between(below * scale + centre, above * scale + centre)
            count, start = count + 1, stop
    return cuts[:count]


def standardised_cuts(cuts: Floats, centre: float, scale: float) -> Floats:
    """Each a little low, so that a value on a cut is above it however float32 has rounded it."""
    standard = (cuts - centre) / scale
    lowered: Floats = standard - _FLOAT32_NOISE * np.maximum(np.abs(standard), 1)
    return lowered
