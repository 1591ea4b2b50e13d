"""Find the columns that say who the patient is, by their names or by their rows' likeness."""

import heapq
import re
import zlib
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import numpy as np

from featpick.services.columns import identifier_forms, name_hints
from featpick.services.columns.columns import Column, Unusable
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.labels import Labels
from featpick.services.columns.likeness import (
    FEW_ROWS_EACH,
    FEWEST_PAIRS,
    Probe,
    Repeats,
    with_alike,
)
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.roles import Role, has_few_rows_each, runs_from_one
from featpick.services.columns.site_numbers import SiteNumbers
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.tables.table import Table

_MOST_PROBES = 64
_FEWEST_PATIENTS = 15
_UNEVEN = 4  # two rows share a diagnosis this much more often than equal shares would give
_LARGEST_SHARE, _LARGEST = 0.125, 6  # of the rows; and of few values, times an equal share
_SHAPED = 100  # distinct values, enough to tell a measurement by its peak
_IDENTIFYING = ("patient", "record", "other")


class PatientFinder:
    """Is shown a table's columns one by one, and then compares the rows that `rows` chooses."""

    def __init__(self, table: Table, rows: Ints | slice) -> None:
        self._table, self._rows = table, rows
        self._named: dict[str, Repeats] = {}
        self._candidates: dict[str, Repeats] = {}
        self._reread: dict[str, Repeats] = {}  # candidates that are not read as written
        self._labels: dict[str, Labels] = {}  # of those that may end in a visit's number
        self._dates: list[str] = []
        self._patients: set[str] = set()  # by their role
        self._fractional: set[str] = set()
        self._probes: list[tuple[int, str, Probe]] = []  # a heap
        self._distinct: dict[str, int] = {}  # of the probes
        self._site_numbers = SiteNumbers(rows)

    def add_column(self, name: str, column: Column, role: Role | None) -> None:
        """A column that identifies patients or records, as its `role` says, or that may do so."""
        if isinstance(column, Unusable):
            self._dates += [name] if column.holds == "dates" else []
        elif role in ("patient", "record"):
            self._add_identifier(name, column)
            self._patients |= {name} if role == "patient" else set()
        elif role in (None, "other", "name", "text", "pairs", "row") or (
            role == "site" and has_few_rows_each(column)
        ):
            self._add_candidate(name, column)
            self._site_numbers.add_numbers(name, column)
        elif role == "site":
            self._site_numbers.add_site(name, column)
        if isinstance(column, Labels) and (role in _IDENTIFYING or name in self._candidates):
            self._labels[name] = column

    def _add_identifier(self, name: str, column: Quantity | Labels) -> None:
        known = identifier_forms.without_filler(column)
        known = identifier_forms.as_written(column) if known is None else known
        self._named[name] = Repeats(known[self._rows], True, is_named=True)
        if (carried := identifier_forms.carried_down(column)) is not None:
            spread = Spread.of(known)
            is_plain = spread.distinct == spread.recorded < len(carried) * 2 / 3
            filled = Repeats(carried[self._rows], True, "carried down")
            (self._named if is_plain else self._reread)[name] = filled

    def _add_candidate(self, name: str, column: Quantity | Labels) -> None:
        if isinstance(column, Quantity):
            if column.is_flag or (
                column.high.is_integer() and column.high - column.low < _FEWEST_PATIENTS - 1
            ):
                return
            if not (column.high.is_integer() and column.sketch.is_whole):
                self._fractional.add(name)
                return
            if _is_plainly_measured(column):
                return
        # What is looked up by a DRG or a postcode is alike too, so there the name decides.
        if column.distinct < _FEWEST_PATIENTS or name_hints.names_a_code_system(name):
            return
        is_issued = isinstance(column, Labels) or _looks_issued(column)
        if _repeats_evenly(column):
            members = identifier_forms.as_written(column)[self._rows]
            self._candidates[name] = Repeats(members, is_issued, form=_form(column))
        elif (known := identifier_forms.without_placeholder(column)) is not None:
            self._add_reread(name, Repeats(known, is_issued))
        if is_issued and (carried := identifier_forms.carried_down(column)) is not None:
            self._add_reread(name, Repeats(carried, True, "carried down"))

    def _add_reread(self, name: str, repeats: Repeats) -> None:
        """`repeats` covers all of the table's rows."""
        counts = Spread.of(repeats.members).counts
        if len(counts) >= _FEWEST_PATIENTS and _are_even(counts, _LARGEST_SHARE):
            self._reread[name] = replace(repeats, members=repeats.members[self._rows])

    def add_feature(self, name: str, column: Quantity | Labels, values: Floats) -> None:
        """A column to compare rows by; `values` are its chosen rows', and are not copied.

        Of a wide table's columns, those are kept that their own values draw, not their names.
        """
        is_category = isinstance(column, Labels)
        content = column.levels[:9] if isinstance(column, Labels) else (column.low, column.high)
        lot = zlib.crc32(repr(content).encode())
        if len(self._probes) == _MOST_PROBES:
            if lot <= self._probes[0][0]:
                return
            heapq.heappop(self._probes)
        self._distinct[name] = (column.sketch if isinstance(column, Quantity) else column).distinct
        is_many_valued = not is_category and self._distinct[name] > FEW_VALUES
        heapq.heappush(self._probes, (lot, name, Probe(name, values, is_category, is_many_valued)))

    def found(self) -> dict[str, Repeats]:
        """The known identifiers, and the candidates that mark alike rows which those do not."""
        probes = [probe for *_, probe in sorted(self._probes)]
        patients = {name for name in self._patients if not _is_named_as_a_site(name)}
        if any(self._named[name].any for name in patients):  # so a hospital number is the site's
            for known in (self._named, self._candidates):
                for name in [*filter(_is_named_as_a_site, known)]:
                    del known[name]
        found = with_alike(self._named, patients, self._candidates, probes)
        if not any(self._named[name].any for name in patients - self._reread.keys()):
            self._reread_labels_and_dates(found)
        found = with_alike(found, set(found), self._reread, probes)
        if not any(each.any for each in found.values()):
            found |= self._site_numbers.found(probes, self._distinct)
        if not found:  # a number like 3.0142, or a weight that is copied to each of its rows
            fractions = {
                probe.name: Repeats(probe.values.copy(), False, form="amount")
                for probe in probes
                if probe.name in self._fractional and _repeats_for_few_rows(probe)
            }
            found = with_alike({}, set(), fractions, probes)
        return found | {
            name: each
            for name, each in self._candidates.items()
            if each.is_identifier
            and name not in found
            and any(_same_groups(each.members, other.members) for other in found.values())
        }

    def _reread_labels_and_dates(self, found: Collection[str]) -> None:
        for name, column in self._labels.items():
            is_identifier = name in found or name not in self._candidates
            if is_identifier and (stems := identifier_forms.stems(column)) is not None:
                self._add_reread(name, Repeats(stems, True, "stem"))
        for name in self._dates:
            self._add_reread(
                name, Repeats(identifier_forms.dates(self._table.columns[name]), False)
            )


