"""Decide what each column of a table holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from featpick.services.columns import dates, name_hints
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.labels import Labels, key_of, levels_as_defined
from featpick.services.columns.quantities import Quantities, Quantity, all_whole
from featpick.services.columns.texts import Numbers, Texts
from featpick.services.common.errors import InputError
from featpick.services.numerics.arrays import Floats
from featpick.services.spec.fields import Cell, Spec
from featpick.services.tables.arrow import any_zero_padded, is_moment, is_text
from featpick.services.tables.numbers import parse_number, spell_number
from featpick.services.tables.spelling import fold
from featpick.services.tables.table import Table

_LARGEST_EXACT = 2.0**53


@dataclass(frozen=True)
class Unusable:
    holds: Literal["dates", "lists"]
    missing: int


Column = Quantity | Labels | Unusable


class Columns:
    """A table's columns, each typed from its name and values unless the spec says otherwise."""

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
        self.missing = self._quantities.missing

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

    def as_defined(self, feature: FeatureDefinition) -> Floats:
        """The feature's column, read by its definition alone."""
        name = feature.name
        if feature.type == "category":
            return levels_as_defined(self._texts(name), feature, self.missing)
        if is_moment(self.table.columns[name].type):
            values = self.days(name)
        elif (bare := self._quantities.bare(name)) is not None:
            values = bare
        else:
            numbers = Numbers.of(self._texts(name), self.table.decimal, self.missing, feature)
            values = numbers.as_defined(feature)
        return self._quantities.as_defined(feature, values)

    def with_new_codes(self, feature: FeatureDefinition) -> FeatureDefinition:
        """The definition, with any further codes for "not recorded" that this table uses."""
        if feature.type != "number":
            return feature
        found = self._quantities.new_codes(feature, self.as_defined(feature))
        return replace(feature, missing_codes=(*feature.missing_codes, *found))

    def is_declared(self, name: str) -> bool:
        return name in self._numeric or name in self._categorical

    def read(self, name: str) -> Column:
        cells = self.table.columns[name]
        if pa.types.is_nested(cells.type):
            return Unusable("lists", cells.null_count)
        if name in self._numeric:
            return self.quantity(name)
        if name in self._categorical or name in self.table.categorical:
            return self.labels(name, codes=not all_whole(self._quantities.uncleaned(name)))
        if is_moment(cells.type):
            return Unusable("dates", cells.null_count)
        values = self._quantities.bare(name)
        if values is None or (is_text(cells.type) and any_zero_padded(cells)):
            return self._from_text(name)
        return self._judged(name, self._quantities.cleaned(name, values, []))

    def labels(self, name: str, codes: bool = False) -> Labels:
        return Labels.of(self._texts(name), self.missing, codes or name_hints.holds_codes(name))

    def quantity(self, name: str) -> Quantity:
        """The column as numbers, whatever else it might be."""
        if is_moment(self.table.columns[name].type):
            return self._quantities.cleaned(name, self.days(name), [])
        if (values := self._quantities.bare(name)) is not None:
            return self._quantities.cleaned(name, values, [])
        numbers = Numbers.of(self._texts(name), self.table.decimal, self.missing)
        return self._quantities.of_numbers(name, numbers)

    def days(self, name: str) -> Floats:
        """The column as days since 1970."""
        if self._quantities.bare(name) is None:
            texts = self._texts(name)
            days = dates.days_of_texts(name, texts.spellings.to_pylist())
            if not np.isnan(days).all():
                return texts.by_row(days)
        quantity = self.quantity(name) if not is_moment(self.table.columns[name].type) else None
        if quantity is None or np.isnan(quantity.low):
            raise InputError(f"The column {name!r} holds no dates.")
        if (counted := dates.days_of_numbers(quantity.values)) is None:
            raise InputError(
                f"The column {name!r} holds numbers, not dates; compare it with a number."
            )
        return counted

    def holds_written_dates(self, name: str) -> bool:
        if is_moment(self.table.columns[name].type):
            return True
        return self._quantities.bare(name) is None and dates.are_dates(
            self._sample(self._texts(name))
        )

    def _sample(self, texts: Texts) -> list[str]:
        return [text for text in map(fold, texts.sample()) if text not in self.missing]

    def _texts(self, name: str) -> Texts:
        if pa.types.is_nested(self.table.columns[name].type):
            raise InputError(f"The column {name!r} holds lists or records, not single values.")
        return Texts.of(self.table.columns[name])

    def _from_text(self, name: str) -> Column:
        texts = self._texts(name)
        sample = self._sample(texts)
        if dates.are_dates(sample):
            return Unusable("dates", int(np.count_nonzero(Labels.of(texts, self.missing).rows < 0)))
        if len(sample) > 100 and not any(parse_number(text, ".") for text in sample):
            return Labels.of(texts, self.missing, codes=True)
        numbers = Numbers.of(texts, self.table.decimal, self.missing)
        if numbers.flags is not None:
            return self._quantities.of_numbers(name, numbers)
        codes = numbers.are_codes()
        if codes or not numbers.are_quantities():
            return Labels.of(texts, self.missing, codes or name_hints.holds_codes(name))
        return self._judged(name, self._quantities.of_numbers(name, numbers))

    def _judged(self, name: str, quantity: Quantity) -> Column:
        """Numbers that only label things, or that stand for dates, are not quantities."""
        values = quantity.values
        if _stands_for_dates(name, quantity):
            return Unusable("dates", int(np.isnan(values).sum()))
        coded = not quantity.is_flag and (
            name_hints.holds_codes(name)
            or (name_hints.is_nominal(name) and all_whole(values) and _few(values))
        )
        if coded or (quantity.high >= _LARGEST_EXACT and name_hints.identified(name)):
            codes = quantity.definition.missing_codes
            absent = {*self.missing, *map(spell_number, codes)}
            labels = Labels.of(self._texts(name), absent, name_hints.holds_codes(name))
            return replace(labels, missing_codes=codes)
        return quantity


def _stands_for_dates(name: str, quantity: Quantity) -> bool:
    values = quantity.values
    if not quantity.high > 1e4:
        return False
    return bool(
        (quantity.low > 19e6 and dates.are_compact_dates(values))
        or (name_hints.holds_dates(name) and np.nanmedian(values) > 1e4)
        or (name_hints.holds_times(name) and dates.days_of_numbers(values) is not None)
    )


def _few(values: Floats) -> bool:
    distinct = np.unique(values)
    return bool(20 * len(distinct) <= max(len(values), min(1000, 5 * len(values))))
