"""Other ways to read a column that may say who the patient is.

Each gives a number for every row, NaN where it says nothing, or None if it does not apply.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from featpick.services.columns.labels import Labels
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.spread import Spread
from featpick.services.columns.texts import Texts
from featpick.services.numerics.arrays import Floats
from featpick.services.tables.arrow import Cells, to_numpy

_FEWEST_BLANKS = 15
_NEW_PATIENTS = 0.7  # of the blocks; the others are of patients who came back
_LONG = 1000
_DIGIT = re.compile(r"\d")
_LAST_PART = re.compile(r"(?<=\d)(?:[-_ ./#]+[a-z]*\d*|[a-z]+\d*)(?:\.[a-z]{3,4})*$")


def as_written(column: Quantity | Labels) -> Floats:
    """A spreadsheet may have dropped the leading zeros from only some of a patient's rows."""
    if isinstance(column, Labels) and column.numerals == "codes":
        return _renumbered(column, column.unpadded_keys)
    return column.values


def without_filler(column: Quantity | Labels) -> Floats | None:
    """Labels with digits, but for a word or a ditto mark that many rows have in place of one."""
    if not (isinstance(column, Labels) and column.distinct > _FEWEST_BLANKS):
        return None
    second, first = np.argsort(column.counts)[-2:]
    if column.counts[first] < max(_FEWEST_BLANKS, 5 * column.counts[second]):
        return None
    sample = column.keys[:: column.distinct // 50 + 1]
    if _DIGIT.search(column.keys[first]) or sum(not _DIGIT.search(key) for key in sample) > 1:
        return None
    return np.where(column.rows == first, np.nan, as_written(column))


def carried_down(column: Quantity | Labels) -> Floats | None:
    """Values that seldom repeat and are followed by blanks, as merged cells are, or a filler."""
    values = without_filler(column)
    recorded = column.recorded if values is None else Spread.of(values).recorded
    if not column.distinct >= _NEW_PATIENTS * recorded:
        return None
    values = column.values if values is None else values
    if recorded > len(values) - _FEWEST_BLANKS or np.isnan(values[0]):
        return None
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]


def without_placeholder(column: Quantity | Labels) -> Floats | None:
    """Long numbers, but for one, such as 0, that many rows have for want of their own."""
    if isinstance(column, Labels):
        return without_filler(column)
    if not column.high >= _LONG:
        return None
    spread = column.spread
    second, first = np.argsort(spread.counts)[-2:]
    if spread.counts[first] < 5 * spread.counts[second] or spread.values[1] < _LONG / 10:
        return None
    return np.where(column.values == spread.values[first], np.nan, column.values)


def stems(column: Labels) -> Floats | None:
    """Without the part that numbers a visit, a side or a file: P012 of P012_V2 or P012-L."""
    sample = column.keys[:: column.distinct // 50 + 1]
    if 2 * sum(bool(_LAST_PART.search(key)) for key in sample) <= len(sample):
        return None
    return _renumbered(column, [_LAST_PART.sub("", key) for key in column.keys])


def dates(cells: Cells) -> Floats:
    """A date of birth may be all that is left of an identifier."""
    texts = Texts.of(cells)
    return texts.by_row(to_numpy(pc.rank(texts.spellings), np.int64(0)).astype(float))


def _renumbered(column: Labels, keys: Sequence[str]) -> Floats:
    """One number for the levels that share a key, in the levels' own order."""
    numbers: dict[str, int] = {}
    by_level = [numbers.setdefault(key, len(numbers)) for key in keys]
    return np.array([*by_level, np.nan])[column.rows]
