"""Decide what each column of a table holds."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from featpick.services.cohort import dates, naming
from featpick.services.cohort.arrow import any_zero_padded, is_text, to_floats
from featpick.services.cohort.labels import Labels, key_of
from featpick.services.cohort.numbers import parse_number, spell_number
from featpick.services.cohort.sentinels import JUST_BELOW_ZERO, may_be_a_code, sentinels
from featpick.services.cohort.spelling import MISSING, NO, YES, fold
from featpick.services.cohort.table import Table
from featpick.services.cohort.texts import Numbers, Texts
from featpick.services.errors import InputError
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results import Notice, count_in_words
from featpick.services.spec import Spec

_TRUTHS = ({"false", "true"}, {"f", "t"}, {"falsch", "wahr"}, {"faux", "vrai"})
_TICKS = {"x", "y", "yes", "true", "checked"}
_LARGEST_MEASUREMENT = 1e30
_LARGEST_EXACT = 2.0**53
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Quantity:
    values: Floats  # finite, or NaN where missing
    low: float  # NaN if every value is missing
    high: float
    sentinels: tuple[float, ...] = ()
    notices: list[Notice] = field(default_factory=list)
    checkbox: bool = False  # written as 1 or left empty

    def within(self, rows: Ints | slice) -> "Quantity":
        if isinstance(rows, slice):
            return self
        values = self.values[rows]
        return Quantity(values, *_range(values), self.sentinels, self.notices, self.checkbox)


@dataclass(frozen=True)
class Unusable:
    holds: Literal["dates", "lists"]
    missing: int


@dataclass(frozen=True)
class Settled:
    """What another table's column has already shown about the customary codes and blanks."""

    missing: tuple[float, ...] = ()
    real: tuple[float, ...] = ()
    checkbox: bool | None = None

    @classmethod
    def by(cls, column: Quantity) -> "Settled":
        return cls(column.sentinels, JUST_BELOW_ZERO if column.low < 0 else (), column.checkbox)


_NOTHING_SETTLED = Settled()

Column = Quantity | Labels | Unusable


