"""Decide what each column of a table holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from featpick.services.columns import dates, name_hints, notations, text_types
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.labels import Labels, key_of, levels_as_defined
from featpick.services.columns.quantities import Quantities, Quantity, all_whole
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.columns.texts import Texts
from featpick.services.columns.written_numbers import WrittenNumbers
from featpick.services.common.errors import InputError
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.base import Cell
from featpick.services.spec.fields import Spec
from featpick.services.tables.arrow import is_moment, taken
from featpick.services.tables.numbers import spell_number
from featpick.services.tables.spelling import fold
from featpick.services.tables.table import Table

_LARGEST_EXACT = 2.0**53
_DATES_SAMPLED = 1000


@dataclass(frozen=True)
class Unusable:
    """A column that is neither numbers nor labels."""

    holds: Literal["dates", "lists"]
    missing: int


Column = Quantity | Labels | Unusable


class Columns:
    """A table's columns, each typed from its values unless it is declared."""

    def __init__(
        self,
        table: Table,
        *,
        numeric: Iterable[str] = (),
        categorical: Iterable[str] = (),
        missing_values: Sequence[Cell] = (),
        not_missing: Sequence[Cell] = (),
    ) -> None:
        """The arguments after `table` are the spec's fields of the same names."""
        self.table = table
        self._numeric, self._categorical = set(numeric), set(categorical)
        self._missing_values, self._not_missing = missing_values, not_missing
        added, spared = set(map(key_of, missing_values)), set(map(key_of, not_missing))
        self._quantities = Quantities(table, added, spared)
        self._parsed = self._quantities.parsed
        self.missing = self._quantities.missing
        self.spared_numbers = self._quantities.spared_numbers

    @classmethod
    def of(cls, table: Table, spec: Spec) -> Self:
        return cls(
            table,
            numeric=spec.numeric,
            categorical=spec.categorical,
            missing_values=spec.missing_values,
            not_missing=spec.not_missing,
        )

    def for_table(self, table: Table) -> "Columns":
        """Another table's columns, with the same spellings of "not recorded"."""
        return Columns(table, missing_values=self._missing_values, not_missing=self._not_missing)

    def is_declared(self, name: str) -> bool:
        """Whether the spec gives the column's type, which also brings it back if set aside."""
        return name in self._numeric or name in self._categorical

    def is_no_identifier(self, name: str) -> bool:
        """Whether the dictionary says that the column identifies nothing."""
        entry = self.table.entries.get(name)
        return bool(entry and entry.identifier == "none")

    def declared_type(self, name: str) -> str | None:
        """The type that the spec gives, or else the dictionary, or else the file."""
        if self.is_declared(name):
            return "numeric" if name in self._numeric else "categorical"
        entry = self.table.entries.get(name)
        return (entry and entry.type) or ("categorical" if name in self.table.categorical else None)

    def in_blocks(self, names: Sequence[str]) -> Iterator[str]:
        """Each of `names`. Columns are far quicker to read while they are gone through this way."""
        return self._parsed.in_blocks(names)

    def read(self, name: str) -> Column:
        """The column as its declared type, or as its values suggest."""
        parsed, declared = self._parsed[name], self.declared_type(name)
        cells, plain = parsed.cells, parsed.plain
        if not plain and pa.types.is_nested(cells.type):
            return Unusable("lists", cells.null_count)
        if declared == "numeric":
            return self.quantity(name)
        if declared == "categorical":
            return self.labels(name, codes=not all_whole(self._quantities.uncleaned(name)))
        if declared == "date" or (not plain and is_moment(cells.type)):
            return Unusable("dates", cells.null_count)
        if not plain or (plain.has_commas and text_types.commas_leave_doubt(plain.values)):
            return self._from_text(name)
        quantity = self._quantities.of_plain(name, plain)
        low, high = quantity.low, quantity.high
        if plain.is_padded and low >= 0 and (high >= 10 or high.is_integer()):  # perhaps codes
            return self._from_text(name)
        return self._judged(name, quantity)

    def labels(self, name: str, codes: bool = False) -> Labels:
        """The column as labels, whatever else it might be. As `codes`, 250.0 is not 250.00."""
        return Labels.of(self._texts(name), self.missing, codes or name_hints.holds_codes(name))

    def quantity(self, name: str) -> Quantity:
        """The column as numbers, whatever else it might be."""
        if (plain := self._parsed[name].plain) and not plain.has_commas:
            return self._quantities.of_plain(name, plain)
        if self.holds_written_dates(name):
            dated = FeatureDefinition(name=name, notation="date")
            return self._quantities.cleaned(dated, self._written_days(name), [])
        numbers = WrittenNumbers.of(self._texts(name), self.table, self.missing)
        return self._quantities.of_written(numbers, numbers.definition(name))

    def as_defined(self, feature: FeatureDefinition) -> Floats:
        """The feature's column, read by its definition alone."""
        name = feature.column
        if feature.word:
            texts = self._texts(name)
            words = WrittenNumbers.of(texts, self.table, ()).words
            is_word = np.zeros(len(texts.counts))
            is_word[[spelling for spelling in words if words[spelling] == feature.word]] = 1
            return np.nan_to_num(texts.by_row(is_word))
        if feature.type == "category":
            return levels_as_defined(self._texts(name), feature, self.missing)
        if (bare := self._quantities.bare(name)) is not None:
            values = bare
        elif feature.notation == "date" or is_moment(self._parsed[name].cells.type):
            values = self._written_days(name)
        else:
            texts = self._texts(name)
            values = texts.by_row(
                WrittenNumbers.of(texts, self.table, self.missing).values(feature)
            )
        return self._quantities.as_defined(feature, values)

    def unreadable(self, feature: FeatureDefinition) -> Ints:
        """The rows where a number's column holds text that is neither a number nor a gap."""
        name = feature.column
        is_text_for_number = feature.type == "number" and not self._parsed[name].plain
        if not is_text_for_number or feature.word or feature.notation == "date":
            return np.empty(0, np.intp)
        texts = self._texts(name)
        numbers = WrittenNumbers.of(texts, self.table, self.missing)
        values, strays = numbers.values(feature), np.zeros(len(numbers.plain))
        for spelling, word in numbers.words.items():
            strays[spelling] = np.isnan(values[spelling]) and not notations.is_a_gap(word)
        return np.flatnonzero(texts.by_row(strays) == 1)

    def with_new_codes(self, feature: FeatureDefinition) -> FeatureDefinition:
        """The definition, with any further codes for "not recorded" that this table uses."""
        if feature.type != "number" or feature.word:
            return feature
        found = self._quantities.new_codes(feature, self.as_defined(feature))
        return replace(feature, missing_codes=(*feature.missing_codes, *found))

    def days(self, name: str) -> Floats:
        """The column as days since 1970."""
        if not self._parsed[name].plain:
            days = self._written_days(name)
            if not np.isnan(days).all():
                return days
        quantity = self.quantity(name)
        if np.isnan(quantity.low):
            raise InputError(f"The column {name!r} holds no dates.")
        if (counted := dates.days_of_numbers(quantity.values)) is None:
            raise InputError(
                f"The column {name!r} holds numbers, not dates; compare it with a number."
            )
        return counted

    def holds_written_dates(self, name: str) -> bool:
        if is_moment(self._parsed[name].cells.type):
            return True
        return not self._parsed[name].plain and _are_dates(self._sample(self._texts(name)))

    def _written_days(self, name: str) -> Floats:
        texts = self._texts(name)
        order = self.table.read.date_order
        return texts.by_row(dates.days_of_texts(name, texts.spellings.to_pylist(), order))

    def _sample(self, texts: Texts) -> list[str]:
        return [text for text in map(fold, texts.sample()) if text not in self.missing]

    def _texts(self, name: str) -> Texts:
        if pa.types.is_nested(self._parsed[name].cells.type):
            raise InputError(f"The column {name!r} holds lists or records, not single values.")
        return self._parsed[name].texts

    def _from_text(self, name: str) -> Column:
        texts = self._texts(name)
        sample = self._sample(texts)
        if _are_dates(sample):
            return Unusable("dates", int(np.count_nonzero(Labels.of(texts, self.missing).rows < 0)))
        if not self.table.decimal_is_given and text_types.are_ticks(sample):
            return replace(Labels.of(texts.as_ticks(), self.missing, True), numerals="ticks")
        if len(sample) > 100 and not any(notations.parse(text, ".") for text in sample):
            return Labels.of(texts, self.missing, codes=True)
        numbers = WrittenNumbers.of(texts, self.table, self.missing)
        feature = numbers.definition(name)
        if feature.notation in ("yes_no", "checkbox"):
            return self._quantities.of_written(numbers, feature)
        if not numbers.has_numbers:
            return Labels.of(texts, self.missing, codes=True)
        values = numbers.values(feature)
        if text_types.are_codes(name, numbers, Spread.of(texts.by_row(values))):
            return replace(Labels.of(texts, self.missing, codes=True), numerals="codes")
        if not text_types.are_quantities(numbers, values):
            return Labels.of(texts, self.missing, name_hints.holds_codes(name))
        quantity = self._quantities.of_written(numbers, feature)
        if feature.notation == "clock" and text_types.are_times_of_day(name, quantity.values):
            return Unusable("dates", len(quantity.values) - quantity.recorded)
        return self._judged(name, quantity)

    def _judged(self, name: str, quantity: Quantity) -> Column:
        """Numbers that only label things, or that stand for dates, are not quantities."""
        if _stands_for_dates(name, quantity) or self._counts_a_date(quantity):
            return Unusable("dates", int(np.isnan(quantity.values).sum()))
        is_long_id = quantity.high >= _LARGEST_EXACT and name_hints.identified(name)
        if not (is_long_id or _stands_for_labels(name, quantity)):
            return quantity
        codes = quantity.definition.missing_codes
        absent = {*self.missing, *map(spell_number, codes)}
        labels = Labels.of(self._texts(name), absent, name_hints.holds_codes(name))
        return replace(labels, missing_codes=codes, numerals="codes")

    def _counts_a_date(self, quantity: Quantity) -> bool:
        """Whether it is another column's dates as serial numbers, from whatever first day."""
        if not (quantity.low > 1e3 and quantity.high > 1e4 and self._sampled_dates):
            return False
        days = dates.days_of_numbers(quantity.values)
        days = (quantity.values if days is None else days)[self._sampled_rows]
        return any(dates.keep_step(days, theirs) for theirs in self._sampled_dates)

    @cached_property
    def _sampled_rows(self) -> Ints:
        return np.arange(0, self.table.n_rows, self.table.n_rows // _DATES_SAMPLED + 1)

    @cached_property
    def _sampled_dates(self) -> list[Floats]:
        """Each column of written dates as days, in both orders of day and month that read it."""
        found = []
        for name in self.in_blocks(self.table.names):
            cells = self._parsed[name].cells
            if not pa.types.is_nested(cells.type) and self.holds_written_dates(name):
                texts = Texts.of(taken(cells, self._sampled_rows))
                for order in ("day_first", "month_first"):
                    with suppress(InputError):
                        days = dates.days_of_texts(name, texts.spellings.to_pylist(), order)
                        found.append(texts.by_row(days))
        return found


def _are_dates(sample: list[str]) -> bool:
    """Cells like 8:05 are left out, as they are as likely to be durations or titres."""
    others = [text for text in sample if not re.fullmatch(r"[\d:]+([.,]\d+)?", text)]
    return 2 * len(others) > len(sample) and dates.are_dates(others)


def _stands_for_dates(name: str, quantity: Quantity) -> bool:
    values = quantity.values
    if not quantity.high > 1e4:
        return False
    return bool(
        (quantity.low > 19e6 and dates.are_compact_dates(values))
        or (name_hints.holds_dates(name) and np.nanmedian(values) > 1e4)
        or (name_hints.holds_times(name) and dates.days_of_numbers(values) is not None)
    )


def _stands_for_labels(name: str, quantity: Quantity) -> bool:
    """The name decides only where the values do not look like a measurement's."""
    if quantity.is_flag or not (name_hints.holds_codes(name) or name_hints.is_nominal(name)):
        return False
    spread, rows = quantity.spread, len(quantity.values)
    if name_hints.names_a_code_system(name):
        repeats = spread.is_whole and spread.recorded > 4 * spread.distinct
        return repeats or not spread.looks_measured
    if name_hints.holds_codes(name):
        return not spread.looks_measured and (spread.is_whole or spread.distinct <= FEW_VALUES)
    if spread.values[:1].sum() > 1 and spread.looks_measured:  # labels are numbered from 0 or 1
        return False
    return spread.is_whole and 20 * spread.distinct <= max(rows, min(1000, 5 * rows))
