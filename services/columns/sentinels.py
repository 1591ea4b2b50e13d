"""Find the numbers that stand for "not recorded": spikes that are detached from the values."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT as _SPIKE
from featpick.services.numerics.arrays import Floats

_MOST_CODES = 8
_CUSTOMARY_NEGATIVES = {-1.0, -7.0, -8.0, -9.0}
_CODE_WITH_POINT = re.compile(r"-?([789])\1*\.\1+|-0\.([789])\2+")
_DAYS_A_YEAR = (360, 364, 365, 366)
_CODE_DIGITS = re.compile(r"[6-9]|9[5-9]|99+\d|(\d)\1+")


@lru_cache(maxsize=1024)
def looks_like_a_code(number: float) -> bool:
    """Such as 9, 97, 888, -99 or 999.9: one digit repeated, or the last numbers of their width."""
    digits = f"{abs(number):.15g}"
    if "." in digits:
        return bool(_CODE_WITH_POINT.fullmatch(f"-{digits}" if number < 0 else digits))
    return bool(_CODE_DIGITS.fullmatch(digits))


def may_hold_codes(values: Floats, low: float, high: float) -> bool:
    """A quick test that spares most columns from being sorted."""
    if low < 0 and (low.is_integer() or looks_like_a_code(low)):
        return low < high
    if not (low < high and high > 3):
        return False
    return looks_like_a_code(high) or (
        int(np.count_nonzero(values == high)) >= (3 if high.is_integer() else _SPIKE)
    )


def sentinels(
    spread: Spread, is_customary: Callable[[float], bool] = lambda _: False
) -> list[float]:
    """The column's codes, ascending. `is_customary` says if other columns use a doubtful one."""
    high = _codes_above(spread, is_customary)
    spread = spread[: spread.distinct - len(high)]
    if spread.values[0] >= 0:
        return high
    nearest = 10 if spread.is_whole else 9  # whole numbers may be a scale that runs below zero
    far = _codes_above(-spread, is_customary) if spread.values[0] <= -nearest else []
    far = [-code for code in reversed(far) if code >= nearest]
    spread = spread[len(far) :]
    return [*far, *(_negative_codes(spread, is_customary) or _customary_codes_below(spread)), *high]


def detached_spikes(spread: Spread) -> list[float]:
    """Its codes, and the spikes far above its values that would be codes if others shared them."""
    return sentinels(spread, lambda number: number != -1)


def has_doubtful_minus_one(spread: Spread) -> bool:
    """Whether -1 is the only negative, where it may be a code or the lowest step of a scale."""
    values = spread.values
    return bool(len(values) > 2 and values[0] == -1 and values[1] >= 0)


def _codes_above(spread: Spread, is_customary: Callable[[float], bool]) -> list[float]:
    """Registries keep several codes side by side, as 888 for "refused" and 999 for "unknown"."""
    found: list[float] = []
    for n in range(1, min(_MOST_CODES, spread.distinct - 1) + 1):
        spikes, rest = spread[-n:], spread[:-n]
        lowest = float(spikes.values[0])
        if lowest <= 0:
            break
        if looks_like_a_code(lowest):
            if _is_detached(spikes, rest):
                found = spikes.values.tolist()
        elif _is_far_spike(spikes, rest, is_customary):
            found = spikes.values.tolist()
        elif found or not ((90 <= lowest < 95 and n > 1) or _may_have_a_neighbour(spikes)):
            break
    return found


def _may_have_a_neighbour(spikes: Spread) -> bool:
    """Whether the next value down may be a code too, as 77 is beside 79."""
    return bool(spikes.distinct < 3 and spikes.values[0] > 20 and 2 * spikes.counts[0] > _SPIKE)


def _is_detached(spikes: Spread, rest: Spread) -> bool:
    """Whether numbers that look like codes are more than the tail of the rest."""
    lowest, top = spikes.values[0], rest.values[-1]
    gap, rows = lowest - top, spikes.recorded
    if rest.distinct < 2 and top >= 0:
        return False
    if lowest < 10:
        if rest.is_whole or rest.distinct <= FEW_VALUES:
            return _lies_beyond_a_scale(spikes, rest)
        is_far = gap > max(rest.width / 2, 2 * rest[-6:].width)
        return bool(is_far and lowest >= 9 and spikes.counts[0] >= _SPIKE)
    if 3 * top < lowest:
        has_nines = "9" in f"{spikes.values[-1]:g}" or "8" in f"{spikes.values[-1]:g}"
        ends_a_scale = rest.is_consecutive and lowest > 11
        return bool(rows > 2 and (has_nines or rest.distinct > FEW_VALUES or ends_a_scale))
    if rest.distinct <= FEW_VALUES or lowest < 66:
        return False
    tail, near = rest[-6:], spikes[spikes.values < 3 * lowest]  # 999 makes no code of one age of 97
    stands_out = near.recorded >= _SPIKE and near.counts.max() > 2 * tail.counts.mean()
    return bool(stands_out and gap > max(tail.width, rest.width / 10))


def _lies_beyond_a_scale(spikes: Spread, rest: Spread) -> bool:
    """Single digits are codes only beyond a scale that ends abruptly, as a count does not."""
    steps, highest, tallest = rest[rest.values >= 0], spikes.values[-1], spikes.counts.max()
    if steps.distinct < 2 or not steps.is_consecutive or steps.values[0] > 1:
        return False
    # A common number is an amount, as in doses of 0, 1 and 8, or 0 to 3 and 7 days a week.
    is_common = (4 if highest >= 8 else 20) * spikes.recorded > rest.recorded
    if highest < 9 and (is_common or rest.values[0] < 0):
        return False
    is_abrupt = max(steps.counts[-1], tallest) >= _SPIKE or tallest > 3 * steps.counts[-1] + 3
    return bool(
        is_abrupt and spikes.values[0] - steps.values[-1] >= (2 if 9 in spikes.values else 3)
    )