class Columns:
    """A table's columns, each typed from its name and values unless the spec says otherwise."""

    def __init__(self, table: Table, spec: Spec | None = None) -> None:
        self.table = table
        self._numeric = set(spec.numeric if spec else ())
        self._categorical = set(spec.categorical if spec else ())
        added = {key_of(cell) for cell in spec.missing_values} if spec else set()
        spared = {key_of(cell) for cell in spec.not_missing} if spec else set()
        self.missing = (MISSING | added) - spared
        self._missing_numbers, self._spared_numbers = _numbers(added), _numbers(spared)

    def is_declared(self, name: str) -> bool:
        return name in self._numeric or name in self._categorical

    def read(self, name: str) -> Column:
        cells = self.table.columns[name]
        if pa.types.is_nested(cells.type):
            return Unusable("lists", cells.null_count)
        if name in self._numeric:
            return self.quantity(name)
        if name in self._categorical or name in self.table.categorical:
            return self.labels(name, codes=not _all_whole(self._as_numbers(name)))
        if _is_moment(cells.type):
            return Unusable("dates", cells.null_count)
        values = self._bare(name)
        if values is None or (is_text(cells.type) and any_zero_padded(cells)):
            return self._from_text(name)
        return self._judged(name, self._cleaned(name, values, []))

    def labels(self, name: str, codes: bool = False) -> Labels:
        return Labels.of(self._texts(name), self.missing, codes or naming.holds_codes(name))

    def quantity(self, name: str, settled: Settled = _NOTHING_SETTLED) -> Quantity:
        """The column as numbers, whatever else it might be."""
        if _is_moment(self.table.columns[name].type):
            return self._cleaned(name, self.days(name), [])
        values, notices = self._bare(name), []
        if values is None:
            numbers = Numbers.of(self._texts(name), self.table.decimal, self.missing)
            values = _flags(numbers)
            if values is None:
                values, notices = numbers.texts.by_row(numbers.values), _strays(name, numbers)
        return self._cleaned(name, values, notices, settled)

    def days(self, name: str) -> Floats:
        """The column as days since 1970."""
        values = self._bare(name)
        if values is None:
            texts = self._texts(name)
            days = dates.days_of_texts(name, texts.spellings.to_pylist())
            if not np.isnan(days).all():
                return texts.by_row(days)
        quantity = self.quantity(name) if not _is_moment(self.table.columns[name].type) else None
        if quantity is None or np.isnan(quantity.low):
            raise InputError(f"The column {name!r} holds no dates.")
        return dates.days_of_numbers(name, quantity.values)

    def holds_written_dates(self, name: str) -> bool:
        if _is_moment(self.table.columns[name].type):
            return True
        return self._bare(name) is None and dates.are_dates(self._sample(self._texts(name)))

    def _sample(self, texts: Texts) -> list[str]:
        return [text for text in map(fold, texts.sample()) if text not in self.missing]

    def _texts(self, name: str) -> Texts:
        if pa.types.is_nested(self.table.columns[name].type):
            raise InputError(f"The column {name!r} holds lists or records, not single values.")
        return Texts.of(self.table.columns[name])

    def _bare(self, name: str) -> Floats | None:
        """The values, if every cell is a number and needs no interpreting."""
        cells = self.table.columns[name]
        kind = cells.type
        if pa.types.is_duration(kind):
            return (
                to_floats(cells.cast(pa.duration("s"), safe=False).cast(pa.int64()))
                / _SECONDS_A_DAY
            )
        if _is_number(kind):
            return to_floats(cells)
        if is_text(kind) and self.table.decimal == ".":
            with suppress(pa.ArrowInvalid):
                if len(cells) > 1000:  # failing on a whole column of words is slow
                    cells[:64].cast(pa.float64())
                return to_floats(cells)
        return None

    def _as_numbers(self, name: str) -> Floats:
        """The numbers among the cells, before any is taken for a code."""
        values = self._bare(name)
        if values is None:
            texts = self._texts(name)
            return texts.by_row(Numbers.of(texts, self.table.decimal, self.missing).values)
        return values

    def _from_text(self, name: str) -> Column:
        texts = self._texts(name)
        sample = self._sample(texts)
        if dates.are_dates(sample):
            return Unusable("dates", int(np.count_nonzero(Labels.of(texts, self.missing).rows < 0)))
        if len(sample) > 100 and not any(parse_number(text, ".") for text in sample):
            return Labels.of(texts, self.missing, codes=True)
        numbers = Numbers.of(texts, self.table.decimal, self.missing)
        if (flags := _flags(numbers)) is not None:
            return self._cleaned(name, flags, [])
        codes = numbers.are_codes()
        if codes or not numbers.are_quantities():
            return Labels.of(texts, self.missing, codes or naming.holds_codes(name))
        quantity = self._cleaned(name, texts.by_row(numbers.values), _strays(name, numbers))
        return self._judged(name, quantity)

    def _cleaned(
        self, name: str, values: Floats, notices: list[Notice], settled: Settled = _NOTHING_SETTLED
    ) -> Quantity:
        low, high = _range(values)
        if not notices and self._is_checkbox(values, low, high, settled):
            values = np.nan_to_num(values)
            return Quantity(values, *_range(values), checkbox=True)
        if absent := [*self._missing_numbers, *settled.missing]:
            values[np.isin(values, absent)] = np.nan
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
        found = sentinels(values, low, high)
        if not found and may_be_a_code(values, low, high) and self._minus_one_is_customary:
            found = [-1.0]
        real = {*self._spared_numbers, *settled.real}
        if found and naming.may_be_negative(name) and _all_whole(values):
            real.add(-1.0)
        if found := [code for code in found if code not in real]:
            coded = np.isin(values, found)
            values[coded] = np.nan
            low, high = _range(values)
            codes = ", ".join(map(spell_number, found))
            advice = f" If that is a real value, add `not_missing: [{codes}]` to the spec."
            notices.append(
                _read_as_missing("sentinel", name, coded.sum(), f"the code {codes}", advice)
            )
        return Quantity(values, low, high, tuple(found), notices)

    def _is_checkbox(self, values: Floats, low: float, high: float, settled: Settled) -> bool:
        """A mostly filled column is a constant if its blanks are rows that others lack too."""
        if settled.checkbox is not None:
            return settled.checkbox and (low == high == 1 or bool(np.isnan(low)))
        if not low == high == 1 or not (blanks := np.count_nonzero(np.isnan(values))):
            return False
        return bool(2 * blanks > len(values)) or self._gaps[_gaps_of(values)] < 2

    @cached_property
    def _gaps(self) -> Counter[bytes]:
        """How many columns have each pattern of rows without a number."""
        return Counter(
            _gaps_of(self._as_numbers(name))
            for name, cells in self.table.columns.items()
            if not pa.types.is_nested(cells.type)
        )

    def _judged(self, name: str, quantity: Quantity) -> Column:
        """Numbers that only label things, or that stand for dates, are not quantities."""
        values = quantity.values
        if quantity.low > 19e6 and dates.are_compact_dates(values):
            return Unusable("dates", int(np.isnan(values).sum()))
        if quantity.high > 1e4 and naming.holds_dates(name) and np.nanmedian(values) > 1e4:
            return Unusable("dates", int(np.isnan(values).sum()))
        is_flag = quantity.low >= 0 and quantity.high <= 1
        coded = naming.holds_codes(name) or (
            naming.ends_in_id(name) and _all_whole(values) and _few(values)
        )
        if (coded and not is_flag) or (quantity.high >= _LARGEST_EXACT and naming.identified(name)):
            absent = {*self.missing, *map(spell_number, quantity.sentinels)}
            return Labels.of(self._texts(name), absent, naming.holds_codes(name))
        return quantity

    @cached_property
    def _minus_one_is_customary(self) -> bool:
        """Whether -1 plainly means "not recorded" in several of the table's columns."""
        plain = 0
        for name, cells in self.table.columns.items():
            if not pa.types.is_nested(cells.type):
                values = self._as_numbers(name)
                plain += -1 in sentinels(values, *_range(values))
            if plain == 3:
                return True
        return False


