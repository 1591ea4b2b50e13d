"""Tell text that spells numbers from text that only resembles them."""

import re

import numpy as np

from featpick.services.columns import name_hints, notations
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.columns.written_numbers import WrittenNumbers
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Floats
from featpick.services.tables.arrow import matching

_PADDED = r"^ *0[0-9]+(\.[0-9]*)? *$"
_FIXED_WIDTH = r"^ *[0-9]{2}[.,][0-9] *$"  # 09.5 beside 12.1 is a measurement
_ONE_OR_TWO_DIGITS = r"^ *[1-9][0-9]?(\.[0-9]*)? *$"
_CODE = re.compile(r"[a-z]{1,2}\d{2}[\da-z]*(\.\w*)?|\d{4}[a-z]")
_TICKED = re.compile(r"[1-9]\d?(?: ?[,;|] ?[1-9]\d?)*")


def are_ticks(sample: list[str]) -> bool:
    """Whether the spellings list the numbers of ticked boxes, so that 1,3 is not 1.3.

    Boxes are never ticked twice and come in order, and each can also be the first one ticked.
    """
    cells = [re.findall(r"\d+", text) for text in sample if _TICKED.fullmatch(text)]
    several = [[*map(int, boxes)] for boxes in cells if len(boxes) > 1]
    if len(cells) < 0.9 * len(sample) or any(len(set(boxes)) < len(boxes) for boxes in several):
        return False
    later, first = {box for boxes in several for box in boxes[1:]}, {int(each[0]) for each in cells}
    in_order = all(boxes == sorted(boxes) for boxes in several)
    is_listed = in_order or 10 * sum(len(boxes) > 2 for boxes in several) > len(several)
    return is_listed and len(later) > 1 and len(later - first) <= 1


def are_codes(name: str, numbers: WrittenNumbers, spread: Spread) -> bool:
    """Whether leading zeros, or cells like V58.61, are a habit in numbers that measure nothing."""
    spellings, counts = numbers.texts.spellings, numbers.texts.counts
    habit = max(3, counts.sum() / 200)
    coded = numbers.cells_of(s for s, word in numbers.words.items() if _CODE.fullmatch(word))
    if coded and name_hints.names_a_code_system(name):
        return True
    is_lettered = 2 * coded > numbers.cells_of(numbers.words) and (
        coded >= habit or (spread.distinct <= FEW_VALUES and (spread.values >= 100).all())
    )
    padded = counts[matching(spellings, _PADDED)].sum()
    is_padded = (
        padded >= habit
        and not matching(spellings, _FIXED_WIDTH)[~np.isnan(numbers.plain)].all()
        and 20 * padded > counts[matching(spellings, _ONE_OR_TWO_DIGITS)].sum()
    )
    return bool(is_lettered or is_padded) and not spread.looks_measured


def are_quantities(numbers: WrittenNumbers, values: Floats) -> bool:
    """Whether the words are strays among the numbers, rather than levels beside them.

    `values` holds the number for each spelling, if it has one.
    """
    exact = Spread.of(np.delete(values, numbers.bounds)).distinct
    words = {s: word for s, word in numbers.words.items() if np.isnan(values[s])}
    if not words:
        return exact > 0
    levels = {s: word for s, word in words.items() if not notations.says_not_recorded(word)}
    if exact > max(FEW_VALUES, 2 * len(set(map(numbers.kind_of, levels)))):
        return True
    is_graded = any(word[0].isdigit() and numbers.texts.counts[s] > 2 for s, word in levels.items())
    numeric = numbers.texts.counts[~np.isnan(values)].sum()
    commonest = max((numbers.texts.counts[s] for s in levels), default=0)
    is_a_result = commonest >= max(SMALLEST_REPORTED_COUNT, numeric / 100)
    are_strays = not (is_graded or is_a_result) and 19 * numbers.cells_of(levels) <= numeric
    return bool(exact > 1 and are_strays)


def are_times_of_day(name: str, hours: Floats) -> bool:
    """Whether cells like 8:05, read as `hours`, tell the time rather than how long it took."""
    hours = hours[~np.isnan(hours)]
    if hours.max() > 24:
        return False
    return bool(np.mean(hours >= 22) >= 0.02) or name_hints.holds_times_of_day(name)
