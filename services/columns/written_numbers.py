"""A text column's spellings as numbers, and the notation and unit that they share."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow.compute as pc

from featpick.services.columns import name_hints, notations, units, vocabulary
from featpick.services.columns.definitions import FeatureDefinition, Notation
from featpick.services.columns.labels import has_a_dash_result
from featpick.services.columns.missing_tails import missing_end
from featpick.services.columns.notations import Written
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.columns.texts import Texts
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Bools, Floats
from featpick.services.tables.arrow import from_numpy, matching, may_hold_digits, to_floats
from featpick.services.tables.numbers import EITHER_MARK, PLAIN, decimal_mark, plausible_sizes
from featpick.services.tables.spelling import NO, YES, fold, says_not_recorded
from featpick.services.tables.table import DecimalMark, Table

_TRUTHS = ({"false", "true"}, {"f", "t"}, {"falsch", "wahr"}, {"faux", "vrai"})
_TITRES = {10, 16, 20, 25, 32, 40, 50}  # the dilutions that could pass for seconds
_TICKS, _MOST_TICKS = notations.TICKS.union(YES), 3
_SAME_UNIT, _SAME_SUBSTANCE = 1.2, 5  # the largest ratio of two units' medians
_HIGHEST_GRADE = 7  # 3+4 is a Gleason score, not weeks and days
_INCHES_A_FOOT = 12
_PHRASE = re.compile(r"\D+ (\d+(?:[.,]\d+)?)\D*")


@dataclass(frozen=True)
class WrittenNumbers:
    """Each spelling is a plain number, numbers written some other way, a word, or missing."""

    texts: Texts
    plain: Floats  # by spelling; NaN unless it is a bare number
    written: dict[int, Written]  # by spelling
    words: dict[int, str]  # by spelling, folded; with those that are `written`
    mark: DecimalMark
    mark_is_given: bool

    @classmethod
    def of(cls, texts: Texts, table: Table, missing: Collection[str]) -> Self:
        """The column's own cells settle the decimal mark, unless the user gave the table's."""
        mark, plain = table.decimal, np.full(len(texts.counts), np.nan)
        if may_hold_digits(texts.spellings):
            mark = mark if table.decimal_is_given else decimal_mark(texts.spellings, mark)
            is_plain = matching(texts.spellings, PLAIN[mark]) & (texts.counts > 0)
            bare = pc.ascii_trim_whitespace(texts.spellings.filter(from_numpy(is_plain)))
            plain[is_plain] = to_floats(
                pc.replace_substring(bare, ",", ".") if mark == "," else bare
            )
        rest = np.flatnonzero(np.isnan(plain) & (texts.counts > 0))
        folded = map(fold, texts.spellings.take(from_numpy(rest)).to_pylist())
        words = {
            s: text for s, text in zip(rest.tolist(), folded, strict=True) if text not in missing
        }
        written = {s: found for s, text in words.items() if (found := notations.parse(text, mark))}
        return cls(texts, plain, written, words, mark, table.decimal_is_given)

    def values(self, feature: FeatureDefinition) -> Floats:
        """By spelling, as the feature defines them; NaN for those that it has no number for."""
        values = self.plain.copy()
        for spelling, word in self.words.items():
            written = self.written.get(spelling) or self.rough.get(spelling)
            number = notations.number_of(written, feature) if written else np.nan
            values[spelling] = (
                notations.number_of_word(word, feature) if number != number else number
            )
        if feature.plausible and self._either_way.any():
            (lowest, highest), sizes = feature.plausible, np.abs(values)
            has_decimals = self._either_way & self._has_mark
            are_thousands = has_decimals & (sizes < lowest)
            values[are_thousands] = (1000 * values[are_thousands]).round(6)
            values[self._either_way & ~has_decimals & (sizes >= highest)] /= 1000
        return values

    def definition(self, name: str) -> FeatureDefinition:
        """The notation, unit and results in words that make the most cells numbers."""
        if ticks := self._ticks(name):
            return FeatureDefinition(name=name, notation="checkbox", words=ticks)
        notation = self._notation()
        unit = {"weeks_and_days": "weeks", "clock": None}.get(notation, self._unit(name))
        feature = FeatureDefinition(name=name, notation=notation, unit=unit)
        feature = self._with_plausible_sizes(feature)
        if notation != "decimal" or not self.words or not (self.has_numbers or self.rough):
            return feature
        if multipliers := self._multipliers():
            feature = replace(feature, unit=None, conversions=multipliers)
        else:
            # After a count of years, an unknown word is more likely another unit.
            remarks = () if feature.unit and "/" not in feature.unit else sorted(self.remarks)
            feature = replace(feature, conversions=tuple((word, 1.0) for word in remarks))
            feature = replace(feature, conversions=feature.conversions + self._conversions(feature))
        values = self.values(feature)
        strays = {s: word for s, word in self.words.items() if np.isnan(values[s])}
        exact = Spread.of(np.delete(values, self.bounds))
        results = self._results(strays, exact)
        strays = {
            s: word
            for s, word in strays.items()
            if word not in results and notations.result_kind(word) not in results
        }
        if not name_hints.holds_ages(name):  # a study's own age limits cut the tails off
            results |= self._result_off_one_end(strays, values, [*results.values()])
        return replace(feature, words=tuple(sorted(results.items())))

    @property
    def has_numbers(self) -> bool:
        return bool(self.written or self._plain_cells)

    @cached_property
    def bounds(self) -> list[int]:
        return [spelling for spelling, written in self.written.items() if written.bound]

    @cached_property
    def rough(self) -> dict[int, Written]:
        """The ranges, and the numbers with a remark, by spelling."""
        unread = ((s, word) for s, word in self.words.items() if s not in self.written)
        return {
            s: found for s, word in unread if (found := notations.parse_roughly(word, self.mark))
        }

    @cached_property
    def remarks(self) -> set[str]:
        """The common words after a number that are no unit: `<20 detected`, `350 positive`.

        They tell the result, or else follow nothing but a bound.
        """
        cells, after_exact = Counter[str](), set[str]()
        for spelling, written in self.written.items():
            if len(written.unit) > 1 and "/" not in written.unit:
                cells[written.unit] += int(self.texts.counts[spelling])
                if not written.bound:
                    after_exact.add(written.unit)
        return {
            word
            for word, rows in cells.items()
            if rows >= SMALLEST_REPORTED_COUNT
            and (word not in after_exact or word in vocabulary.FOUND)
            and not units.is_unit(word)
        }

    def kind_of(self, spelling: int) -> str:
        """The unit that follows the spelling's number, or else the whole word."""
        written = self.written.get(spelling)
        return (written.unit if written else "") or self.words[spelling]

    def unplaced(self, values: Floats) -> list[str]:
        """The common words that have no number in `values`, and yet are not known to be gaps."""
        cells = Counter[str]()
        for spelling, word in self.words.items():
            is_a_word = spelling not in self.written and spelling not in self.rough
            if is_a_word and np.isnan(values[spelling]) and not notations.is_a_gap(word):
                cells[word] += int(self.texts.counts[spelling])
        return sorted(word for word, rows in cells.items() if rows >= SMALLEST_REPORTED_COUNT)

    def cells_of(self, spellings: Iterable[int]) -> int:
        return int(self.texts.counts[list(spellings)].sum())

    @cached_property
    def _either_way(self) -> Bools:
        """The spellings like 7,402. Where the point is decimal, 7.402 leaves no doubt."""
        if self.mark_is_given or (self.mark == "." and not self.written):
            return np.zeros(len(self.plain), bool)
        found = matching(self.texts.spellings, EITHER_MARK)
        return found & ~self._has_mark if self.mark == "." else found

    @cached_property
    def _has_mark(self) -> Bools:
        return matching(self.texts.spellings, f"[0-9][{self.mark}][0-9]")

    def _with_plausible_sizes(self, feature: FeatureDefinition) -> FeatureDefinition:
        """Where most of the cells are clear, they settle the few that could be read either way."""
        if not self._either_way.any():
            return feature
        clear = Spread.of(
            self.texts.by_row(np.where(self._either_way, np.nan, self.values(feature)))
        )
        if clear.recorded <= self.texts.counts[self._either_way].sum():
            return feature
        sizes = plausible_sizes(clear.values[0], clear.values[-1], clear.is_whole)
        return replace(feature, plausible=sizes)

    @cached_property
    def _plain_cells(self) -> int:
        return int(self.texts.counts[~np.isnan(self.plain)].sum())

    def _ticks(self, name: str) -> tuple[tuple[str, float], ...]:
        """The words that tick a box, if the column holds nothing else but blanks."""
        words = sorted(set(self.words.values()))
        if not 0 < len(words) <= _MOST_TICKS or self._plain_cells or has_a_dash_result(self.texts):
            return ()
        are_ticks = all(notations.is_a_tick(word, name) for word in words) and (
            len(words) == 1 or _TICKS.issuperset(words)
        )
        is_mostly_blank = self.cells_of(self.words) < len(self.texts.rows) / 2
        are_ticks &= is_mostly_blank or not {"x", "y"}.issubset(words)  # or else two answers
        is_rare = is_mostly_blank and self.cells_of(self.words) >= SMALLEST_REPORTED_COUNT
        are_ticks |= len(words) == 1 and is_rare and notations.may_be_a_tick(words[0])
        return tuple((word, 1.0) for word in words if are_ticks)

    def _notation(self) -> Notation:
        words, numbers = set(self.words.values()), self.plain[~np.isnan(self.plain)]
        are_answers = (words <= {*YES, *NO} and len(numbers)) or any(words <= t for t in _TRUTHS)
        if words and are_answers and np.isin(numbers, (0, 1)).all():
            return "yes_no"
        after_prime = [
            w.parts[-1][0] for w in self.written.values() if w.unit == "'" and w.parts[1:]
        ]
        if after_prime and np.median(after_prime) > _INCHES_A_FOOT:  # 8'30" is minutes and seconds
            return "clock"
        clocks, weeks = self._in_form("clock"), self._in_form("weeks_and_days")
        are_titres = all(first == 1 and second in _TITRES for first, second, *_ in clocks.values())
        low = (s for s, parts in clocks.items() if len(parts) == 2 and 0 < parts[1] < 5)
        are_alleles = 2 * self.cells_of(low) > self.cells_of(clocks) > 0  # as HLA's 02:01 is
        if self.cells_of(clocks) > self._plain_cells / 4 and not (are_titres or are_alleles):
            lengths = {len(parts) for parts in clocks.values() if len(parts) == 2 or parts[2]}
            return "clock_to_seconds" if len(lengths) > 1 else "clock"
        if weeks and np.median([parts[0] for parts in weeks.values()]) > _HIGHEST_GRADE:
            return "weeks_and_days"
        return "decimal"

    def _in_form(self, form: str) -> dict[int, list[float]]:
        return {
            spelling: [number for number, _ in written.parts]
            for spelling, written in self.written.items()
            if written.form == form
        }

    def _unit(self, name: str) -> str | None:
        """The commonest. An unknown word must follow many numbers, since "2 severe" has no unit."""
        cells, numbers = Counter[str](), Counter[str]()
        for spelling, written in self.written.items():
            if written.unit in self.remarks:
                continue
            if written.unit and (written.unit not in notations.ABNORMAL_FLAGS or written.parts[1:]):
                cells[written.unit] += int(self.texts.counts[spelling])
                numbers[written.unit] += 1
        with_known_units = sum(count for unit, count in numbers.items() if units.is_unit(unit))

        def is_credible(unit: str) -> bool:
            if unit.startswith("/"):  # a score out of 15, but not 4 of 9 nodes, or 6/12 of a year
                return (
                    cells[unit] >= 0.8 * (cells.total() + self._plain_cells) and numbers[unit] > 2
                )
            if units.is_unit(unit):
                return notations.is_plainly_a_unit(unit) or with_known_units > 5
            return cells[unit] >= SMALLEST_REPORTED_COUNT and (numbers[unit] > 5 or len(cells) == 1)

        credible = sorted(
            filter(is_credible, cells), key=lambda unit: (unit == "m", -cells[unit], unit)
        )
        if not credible:
            return None
        stated = units.unit_in_name(name)
        if stated and self._plain_cells and units.converted(1, credible[0], stated) is not None:
            is_usual = self._plain_cells >= cells.total() or stated != "years"
            return stated if is_usual else credible[0]
        return credible[0]

    def _multipliers(self) -> tuple[tuple[str, float], ...]:
        """250K is 250,000 beside 1.2M, 900 or 250000, but beside 240 it is in the same unit."""
        thousands = [each.parts[0][0] for each in self.written.values() if each.unit == "k"]
        used = {each.unit for each in self.written.values()} - {""}
        if not thousands or not used <= {"k", "m"} or not (self._plain_cells or "m" in used):
            return ()
        if "m" not in used and 1000 * min(thousands) > 10 * np.nanmax(self.plain):
            return (("k", 1.0),)
        return ("k", 1e3), ("m", 1e6)

    def _conversions(self, feature: FeatureDefinition) -> tuple[tuple[str, float], ...]:
        """A factor for each unit that has none, if one brings its numbers among the others.

        It is the molar mass of the substance that is named, or 1, as for mEq/L beside mmol/L.
        """
        if not feature.unit:
            return ()
        values, target = self.values(feature), feature.unit
        others: dict[str, Floats] = {}
        for spelling, written in self.written.items():
            if np.isnan(values[spelling]) and "/" in written.unit + target and written.unit:
                own = others.setdefault(written.unit, np.full(len(values), np.nan))
                own[spelling] = written.parts[0][0]
        found, usual = [], Spread.of(self.texts.by_row(values))
        for unit, own in sorted(others.items()):
            theirs = Spread.of(self.texts.by_row(own))
            factors = units.molar_factors(feature.name, unit, target)
            is_known = units.is_unit(unit) and units.is_unit(target)
            off = {_times_apart(theirs, each, usual): each for each in factors}
            if min(off, default=np.inf) < _SAME_SUBSTANCE:
                found.append((unit, off[min(off)]))
            elif not is_known and unit[0] != "/" and _times_apart(theirs, 1, usual) < _SAME_UNIT:
                found.append((unit, 1.0))
        return tuple(found)

    def _results(self, strays: dict[int, str], exact: Spread) -> dict[str, float]:
        """The words that are results, by kind or by spelling. No value given is a patient's."""
        if exact.distinct < 3 or exact.values[0] < 0:
            return {}
        low, high = float(exact.values[exact.values > 0][0]), float(exact.values[-1])
        ends = {"none found": 0.0, "trace": _below(low), "above the range": _above(high)}
        kinds = set(filter(None, map(notations.result_kind, strays.values())))
        results = {kind: ends[kind] for kind in kinds}
        for spelling, word in strays.items():
            # In any language, common words around a number at one end of the range are a bound.
            phrase = _PHRASE.fullmatch(word)
            if phrase and self.texts.counts[spelling] >= SMALLEST_REPORTED_COUNT:
                limit = float(phrase[1].replace(",", "."))
                if exact.distinct > FEW_VALUES and (limit <= low or high <= limit <= 2 * high):
                    results[word] = limit
        return results

    def _result_off_one_end(
        self, strays: dict[int, str], values: Floats, known: Collection[float]
    ) -> dict[str, float]:
        """In any language, one common word stands for the tail that the numbers lack.

        An end is taken if it has a bound, or one of the `known` results in words.
        """
        cells = Counter[str]()
        for spelling, word in strays.items():
            if spelling not in self.written and not says_not_recorded(word):
                cells[word] += int(self.texts.counts[spelling])
        (word, rows), (_, rarer), *_ = [*cells.most_common(2), ("", 0), ("", 0)]
        if rows < max(SMALLEST_REPORTED_COUNT, 3 * rarer):
            return {}
        exact = values.copy()
        exact[self.bounds] = np.nan
        spread = Spread.of(self.texts.by_row(exact))
        end = missing_end(spread, rows, [*known, *values[self.bounds].tolist()])
        if end == "low":
            return {word: _below(spread.values[spread.values > 0][0])}
        return {word: _above(spread.values[-1])} if end else {}


def _times_apart(ours: Spread, factor: float, theirs: Spread) -> float:
    """The ratio of the larger median to the smaller, with ours multiplied by `factor`."""
    (mine,), (other,) = (each.at(each.recorded // 2) for each in (ours, theirs))
    low, high = sorted((factor * mine, other))
    return high / low if low > 0 else np.inf


def _below(lowest: float) -> float:
    return float(f"{lowest / 2:.2g}")


def _above(highest: float) -> float:
    return float(f"{highest * 1.1:.2g}")
