"""Decide what each column of a table holds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from featpick.services.columns import dates, name_hints
from featpick.services.columns.labels import Labels, key_of
from featpick.services.columns.quantities import (
    NOTHING_SETTLED,
    Quantities,
    Quantity,
    Settled,
    all_whole,
)
from featpick.services.columns.texts import Numbers, Texts
from featpick.services.common.errors import InputError
from featpick.services.numerics.arrays import Floats
from featpick.services.spec.fields import Spec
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

    def __init__(self, table: Table, spec: Spec | None = None) -> None:
        self.table = table
        self._numeric = set(spec.numeric if spec else ())
        self._categorical = set(spec.categorical if spec else ())
        added = {key_of(cell) for cell in spec.missing_values} if spec else set()
        spared = {key_of(cell) for cell in spec.not_missing} if spec else set()
        self._quantities = Quantities(table, added, spared)
        self.missing = self._quantities.missing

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

    def quantity(self, name: str, settled: Settled = NOTHING_SETTLED) -> Quantity:
        """The column as numbers, whatever else it might be."""
        if is_moment(self.table.columns[name].type):
            return self._quantities.cleaned(name, self.days(name), [])
        if (values := self._quantities.bare(name)) is not None:
            return self._quantities.cleaned(name, values, [], settled)
        numbers = Numbers.of(self._texts(name), self.table.decimal, self.missing)
        return self._quantities.of_numbers(name, numbers, settled)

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
            absent = {*self.missing, *map(spell_number, quantity.sentinels)}
            return Labels.of(self._texts(name), absent, name_hints.holds_codes(name))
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
