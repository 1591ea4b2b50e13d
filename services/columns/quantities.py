"""Read a table's columns as numbers, without the codes that stand for "not recorded"."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from featpick.services.columns import name_hints, sentinels
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.odd_values import codes_line, odd_value_notices
from featpick.services.columns.parsed import ParsedColumns, PlainNumbers
from featpick.services.columns.spread import Spread, ascending
from featpick.services.columns.written_numbers import WrittenNumbers
from featpick.services.common.limits import LARGEST_MEASUREMENT
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, count_in_words
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.lines import as_yaml, spec_line
from featpick.services.tables.numbers import parse_number, plausible_sizes
from featpick.services.tables.spelling import MISSING
from featpick.services.tables.table import Table

_SAMPLE_ROWS = 10_000
_CUSTOM = 3  # so many columns that share a code make it the table's custom
_WORDS_NAMED = 3


@dataclass(frozen=True)
class Quantity:
    """A column read as numbers."""

    values: Floats  # finite, or NaN where missing
    low: float  # NaN if every value is missing
    high: float
    definition: FeatureDefinition
    notices: list[Notice] = field(
        default_factory=list
    )  # of the cells that were not read as written
    flags: tuple[FeatureDefinition, ...] = ()  # for the words that have no place among the values

    @property
    def is_flag(self) -> bool:
        return self.low >= 0 and self.high <= 1

    @cached_property
    def sample(self) -> Floats:
        """The recorded values, ascending; of a long column, a sample and the two extremes."""
        if len(self.values) <= _SAMPLE_ROWS:
            return ascending(self.values)
        sample = self.values[:: len(self.values) // _SAMPLE_ROWS + 1]
        return ascending(np.append(sample, (self.low, self.high)))

    @cached_property
    def sketch(self) -> Spread:
        """The spread of `sample`."""
        return Spread.of_ascending(self.sample)

    @cached_property
    def spread(self) -> Spread:
        return self.sketch if len(self.values) <= _SAMPLE_ROWS else Spread.of(self.values)

    @property
    def recorded(self) -> int:
        return self.spread.recorded

    @property
    def distinct(self) -> int:
        return self.spread.distinct

    def within(self, rows: Ints | slice) -> "Quantity":
        if isinstance(rows, slice):
            return self
        values = self.values[rows]
        return Quantity(values, *_range(values), self.definition, self.notices, self.flags)

    def warnings(self) -> list[Notice]:
        """The notices, and those of the odd values that were kept."""
        is_short = self.high - self.low < 3 and self.high.is_integer() and all_whole(self.values)
        if is_short or self.definition.notation in ("yes_no", "checkbox"):
            return self.notices
        return self.notices + odd_value_notices(self.definition, self.values, self.sample)


class Quantities:
    """`added` and `spared` are the spellings that the spec makes missing, and not missing."""

    def __init__(self, table: Table, added: set[str], spared: set[str]) -> None:
        self._table = table
        self.missing = (MISSING | added) - spared
        self._missing_numbers, self.spared_numbers = _numbers(added), _numbers(spared)
        self.parsed = ParsedColumns(table, self.missing)

    def bare(self, name: str) -> Floats | None:
        """A copy of the values, if every cell is a number and needs no interpreting."""
        plain = self.parsed[name].plain
        return plain.values.copy() if plain and not plain.has_commas else None

    def uncleaned(self, name: str) -> Floats:
        """The plain numbers among the cells, before any is taken for a code."""
        if plain := self.parsed[name].plain:
            return plain.values
        is_numeral = self.parsed[name].texts.matching(r"^ *-?[0-9.,]+ *$")
        return is_numeral.by_row(WrittenNumbers.of(is_numeral, self._table, self.missing).plain)

    def of_plain(self, name: str, plain: PlainNumbers) -> Quantity:
        """A column that holds nothing but numbers."""
        feature = FeatureDefinition(name=name)
        return self.cleaned(feature, plain.values.copy(), [], (plain.low, plain.high))

    def of_written(self, numbers: WrittenNumbers, feature: FeatureDefinition) -> Quantity:
        """A text column as `feature`, its definition so far, reads it."""
        values = numbers.values(feature)
        flags = tuple(map(feature.flag_of, numbers.unplaced(values)))
        notices = _interpreted(numbers, feature, values, flags)
        return replace(self.cleaned(feature, numbers.texts.by_row(values), notices), flags=flags)

    def as_defined(self, feature: FeatureDefinition, values: Floats) -> Floats:
        """Blank, in place, what the feature's definition and the spec call missing."""
        if feature.notation == "checkbox":
            values[np.isnan(values)] = 0
        else:
            for code in (*self._missing_numbers, *feature.missing_codes):
                values[values == code] = np.nan
        values[np.abs(values) > LARGEST_MEASUREMENT] = np.nan
        return values

    def new_codes(self, feature: FeatureDefinition, values: Floats) -> list[float]:
        """Codes for "not recorded" that another table has and the feature's own did not."""
        found = self._codes(Quantity(values, *_range(values), feature))
        return [code for code in found if not (feature.signed and -10 < code < 0)]

    def cleaned(
        self,
        feature: FeatureDefinition,
        values: Floats,
        notices: list[Notice],
        ends: tuple[float, float] | None = None,
    ) -> Quantity:
        """Find the checkbox or the codes in `values`, which are changed in place.

        `ends` are the lowest and the highest of them, if already known.
        """
        name, (low, high) = feature.name, ends or _range(values)
        if feature.notation == "checkbox" or (not notices and self._is_checkbox(values, low, high)):
            feature = replace(feature, notation="checkbox")
            return Quantity(self.as_defined(feature, values), *_range(values), feature)
        if huge := max(-low, high) > LARGEST_MEASUREMENT:
            cells = np.count_nonzero(np.abs(values) > LARGEST_MEASUREMENT)
            what = "an infinite or impossibly large number"
            notices.append(_read_as_missing("wild_values", name, cells, what))
        if huge or self._missing_numbers:
            low, high = _range(self.as_defined(feature, values))
        is_plain = not notices
        quantity = Quantity(
            values, low, high, _given_range(feature, values, low, high, is_plain), notices
        )
        if not (found := self._codes(quantity)):
            return quantity
        coded = np.isin(values, found)
        values[coded] = np.nan
        codes = ", ".join(f"{code:.15g}" for code in found)
        remedy = f"not_missing: [{codes}]"
        advice = f" If that is a real value, add `{codes_line(name)}` to the spec, "
        advice += f"or `{remedy}` for every column."
        what = f"the code{'s' * (len(found) > 1)} {codes}"
        notices.append(_read_as_missing("sentinel", name, coded.sum(), what, advice, remedy))
        low, high = _range(values)
        feature = _given_range(
            replace(feature, missing_codes=tuple(found)), values, low, high, is_plain
        )
        return Quantity(values, low, high, feature, notices)

    def _codes(self, quantity: Quantity) -> list[float]:
        name = quantity.definition.name
        entry = self._table.entries.get(name)
        if entry and entry.missing is not None:
            return []
        if not sentinels.may_hold_codes(quantity.values, quantity.low, quantity.high):
            return []
        found = sentinels.sentinels(quantity.spread, lambda code: self._spikes[code] >= _CUSTOM)
        if found and name_hints.may_be_negative(name) and quantity.spread.is_whole:
            found = [code for code in found if not -7 < code < 0]
        spared = [*self.spared_numbers, *self._bounds(name)] if found else []
        return [code for code in found if float(f"{code:.15g}") not in spared]

    def _bounds(self, name: str) -> list[float]:
        """The numbers that are written as bounds: >999 is a result, not a code."""
        if (column := self.parsed[name]).plain:
            return []
        numbers = WrittenNumbers.of(column.texts, self._table, self.missing)
        return [numbers.written[spelling].parts[0][0] for spelling in numbers.bounds]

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
    def _spikes(self) -> Counter[float]:
        """In how many columns each number is a detached spike."""
        spikes = Counter[float]()
        for values in self._every_column():
            low, high = _range(values)
            if np.isfinite(high - low) and sentinels.may_hold_codes(values, low, high):
                spikes.update(sentinels.detached_spikes(Spread.of(values)))
        return spikes

    def _every_column(self) -> Iterator[Floats]:
        for name in self.parsed.in_blocks(self._table.names):
            if not pa.types.is_nested(self.parsed[name].cells.type):
                yield self.uncleaned(name)


