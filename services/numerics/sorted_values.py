"""For kernels: searching sorted values, and parting them by round numbers."""

import math

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import within_kernels


@within_kernels
def count_below(ordered: Floats | Ints, value: float) -> int:
    """Any NaN comes last, and is not counted."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@within_kernels
def count_up_to(ordered: Floats, value: float) -> int:
    """As `count_below`, with the values that equal it."""
    return count_below(ordered, math.nextafter(value, math.inf))


@within_kernels
def round_between(low: float, high: float) -> float:
    """A number with few digits in the middle half of the interval from `low` to `high`."""
    middle = (low + high) / 2
    if not high - low > 1e-200:
        return middle
    exponent = np.floor(np.log10((high - low) / 2))
    power = math.pow(10.0, abs(exponent))
    if exponent < 0:
        return float(np.rint(middle * power) / power) + 0.0
    return float(np.rint(middle / power) * power) + 0.0
