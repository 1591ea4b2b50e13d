"""Tell text that spells numbers from text that only resembles them."""

import re
from collections.abc import Iterable

import numpy as np

from featpick.services.columns import name_hints
from featpick.services.columns.labels import has_a_dash_result
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.columns.written_numbers import WrittenNumbers
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Floats
from featpick.services.tables.arrow import matching
from featpick.services.tables.spelling import says_not_recorded

_PADDED = r"^ *0[0-9]+(\.[0-9]*)? *$"
_FIXED_WIDTH = r"^ *[0-9]{2}[.,][0-9] *$"  # 09.5 beside 12.1 is a measurement
_ONE_OR_TWO_DIGITS = r"^ *[1-9][0-9]?(\.[0-9]*)? *$"
_CODE = re.compile(r"[a-z]{1,2}\d{2}[\da-z]*(\.\w*)?|\d{4}[a-z]")
_LETTERED = re.compile(r"[a-z]+[-/]?\d+[a-z]*|\d+[-/]?[a-z]\d*|\d{4,}[-/]\d+")
_TICKED = re.compile(r"(?:0|[1-9]\d?)(?: ?[,;|] ?[1-9]\d?)*")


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
    is_listed |= len(several) > FEW_VALUES  # so many decimals would have a 3,3 among them
    is_listed &= any(boxes[0] for boxes in several)  # 0,1 and 0,2 alone are decimals
    return is_listed and len(later) > 1 and len(later - first) <= 1


def commas_leave_doubt(values: Floats) -> bool:
    """Whether cells that were read with a decimal comma may be ticks, as 1,3, or thousands.

    It is a quick test, which spares most columns a look at their spellings.
    """
    spread = Spread.of(values)
    hundredths = 100 * spread.values[(spread.values >= 1) & (spread.values < 100)]
    if 2 * np.count_nonzero(abs(hundredths - hundredths.round()) < 1e-6) > spread.distinct:
        return True
    return bool(2 * np.count_nonzero(values >= 100) > spread.recorded and spread.values[0] < 1000)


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
    if has_a_dash_result(numbers.texts):
        return False
    exact = Spread.of(np.delete(values, [*numbers.bounds, *numbers.rough])).distinct
    words = {s: w for s, w in numbers.words.items() if np.isnan(values[s]) or s in numbers.rough}
    if not words:
        return exact > 0
    levels = {s: word for s, word in words.items() if not says_not_recorded(word)}
    spread = Spread.of(numbers.texts.by_row(values))
    if exact > 2 * FEW_VALUES and _are_issued(levels.values(), spread):
        return False
    strays = [spelling for spelling in levels if np.isnan(values[spelling])]
    is_measured = spread.distinct > 2 * FEW_VALUES and spread.looks_measured
    if exact > FEW_VALUES or is_measured:
        are_few_kinds = exact > 2 * len(set(map(numbers.kind_of, strays)))
        return are_few_kinds or spread.recorded > 3 * numbers.cells_of(strays)
    counts = numbers.texts.counts
    is_graded = any(word[0].isdigit() and counts[s] > 2 for s, word in levels.items())
    commonest = counts[list(levels)].max(initial=0)
    is_a_result = commonest >= max(SMALLEST_REPORTED_COUNT, spread.recorded / 100)
    are_strays = not (is_graded or is_a_result) and 19 * numbers.cells_of(levels) <= spread.recorded
    return bool(exact > 1 and are_strays)


def _are_issued(words: Iterable[str], spread: Spread) -> bool:
    """Whether the numbers stand beside many like 207b or TMP-4711, as identifiers do."""
    lettered = [word for word in words if _LETTERED.fullmatch(word)]
    letters = {re.sub(r"\d", "", word) for word in lettered}
    return len(lettered) > FEW_VALUES and (len(letters) > 2 or not spread.looks_measured)


def are_times_of_day(name: str, hours: Floats) -> bool:
    """Whether cells like 8:05, read as `hours`, tell the time rather than how long it took."""
    hours = hours[~np.isnan(hours)]
    if hours.max() > 24:
        return False
    return bool(np.mean(hours >= 22) >= 0.02) or name_hints.holds_times_of_day(name)