def all_whole(values: Floats) -> bool:
    return not np.count_nonzero(np.floor(values) < values)


def _given_range(
    feature: FeatureDefinition, values: Floats, low: float, high: float, is_plain: bool
) -> FeatureDefinition:
    """A column of 0 and 1 can later be given yes and no, if it `is_plain` numbers."""
    if feature.notation != "decimal" or low != low:
        return replace(feature, signed=low < 0)
    if is_plain and (low, high) == (0, 1):
        return replace(feature, notation="yes_no")
    is_whole = low.is_integer() and high.is_integer() and all_whole(values)
    sizes = feature.plausible or plausible_sizes(low, high, is_whole)
    return replace(feature, signed=low < 0, plausible=sizes)


def _numbers(keys: set[str]) -> list[float]:
    parsed = (parse_number(key, ".") for key in sorted(keys))
    return [number.value for number in parsed if number and not (number.bound or number.unit)]


def _range(values: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def _gaps_of(values: Floats) -> bytes:
    return np.packbits(np.isnan(values)).tobytes()


def _interpreted(
    numbers: WrittenNumbers,
    feature: FeatureDefinition,
    values: Floats,
    flags: tuple[FeatureDefinition, ...],
) -> list[Notice]:
    """A notice for each kind of cell that is not a plain number."""
    name, notices = feature.name, []
    strays = [spelling for spelling in numbers.words if np.isnan(values[spelling])]
    if bounds := numbers.cells_of(set(numbers.bounds).difference(strays)):
        message = (
            f"In {name!r}, {count_in_words(bounds)} cells give a bound, such as a detection limit. "
            "Each was read as that value."
        )
        notices.append(Notice(code="bounds", feature=name, message=message))
    if rough := numbers.cells_of(numbers.rough.keys() - set(strays)):
        message = (
            f"In {name!r}, {count_in_words(rough)} cells give a range or add a remark. Each was "
            "read as the range's middle, or as its number alone."
        )
        notices.append(Notice(code="bounds", feature=name, message=message))
    if factors := "; ".join(
        f"{unit} by {float(f'{factor:.4g}'):,.10g}"
        for unit, factor in feature.conversions
        if unit not in numbers.remarks
    ):
        message = (
            f"In {name!r}, numbers were multiplied to give {feature.unit or 'one unit'}: {factors}."
        )
        notices.append(Notice(code="results_in_words", feature=name, message=message))
    if feature.words:
        results = numbers.words.keys() - {*numbers.written, *numbers.rough, *strays}
        meanings = "; ".join(f"{word} as {value:g}" for word, value in feature.words)
        message = (
            f"In {name!r}, {count_in_words(numbers.cells_of(results))} cells give a result in "
            f"words, and were read as numbers: {meanings}."
        )
        notices.append(Notice(code="results_in_words", feature=name, message=message))
    if strays:
        cells = Counter[str]()
        for spelling in strays:
            cells[numbers.kind_of(spelling)] += int(numbers.texts.counts[spelling])
        common = sorted(word for word, rows in cells.items() if rows >= SMALLEST_REPORTED_COUNT)
        named = f", such as {', '.join(map(repr, common[:_WORDS_NAMED]))}," if common else ""
        what, remedy = f"text{named} that is no number", spec_line("categorical", name)
        advice = ""
        if flags and (word := flags[0].word):
            entry = f"{{type: numeric, levels: {{{as_yaml(word)}: NUMBER}}}}"
            advice = (
                f" A word that may be a result has a feature of its own, as {flags[0].name!r}. To "
                f"give it a number instead, add `dictionary: {{{as_yaml(name)}: {entry}}}`."
            )
        count = cells.total()
        notices.append(_read_as_missing("text_in_numbers", name, count, what, advice, remedy))
    return notices


def _read_as_missing(
    code: str,
    name: str,
    cells: int | np.integer,
    what: str,
    advice: str = "",
    remedy: str | None = None,
) -> Notice:
    count = count_in_words(int(cells))
    message = f"In {name!r}, {count} cells hold {what}, and were read as missing.{advice}"
    return Notice(code=code, feature=name, message=message, remedy=remedy)