def _is_far_spike(spikes: Spread, rest: Spread, is_customary: Callable[[float], bool]) -> bool:
    """Any repeated number is a code if it is many times the rest, or if columns share it."""
    lowest, top = float(spikes.values[0]), max(rest.values[-1], 0)
    if not (spikes.counts[0] > 2 and lowest > 2 * top):
        return False
    if not lowest.is_integer() and (spikes.counts[0] < _SPIKE or rest.distinct <= FEW_VALUES):
        return False
    below_zero = -min(rest.values[0], 0)
    has_no_tail = rest.distinct > FEW_VALUES and (
        top < 2 * (rest.at(rest.recorded // 2)[0] + below_zero)
    )
    has_no_tail |= _is_a_small_count(rest) and lowest not in _DAYS_A_YEAR
    is_chosen = lowest.is_integer() or looks_like_a_code(lowest // 1)  # as 999.8 is
    times = 4 if has_no_tail and is_chosen and spikes.counts[0] >= _SPIKE else 10
    is_far = lowest >= times * max(top, rest.width)
    if rest.distinct <= FEW_VALUES:
        if not (rest.distinct > 1 and rest.is_consecutive):
            return False
        is_round = lowest % (5 if lowest < 100 else 25) == 0
        is_far &= not is_round or rest.distinct > 3  # 0, 1 and 10 may be doses
    return bool(is_far or (lowest > 20 and is_customary(lowest)))


def _is_a_small_count(spread: Spread) -> bool:
    is_dense = spread.distinct > max(FEW_VALUES, 0.7 * spread.width)
    return bool(is_dense and spread.values[-1] <= 30 and spread.is_whole)


def _customary_codes_below(spread: Spread) -> list[float]:
    """-7, -8 or -9 beyond a gap, with any negatives above them unless those mirror the values."""
    far, rest = spread[spread.values <= -7], spread[spread.values > -7]
    if not (rest.distinct and spread.is_whole and {*far.values.tolist()} <= _CUSTOMARY_NEGATIVES):
        return []
    if far.recorded < _SPIKE or rest.values[0] >= 0 or rest.values[0] - far.values[-1] < 3:
        return []
    are_mirrored = rest.values[-1] < -3 * rest.values[0]
    return list((far if are_mirrored else spread[spread.values < 0]).values.tolist())


def _negative_codes(spread: Spread, is_customary: Callable[[float], bool]) -> list[float]:
    """A few negative numbers, in a column whose real values are never negative."""
    split = int(spread.values.searchsorted(0))
    spikes, rest = spread[:split], spread[split:]
    if not 0 < spikes.distinct <= _MOST_CODES or not rest.distinct:
        return []
    codes: list[float] = spikes.values.tolist()
    if not spikes.is_whole:  # -0.99 is also a step of a short scale that has been standardised
        is_code = all(code.is_integer() or looks_like_a_code(code) for code in codes)
        is_code &= spikes.recorded > 2 * len(codes) and (
            rest.is_whole or rest.distinct > FEW_VALUES
        )
    elif set(rest.values[rest.values > 0].tolist()) == {-code for code in codes}:
        is_code = has_doubtful_minus_one(spread) and is_customary(-1)  # else a symmetric scale
    elif codes == [-1]:
        is_code = _is_spike_below_zero(spikes.recorded, rest) or is_customary(-1)
    elif set(codes) <= _CUSTOMARY_NEGATIVES:
        is_code = True
    elif rest.distinct <= FEW_VALUES:
        is_scale = rest.distinct > 1 and rest.is_consecutive and rest.values[0] <= 1
        is_code = is_scale and rest.values[0] - codes[-1] >= 2 and spikes.recorded > 2
    else:
        gap, step = rest.values[0] - codes[-1], rest[:6].width / 5
        is_repeated = spikes.recorded >= 3 * len(codes)
        is_code = is_repeated and (gap > 3 * step or not rest.is_whole or _ends_at_zero(spread))
    return codes if is_code else []


def _is_spike_below_zero(rows: int, rest: Spread) -> bool:
    """Next to 0, a -1 may be the lowest step of a short scale or the tail of a distribution."""
    if not rest.is_whole:
        return True
    if rest.values[0] > 0:
        is_a_tail = rows <= 2 and rest[:4].recorded <= 6 and rest.values[0] < rest[:4].width
        return bool(rest.values[-1] > 1 and not is_a_tail)
    if rest.is_consecutive and rest.distinct <= FEW_VALUES + 1:
        return bool(rest.distinct > 3 and rows > max(_SPIKE, 3 * rest.counts[0]))
    return bool(rest.values[-1] > 2 and (rows > rest.counts[0] or rows >= _SPIKE))


def _ends_at_zero(spread: Spread) -> bool:
    """Whether a count stops at a common 0, with the negatives beyond an empty -1."""
    zero = int(spread.values.searchsorted(0))
    is_common = spread.values[zero] == 0 and spread.counts[zero] >= _SPIKE
    return bool(is_common and spread.values[zero + 1] == 1 and spread.values[zero - 1] < -1)
