"""Clipping, imputing and scaling numeric columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel

_BLOCK_CELLS = 1 << 17  # sorted at a time, so that a block stays in cache
_LARGEST = 1e100  # beyond this a square would overflow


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
        _encode(by_column, rows, self.features, starts, rules, dense.T, gaps.T)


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
        fill = total / recorded if by_mean else _quantile(values, 0.5)
        if at_low + at_high == recorded:
            fill = low if at_low >= at_high else high
            summary[6, start + j] = min(at_low, at_high)
        centre = (total + (n - recorded) * fill) / n
        squares = (n - recorded) * (fill - centre) ** 2
        for i in range(recorded):
            squares += (values[i] - centre) * (values[i] - centre)
        for row, value in enumerate((low, high, fill, centre, np.sqrt(squares / n))):
            summary[row, start + j] = value


@kernel
def _bounds(values: Floats, clip: float) -> tuple[float, float]:
    """The clipping quantiles, moved out to the next values where they would leave a constant."""
    low, high = _quantile(values, clip), _quantile(values, 1 - clip)
    if low == high:
        usual = low
        for i in range(len(values)):
            if values[i] < usual:
                low = values[i]
            elif values[i] > usual:
                high = values[i]
                break
    return max(low, -_LARGEST), min(high, _LARGEST)


@kernel
def _quantile(values: Floats, share: float) -> float:
    position = share * (len(values) - 1)
    below = int(position)
    lower = min(max(values[below], -_LARGEST), _LARGEST)
    upper = min(max(values[min(below + 1, len(values) - 1)], -_LARGEST), _LARGEST)
    return float(lower + (upper - lower) * (position - below))


@kernel
def _encode(
    values: Floats,
    rows: Ints,
    features: Ints,
    starts: Ints,
    rules: Floats,
    dense: Floats,
    gaps: Bools,
) -> None:
    gathered = np.empty(len(rows))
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
