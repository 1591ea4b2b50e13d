"""Read a table's columns as numbers, without the codes that stand for "not recorded"."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa

from featpick.services.columns import name_hints
from featpick.services.columns.dates import SECONDS_A_DAY
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.sentinels import JUST_BELOW_ZERO, may_be_a_code, sentinels
from featpick.services.columns.texts import Numbers, Texts
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import count_in_words
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.tables.arrow import is_number, is_text, to_floats
from featpick.services.tables.numbers import parse_number, spell_number
from featpick.services.tables.spelling import MISSING
from featpick.services.tables.table import Table

_LARGEST_MEASUREMENT = 1e30


@dataclass(frozen=True)
class Quantity:
    values: Floats  # finite, or NaN where missing
    low: float  # NaN if every value is missing
    high: float
    definition: FeatureDefinition
    notices: list[Notice] = field(default_factory=list)

    @property
    def is_flag(self) -> bool:
        return self.low >= 0 and self.high <= 1

    def within(self, rows: Ints | slice) -> "Quantity":
        if isinstance(rows, slice):
            return self
        values = self.values[rows]
        return Quantity(values, *_range(values), self.definition, self.notices)


class Quantities:
    """`added` and `spared` are the spellings that the spec makes missing, and not missing."""

    def __init__(self, table: Table, added: set[str], spared: set[str]) -> None:
        self._table = table
        self.missing = (MISSING | added) - spared
        self._missing_numbers, self._spared_numbers = _numbers(added), _numbers(spared)

    def bare(self, name: str) -> Floats | None:
        """The values, if every cell is a number and needs no interpreting."""
        cells = self._table.columns[name]
        kind = cells.type
        if pa.types.is_duration(kind):
            return (
                to_floats(cells.cast(pa.duration("s"), safe=False).cast(pa.int64())) / SECONDS_A_DAY
            )
        if is_number(kind):
            return to_floats(cells)
        if is_text(kind) and self._table.decimal == ".":
            with suppress(pa.ArrowInvalid):
                if len(cells) > 1000:  # failing on a whole column of words is slow
                    cells[:64].cast(pa.float64())
                return to_floats(cells)
        return None

    def uncleaned(self, name: str) -> Floats:
        """The numbers among the cells, before any is taken for a code."""
        values = self.bare(name)
        if values is None:
            texts = Texts.of(self._table.columns[name])
            return texts.by_row(Numbers.of(texts, self._table.decimal, self.missing).values)
        return values

    def of_numbers(self, name: str, numbers: Numbers) -> Quantity:
        if (flags := numbers.flags) is not None:
            if numbers.is_ticked:
                ticked = FeatureDefinition(name=name, notation="checkbox")
                return Quantity(flags, *_range(flags), ticked)
            return self.cleaned(name, flags, [])
        values = numbers.texts.by_row(numbers.values)
        return self.cleaned(name, values, _strays(name, numbers), numbers.unit)

    def as_defined(self, feature: FeatureDefinition, values: Floats) -> Floats:
        """Blank, in place, what the feature's definition and the spec call missing."""
        if feature.notation == "checkbox":
            values[np.isnan(values)] = 0
        values[np.abs(values) > _LARGEST_MEASUREMENT] = np.nan
        if feature.notation != "checkbox":
            for code in (*self._missing_numbers, *feature.missing_codes):
                values[values == code] = np.nan
        return values

    def new_codes(self, feature: FeatureDefinition, values: Floats) -> list[float]:
        """Codes for "not recorded" that another table has and the feature's own did not."""
        found = self._codes(feature.name, values, *_range(values))
        return [code for code in found if not (feature.signed and code in JUST_BELOW_ZERO)]

    def cleaned(
        self, name: str, values: Floats, notices: list[Notice], unit: str | None = None
    ) -> Quantity:
        low, high = _range(values)
        if not notices and self._is_checkbox(values, low, high):
            values = np.nan_to_num(values)
            ticked = FeatureDefinition(name=name, notation="checkbox")
            return Quantity(values, *_range(values), ticked)
        if self._missing_numbers:
            values[np.isin(values, self._missing_numbers)] = np.nan
            low, high = _range(values)
        if max(-low, high) > _LARGEST_MEASUREMENT:
            huge = np.abs(values) > _LARGEST_MEASUREMENT
            values[huge] = np.nan
            low, high = _range(values)
            notices.append(
                _read_as_missing(
                    "wild_values", name, huge.sum(), "an infinite or impossibly large number"
                )
            )
        if found := self._codes(name, values, low, high):
            coded = np.isin(values, found)
            values[coded] = np.nan
            low, high = _range(values)
            codes = ", ".join(map(spell_number, found))
            advice = f" If that is a real value, add `not_missing: [{codes}]` to the spec."
            notices.append(
                _read_as_missing("sentinel", name, coded.sum(), f"the code {codes}", advice)
            )
        definition = FeatureDefinition(
            name=name,
            missing_codes=tuple(found),
            notation="yes_no" if low >= 0 and high <= 1 else "decimal",
            unit=unit,
        )
        return Quantity(values, low, high, definition, notices)

    def _codes(self, name: str, values: Floats, low: float, high: float) -> list[float]:
        found = sentinels(values, low, high)
        if not found and may_be_a_code(values, low, high) and self._minus_one_is_customary:
            found = [-1.0]
        real = set(self._spared_numbers)
        if found and name_hints.may_be_negative(name) and all_whole(values):
            real.add(-1.0)
        return [code for code in found if code not in real]

    def _is_checkbox(self, values: Floats, low: float, high: float) -> bool:
        """A mostly filled column is a constant if its blanks are rows that others lack too."""
        if not low == high == 1 or not (blanks := np.count_nonzero(np.isnan(values))):
            return False
        return bool(2 * blanks > len(values)) or self._gaps[_gaps_of(values)] < 2

    @cached_property
    def _gaps(self) -> Counter[bytes]:
        """How many columns have each pattern of rows without a number."""
        return Counter(map(_gaps_of, self._every_column()))

    @cached_property
    def _minus_one_is_customary(self) -> bool:
        """Whether -1 plainly means "not recorded" in several of the table's columns."""
        plain = (
            True for values in self._every_column() if -1 in sentinels(values, *_range(values))
        )
        return len(list(islice(plain, 3))) == 3

    def _every_column(self) -> Iterator[Floats]:
        for name, cells in self._table.columns.items():
            if not pa.types.is_nested(cells.type):
                yield self.uncleaned(name)


def all_whole(values: Floats) -> bool:
    return not np.any(np.floor(values) < values)


def _numbers(keys: set[str]) -> list[float]:
    parsed = (parse_number(key, ".") for key in sorted(keys))
    return [number.value for number in parsed if number and not (number.bound or number.unit)]


def _range(values: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def _gaps_of(values: Floats) -> bytes:
    return np.packbits(np.isnan(values)).tobytes()


def _strays(name: str, numbers: Numbers) -> list[Notice]:
    notices = []
    if bounds := numbers.cells_of(numbers.bounds):
        message = (
            f"In {name!r}, {count_in_words(bounds)} cells give a bound, such as a detection limit. "
            "Each was read as that value."
        )
        notices.append(Notice(code="bounds", feature=name, message=message))
    if words := numbers.cells_of(numbers.words):
        notices.append(_read_as_missing("text_in_numbers", name, words, "text and no plain number"))
    return notices


def _read_as_missing(
    code: str, name: str, cells: int | np.integer, what: str, advice: str = ""
) -> Notice:
    count = count_in_words(int(cells))
    message = f"In {name!r}, {count} cells hold {what}, and were read as missing.{advice}"
    return Notice(code=code, feature=name, message=message)
