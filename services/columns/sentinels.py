"""Numbers that stand for "not recorded", and numbers too wild to be measurements."""

import numpy as np

from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, count_in_words
from featpick.services.numerics.arrays import Floats

JUST_BELOW_ZERO = (-1.0, -7.0, -8.0, -9.0)
_FAR_BELOW = (-77.0, -88.0, -99.0, -99.9, -777.0, -888.0, -999.0, -999.9, -9999.0, -99999.0)
_FAR_ABOVE = (77, 88, 98, 99, 777, 888, 997, 998, 999, 999.9, 7777, 8888, 9998, 9999, 99999, 999999)
_SAMPLE = 2000
_WILD_SPREADS = 4


def sentinels(values: Floats, low: float, high: float) -> list[float]:
    """The customary codes that stand clear of the column's other values."""
    found = []
    while low in _FAR_BELOW and low < high:
        above = float(values[values > low].min())
        if above < low / 3 and above not in _FAR_BELOW:
            break
        found.append(low)
        low = above
    if low in JUST_BELOW_ZERO and low < high:
        found += _negative_spikes(values[values >= low])
    return found + _high_spikes(values, high)


def may_be_a_code(values: Floats, low: float, high: float) -> bool:
    """Whether -1 is the only negative, in a column where it might as well be a real value."""
    if low != -1 or np.any((values < 0) & (values != -1)):
        return False
    return not (high == 1 and np.all(np.abs(values[~np.isnan(values)]) == 1))


def wild_value_notices(name: str, values: Floats, low: float, high: float) -> list[Notice]:
    if not (wild := _count_wild(values, low, high)):
        return []
    message = (
        f"In {name!r}, {count_in_words(wild)} values lie far outside the range of the rest. They "
        "were kept; check that they are real."
    )
    return [Notice(code="wild_values", feature=name, message=message)]


def _count_wild(values: Floats, low: float, high: float) -> int:
    """How many values lie several times the column's usual range beyond it."""
    sample = np.sort(values[:: len(values) // _SAMPLE + 1])
    size = int(sample.searchsorted(np.inf))
    if size < 20:
        return 0
    trimmed = max(2, size // 100)
    first, last = float(sample[trimmed]), float(sample[size - 1 - trimmed])
    reach = _WILD_SPREADS * (last - first)
    if not reach or (first - reach <= low and high <= last + reach):
        return 0
    return int(np.count_nonzero((values < first - reach) | (values > last + reach)))


def _high_spikes(values: Floats, high: float) -> list[float]:
    """Registries keep several codes side by side, as 888 for "refused" and 999 for "unknown"."""
    codes: list[float] = []
    found: list[float] = []
    while high in _FAR_ABOVE and (below := values[values < high]).size:
        codes.append(high)
        if below.min() < below.max() < high / 3 and np.count_nonzero(values >= high) > 2:
            found = codes[::-1]
        high = float(below.max())
    return found


def _negative_spikes(values: Floats) -> list[float]:
    negative, rest = values[values < 0], values[values >= 0]
    codes = np.unique(negative).tolist()
    if not rest.size or not set(codes) <= set(JUST_BELOW_ZERO):
        return []
    if codes != [-1] or np.any(rest % 1):
        return list(codes)
    # Among whole numbers, -1 may be the lowest step of a scale or the tail of a distribution.
    zeros = np.count_nonzero(rest == 0)
    spike = negative.size > zeros or negative.size >= SMALLEST_REPORTED_COUNT
    return [-1.0] if spike and rest.max() > (2 if zeros else 1) else []
