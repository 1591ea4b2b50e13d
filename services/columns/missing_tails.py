"""Whether a measurement is cut off at one end, as it is where results beyond a limit are words."""

from collections.abc import Collection
from typing import Literal

import numpy as np

from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.numerics.arrays import Floats, Ints

_FEWEST_ROWS, _ENOUGH_ROWS = 30, 100  # a sample between these can look cut off by chance
_MARKS = np.array([0, 0.05, 0.25, 0.75, 0.95, 1])
_CUT_OFF, _TAILING = 0.25, 0.45  # see `_tails`; each is about 0.9 in a normal sample of 300


def missing_end(
    spread: Spread, rows: int, taken: Collection[float]
) -> Literal["low", "high"] | None:
    """The end that the numbers lack, if `rows` further results could be that tail.

    Zeros are results of their own, so the low end lies between them and the other numbers. An end
    is not lacking if one of the numbers `taken` already stands for it.
    """
    positive = spread[spread.values > 0]
    needed = _FEWEST_ROWS if 2 * rows >= positive.recorded else _ENOUGH_ROWS
    if positive.distinct <= FEW_VALUES or positive.recorded < needed or spread.values[0] < 0:
        return None
    marks = _marks(positive)
    (low, high), (logged_low, _) = _tails(marks), _tails(np.log(marks))
    values, counts, middle = positive.values, positive.counts, marks[2:4].mean()
    if logged_low < _CUT_OFF and high > _TAILING:
        is_free = not any(0 < each < middle for each in taken)
        has_room = values[0] > 1.5 * np.diff(values[:6]).min()  # a count starts one step above 0
        return "low" if is_free and has_room and _goes_on(counts, rows) else None
    if high < _CUT_OFF and low > _TAILING:
        is_free = not any(each > middle for each in taken)
        is_a_ceiling = values[-1] == 100 or counts[-1] >= max(0.7 * counts.max(), counts.sum() / 8)
        return "high" if is_free and not is_a_ceiling and _goes_on(counts[::-1], rows) else None
    return None


def _marks(spread: Spread) -> Floats:
    """Quantiles, with each value's rows spread over the numbers that round to it."""
    values, steps = spread.values, np.diff(spread.values)
    first, last = values[0] - min(values[0], steps[:5].min()) / 2, values[-1] + steps[-5:].min() / 2
    edges = np.concatenate([[first], values[1:] - steps / 2, [last]])
    below = np.append(0, spread.counts.cumsum())
    return np.asarray(np.interp(_MARKS * spread.recorded, below, edges))


def _tails(marks: Floats) -> tuple[float, float]:
    """The widths of the lowest and the highest twentieth, in interquartile ranges."""
    lowest, _, middle, _, highest = np.diff(marks)
    return lowest / middle, highest / middle


def _goes_on(counts: Ints, rows: int) -> bool:
    """Whether `rows` more could lie before the first value. A scale's floor piles up instead."""
    beside = counts[1:3].mean()
    return bool(counts[0] <= min(rows, 2 * beside + 3 * beside**0.5 + 2))
