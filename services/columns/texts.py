"""A column as its distinct spellings, so that each is worked on once."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.tables.arrow import (
    Cells,
    from_numpy,
    from_texts,
    is_text,
    matching,
    to_floats,
    to_numpy,
)
from featpick.services.tables.numbers import (
    PLAIN,
    PROVES_DECIMAL,
    Number,
    parse_number,
    spell_number,
)
from featpick.services.tables.spelling import NO, YES, fold
from featpick.services.tables.table import DecimalMark

_LEADING_ZERO = r"^ *0[0-9]+(\.[0-9]*)? *$"
_FIXED_WIDTH = r"^ *[0-9]{2}[.,][0-9] *$"  # 09.5 beside 12.1 is a measurement
_CODE = re.compile(r"[a-z]{1,2}\d{2}[\da-z]*(\.\w*)?|\d{4}[a-z]")
_FEW_NUMBERS = 10
_TRUTHS = ({"false", "true"}, {"f", "t"}, {"falsch", "wahr"}, {"faux", "vrai"})
_TICKS = {"x", "y", "yes", "true", "checked"}


@dataclass(frozen=True)
class Texts:
    spellings: Cells
    rows: Ints  # each row's spelling; -1 where the cell is empty
    counts: Ints  # by spelling

    @classmethod
    def of(cls, cells: Cells) -> Self:
        if isinstance(cells.type, pa.BaseExtensionType):
            cells = cells.cast(cells.type.storage_type)
        if not pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_encode()
        coded = cells.unify_dictionaries().combine_chunks()
        rows = to_numpy(coded.indices, np.int32(-1))
        return cls(_as_text(coded.dictionary), rows, tally(rows, len(coded.dictionary)))

    def by_row(self, by_spelling: Floats) -> Floats:
        return np.append(by_spelling, np.nan)[self.rows]

    def sample(self, size: int = 200) -> list[str]:
        """Spellings from all through the column."""
        used = np.flatnonzero(self.counts)
        chosen = from_numpy(used[:: len(used) // size + 1])
        return list(self.spellings.take(chosen).to_pylist())


@dataclass(frozen=True)
class Numbers:
    """The spellings read as numbers."""

    texts: Texts
    plain: Floats  # by spelling; NaN unless it is a bare number
    written: dict[int, Number]  # the numbers with a bound, a unit or grouped digits
    words: dict[int, str]  # folded; missing spellings are neither words nor numbers

    @classmethod
    def of(
        cls,
        texts: Texts,
        default: DecimalMark,
        missing: Collection[str],
        feature: FeatureDefinition | None = None,
    ) -> Self:
        mark = _decimal_mark(texts.spellings, default)
        is_plain = matching(texts.spellings, PLAIN[mark]) & (texts.counts > 0)
        bare = pc.ascii_trim_whitespace(texts.spellings.filter(from_numpy(is_plain)))
        plain = np.full(len(is_plain), np.nan)
        plain[is_plain] = to_floats(pc.replace_substring(bare, ",", ".") if mark == "," else bare)
        rest = np.flatnonzero(~is_plain & (texts.counts > 0))
        written, words = {}, {}
        spellings = texts.spellings.take(from_numpy(rest)).to_pylist()
        for spelling, text in zip(rest.tolist(), map(fold, spellings), strict=True):
            if text not in missing:
                if number := parse_number(text, mark):
                    written[spelling] = number
                else:
                    words[spelling] = text
        for spelling in _in_other_units(written, feature):
            words[spelling] = written.pop(spelling).unit
        return cls(texts, plain, written, words)

    @cached_property
    def values(self) -> Floats:
        values = self.plain.copy()
        values[list(self.written)] = [number.value for number in self.written.values()]
        return values

    @cached_property
    def flags(self) -> Floats | None:
        """By row: true and false as 1 and 0; a box that is ticked or left empty likewise."""
        words = set(self.words.values())
        if not words or not np.isin(self.values[~np.isnan(self.values)], (0, 1)).all():
            return None
        values = self.values.copy()
        if self.is_ticked:
            values[list(self.words)] = 1
            return np.nan_to_num(self.texts.by_row(values))
        among_digits = words <= {*YES, *NO} and not np.isnan(values).all()
        if among_digits or any(words <= truth for truth in _TRUTHS):
            values[list(self.words)] = [word in YES for word in self.words.values()]
            return self.texts.by_row(values)
        return None

    @property
    def unit(self) -> str | None:
        return next((number.unit for number in self.written.values() if number.unit), None)

    def as_defined(self, feature: FeatureDefinition) -> Floats:
        """By row, before any code or blank is dealt with."""
        values = self.values.copy()
        if feature.notation != "decimal":
            answers = {**dict.fromkeys(NO, 0.0), **dict.fromkeys((*YES, *_TICKS), 1.0)}
            values[list(self.words)] = [answers.get(word, np.nan) for word in self.words.values()]
        return self.texts.by_row(values)

    @property
    def is_ticked(self) -> bool:
        """Whether the only thing written is one kind of tick."""
        words = set(self.words.values())
        return len(words) == 1 and words <= _TICKS and bool(np.isnan(self.values).all())

    @property
    def bounds(self) -> list[int]:
        return [spelling for spelling, number in self.written.items() if number.bound]

    def cells_of(self, spellings: Iterable[int]) -> int:
        return int(self.texts.counts[list(spellings)].sum())

    def are_codes(self) -> bool:
        """Whether some have leading zeros, or those that are not numbers look like V58.61."""
        coded = [spelling for spelling, word in self.words.items() if _CODE.fullmatch(word)]
        padded: Bools = matching(self.texts.spellings, _LEADING_ZERO) & (self.texts.counts > 0)
        padded &= not matching(self.texts.spellings, _FIXED_WIDTH)[~np.isnan(self.plain)].all()
        return bool(padded.any()) or 2 * self.cells_of(coded) > self.cells_of(self.words)

    def are_quantities(self) -> bool:
        """Whether the words are strays among the numbers, rather than levels beside them."""
        exact = np.delete(self.values, self.bounds)
        distinct = len(np.unique(exact[~np.isnan(exact)]))
        if not self.words:
            return distinct > 0
        if distinct > max(_FEW_NUMBERS, 2 * len(set(self.words.values()))):
            return True
        numeric = self.texts.counts[~np.isnan(self.values)].sum()
        return distinct > 1 and 19 * self.cells_of(self.words) <= int(numeric)


def tally(rows: Ints, n_levels: int) -> Ints:
    """How many rows have each level, where -1 is none."""
    return np.bincount(rows + 1, minlength=n_levels + 1)[1:]


def _as_text(distinct: Cells) -> Cells:
    kind = distinct.type
    if is_text(kind) and not distinct.null_count:
        return distinct
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_temporal(kind):
        return distinct.cast(pa.string())
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = to_floats(distinct.cast(pa.string())).tolist()
        return from_texts([spell_number(value) for value in values])
    cells = distinct.to_pylist()
    return from_texts([c.decode("latin-1") if isinstance(c, bytes) else c or "" for c in cells])


def _decimal_mark(spellings: Cells, default: DecimalMark) -> DecimalMark:
    other: DecimalMark = "," if default == "." else "."
    against = matching(spellings, PROVES_DECIMAL[other]).sum()
    overruled = against and against > matching(spellings, PROVES_DECIMAL[default]).sum()
    return other if overruled else default


def _in_other_units(written: dict[int, Number], feature: FeatureDefinition | None) -> list[int]:
    """Only one unit can be dropped, and only if it follows many numbers: "2 severe" has none."""
    units = Counter(number.unit for number in written.values() if number.unit)
    usual = [unit for unit, numbers in units.most_common(1) if numbers > 5 or len(units) == 1]
    if feature:
        usual = [feature.unit] if feature.unit else list(units)
    return [spelling for spelling, number in written.items() if number.unit not in ("", *usual)]
