"""Clipping, imputing and scaling numeric columns.

A saved model holds the bounds and the fill. So each is either a value that 11 rows share, or a
round number that no row has, and no bound depends on the 10 most extreme rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel, within_kernels
from featpick.services.numerics.sorted_values import count_below, count_up_to, round_between

_BLOCK_CELLS = 1 << 17  # sorted at a time, so that a block stays in cache
_LARGEST = 1e100  # beyond this a square would overflow
_UNCLIPPED = 1e4  # standard deviations: beyond any training row, and safe in float32


@dataclass(frozen=True)
class NumericRules:
    """What the training rows say of some numeric columns; every array has one entry a column."""

    features: Ints
    low: Floats
    high: Floats
    fill: Floats
    centre: Floats
    scale: Floats  # 0 for a constant or empty column
    recorded: Floats
    minority: Floats  # rows on the rarer side of a two-valued column, otherwise 0

    @classmethod
    def fit(cls, values: Floats, rows: Ints, features: Ints, clip: float, by_mean: bool) -> Self:
        summary = np.zeros((7, len(features)))
        ascending = np.sort(rows)
        step = max(1, _BLOCK_CELLS // len(rows))
        for start in range(0, len(features), step):
            block = values.T[features[start : start + step]].take(ascending, axis=1)
            block.sort(axis=1)
            _summarise(block, clip, by_mean, summary, start)
        return cls(features, *summary)

    def encode(self, values: Floats, rows: Ints, starts: Ints, dense: Floats, gaps: Bools) -> None:
        """Write the standardised columns into `dense`, and where they were missing into `gaps`."""
        rules = np.array([self.low, self.high, self.fill, self.centre, self.scale])
        by_column = np.ascontiguousarray(values.T)
        _encode(by_column, rows, self.features, starts, rules, dense.T, gaps.T, np.empty(len(rows)))


@kernel
def _summarise(block: Floats, clip: float, by_mean: bool, summary: Floats, start: int) -> None:
    """Fill `summary`'s columns from `start` on. Each row of `block` is sorted, NaN last."""
    n = block.shape[1]
    for j in range(len(block)):
        column = block[j]
        recorded = 0
        for i in range(n):
            recorded += not np.isnan(column[i])
        summary[5, start + j] = recorded
        if recorded == 0 or column[0] == column[recorded - 1]:
            continue
        values = column[:recorded]
        if max(-values[0], values[-1]) > _LARGEST:
            for i in range(recorded):
                values[i] = min(max(values[i], -_LARGEST), _LARGEST)
        low, high = values[0], values[-1]
        is_clipped = clip > 0 or _count(values, low) + _count(values, high) == recorded
        if is_clipped:
            low, high = _bounds(values, clip)
        total, at_low, at_high = 0.0, 0, 0
        for i in range(recorded):
            value = values[i]
            value = low if value < low else value
            value = high if value > high else value
            values[i] = value
            total += value
            at_low += value == low
            at_high += value == high
        fill = total / recorded if by_mean else _median(values)
        if at_low + at_high == recorded:
            fill = low if at_low >= at_high else high
            summary[6, start + j] = min(at_low, at_high)
        centre = (total + (n - recorded) * fill) / n
        squares = (n - recorded) * (fill - centre) ** 2
        for i in range(recorded):
            squares += (values[i] - centre) * (values[i] - centre)
        scale = np.sqrt(squares / n)
        if not is_clipped:
            low, high = centre - _UNCLIPPED * scale, centre + _UNCLIPPED * scale
        for row, value in enumerate((low, high, fill, centre, scale)):
            summary[row, start + j] = value


@within_kernels
def _bounds(values: Floats, clip: float) -> tuple[float, float]:
    """The clipping quantiles, moved out to the next values where they would leave a constant."""
    last = len(values) - 1
    wanted = clip * last
    at = min(max(int(np.ceil(wanted)), min(SMALLEST_REPORTED_COUNT - 1, last // 3)), last // 2)
    low, high, deeper = values[at], values[last - at], min(3 * at + 2, last // 2)
    # In an exponential tail, values lie apart as the logarithms of their ranks do.
    reach = np.log((at + 1) / (wanted + 1)) / np.log((deeper + 1) / (at + 1) + 1e-9)
    reach = reach if wanted + 1 < at < deeper else 0
    below, above = reach * (values[deeper] - low), reach * (high - values[last - deeper])
    if low == high:
        low = values[max(count_below(values, low) - 1, 0)]
        high = values[min(count_up_to(values, high), last)]
    if low == high or (low == 0 and high == 1):  # a flag's two values say nothing of anyone
        return low, high
    middle = (low + high) / 2
    if _count(values, low) < SMALLEST_REPORTED_COUNT:
        low = round_between(low - 1.2 * below, low - 0.8 * below)
    if _count(values, high) < SMALLEST_REPORTED_COUNT:
        high = round_between(high + 0.8 * above, high + 1.2 * above)
    if 0 < _count(values, low) < SMALLEST_REPORTED_COUNT:
        low = round_between(low, min(values[count_up_to(values, low)], middle))
    if 0 < _count(values, high) < SMALLEST_REPORTED_COUNT:
        high = round_between(max(values[count_below(values, high) - 1], middle), high)
    return low, high


@within_kernels
def _median(values: Floats) -> float:
    """Moved towards a neighbouring value, unless enough rows share it."""
    lower, upper = values[(len(values) - 1) // 2], values[len(values) // 2]
    if lower == upper and _count(values, lower) < SMALLEST_REPORTED_COUNT:
        if upper < values[-1]:
            upper = values[count_up_to(values, upper)]
        else:
            lower = values[max(count_below(values, lower) - 1, 0)]
    return round_between(lower, upper)


@within_kernels
def _count(values: Floats, value: float) -> int:
    return count_up_to(values, value) - count_below(values, value)


@kernel
def _encode(
    values: Floats,
    rows: Ints,
    features: Ints,
    starts: Ints,
    rules: Floats,
    dense: Floats,
    gaps: Bools,
    gathered: Floats,
) -> None:
    for j in range(len(features)):
        feature = features[j]
        if starts[feature] == starts[feature + 1]:
            continue
        source, column, gap = values[feature], dense[starts[feature]], gaps[feature]
        low, high, fill, centre = rules[0, j], rules[1, j], rules[2, j], rules[3, j]
        inverse_scale = 1 / rules[4, j]
        for i in range(len(rows)):
            gathered[i] = source[np.uintp(rows[i])]
        for i in range(len(rows)):
            value = gathered[i]
            gap[i] = np.isnan(value)
            value = fill if np.isnan(value) else value
            value = low if value < low else value
            value = high if value > high else value
            column[i] = (value - centre) * inverse_scale