def _numbers(keys: set[str]) -> list[float]:
    parsed = (parse_number(key, ".") for key in sorted(keys))
    return [number.value for number in parsed if number and not (number.bound or number.unit)]


def _range(values: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def _gaps_of(values: Floats) -> bytes:
    return np.packbits(np.isnan(values)).tobytes()


def _is_number(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(test(kind) for test in (*tests, pa.types.is_null))


def _is_moment(kind: pa.DataType) -> bool:
    return bool(pa.types.is_temporal(kind) and not pa.types.is_duration(kind))


def _all_whole(values: Floats) -> bool:
    return not np.any(np.floor(values) < values)


def _few(values: Floats) -> bool:
    distinct = np.unique(values)
    return bool(20 * len(distinct) <= max(len(values), min(1000, 5 * len(values))))


def _flags(numbers: Numbers) -> Floats | None:
    """True and false as 1 and 0; a box that is ticked or left empty likewise."""
    words = set(numbers.words.values())
    if not words or not np.isin(numbers.values[~np.isnan(numbers.values)], (0, 1)).all():
        return None
    values = numbers.values.copy()
    if len(words) == 1 and words <= _TICKS and np.isnan(values).all():
        values[list(numbers.words)] = 1
        return np.nan_to_num(numbers.texts.by_row(values))
    among_digits = words <= {*YES, *NO} and not np.isnan(values).all()
    if among_digits or any(words <= truth for truth in _TRUTHS):
        values[list(numbers.words)] = [word in YES for word in numbers.words.values()]
        return numbers.texts.by_row(values)
    return None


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