def _is_named_as_a_site(name: str) -> bool:
    return name_hints.identified(name) == "site"


def _form(column: Quantity | Labels) -> Literal["issued", "words", "amount"]:
    if isinstance(column, Quantity):
        return "amount" if column.high < 1000 and not column.spread.is_consecutive else "issued"
    sample = column.keys[:: column.distinct // 200 + 1]
    return "words" if 2 * sum(not re.search(r"\d", k) for k in sample) > len(sample) else "issued"


def _repeats_evenly(column: Quantity | Labels) -> bool:
    if isinstance(column, Labels):
        return _are_even(column.counts, _LARGEST_SHARE)
    is_numbered = runs_from_one(column.spread)  # one of a few patients may have many of the rows
    return _are_even(
        column.spread.counts, max(_LARGEST_SHARE, is_numbered * _LARGEST / column.distinct)
    )


def _are_even(counts: Ints, largest_share: float) -> bool:
    """Whether values repeat, and none is much commoner than the others."""
    rows = int(counts.sum())
    if rows - len(counts) < FEWEST_PAIRS or counts.max() > largest_share * rows:
        return False
    return float(np.square(counts / rows).sum()) * len(counts) <= _UNEVEN


def _repeats_for_few_rows(probe: Probe) -> bool:
    values = probe.values
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    column = Quantity(values, low, high, FeatureDefinition(name=probe.name))
    if _is_plainly_measured(column) or column.distinct < _FEWEST_PATIENTS:  # a sample may tell
        return False
    return column.recorded <= FEW_ROWS_EACH * column.distinct and _repeats_evenly(column)


def _is_plainly_measured(column: Quantity) -> bool:
    """Two rows are about as likely to share a measurement as to be one step apart."""
    spread = column.sketch if column.high - column.low < 1000 else column.spread
    if not spread.looks_measured or _is_numbered_from_one(column):
        return False
    counts, gaps = spread.counts, spread.values[1:] - spread.values[:-1]
    one_step_apart = int((counts[1:] * counts[:-1]).dot(gaps < 1.01 * gaps.item(gaps.argmin())))
    return int(counts.dot(counts - 1)) <= 1.5 * one_step_apart + 2 * FEWEST_PAIRS


def _looks_issued(column: Quantity) -> bool:
    """Whether numbers that mark patients are no measurement of them, as a height would be.

    A measurement of a few patients has no telling shape, so small numbers must run evenly from 1.
    """
    spread = column.spread
    if runs_from_one(spread) or (column.low >= 1e3 and column.high >= 1e7):
        return True
    has_a_shape = column.high >= 1000 or spread.is_consecutive or spread.distinct >= _SHAPED
    return has_a_shape and not spread.looks_measured


def _is_numbered_from_one(column: Quantity | Labels) -> bool:
    return isinstance(column, Quantity) and column.low == 1 and column.spread.is_consecutive


def _same_groups(ours: Floats, theirs: Floats) -> bool:
    both = ~(np.isnan(ours) | np.isnan(theirs))
    groups = Spread.of(ours[both]).distinct
    if not _FEWEST_PATIENTS <= groups == Spread.of(theirs[both]).distinct:
        return False
    return len(np.unique(ours[both] + 1j * theirs[both])) == groups
