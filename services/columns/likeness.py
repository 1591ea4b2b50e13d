"""Find the column that says who the patient is, from how alike the rows that share a value are."""

import heapq
import re
import zlib
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np

from featpick.services.columns import derivations, name_hints
from featpick.services.columns.columns import Column, Unusable
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.labels import Labels
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.roles import Role, has_few_rows_each, runs_from_one
from featpick.services.columns.row_digests import canonical_order
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.common.notices import Notice
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.spec.lines import as_yaml

_FEWEST_PATIENTS = 15
_FEWEST_PAIRS, _MOST_PAIRS = 15, 600
_MOST_PROBES, _MOST_CANDIDATES = 64, 100
_UNEVEN = 4  # two rows share a diagnosis this much more often than equal shares would give
_LARGEST_SHARE, _LARGEST = 0.125, 6  # of the rows; and of few values, times an equal share
_FEW_ROWS_EACH = 20
_SHAPED = 100  # distinct values, enough to tell a measurement by its peak
_ENOUGH = 1.8  # nearly two features that never differ, or more that differ less than by chance
_ENOUGH_FOR_A_MEASUREMENT = 2.5  # a score is tied to another of the same questionnaire
_STEADY = 0.8  # of the pairs of one patient's rows, that are close in a feature which is fixed
_FEWEST_SPLIT, _SPLIT = 3, 0.2  # pairs of one patient's rows, and their share


@dataclass(frozen=True)
class Repeats:
    """A column whose repeated values keep rows together."""

    members: Floats  # a number for each row's value; NaN if it has none
    is_identifier: bool  # or else a measurement that is constant for each patient
    carried_down: bool  # whether blank cells took the value above them
    is_named: bool = False  # whether it was known without comparing rows
    form: Literal["issued", "words", "amount"] = "issued"  # the last two may well be features

    @property
    def any(self) -> bool:
        spread = Spread.of(self.members)
        return spread.distinct < spread.recorded

    def notice(self, name: str) -> Notice:
        found = f"Some rows share a value of {name!r}"
        if self.carried_down:
            found = f"{name!r} is written on the first of several rows, and was carried down"
        elif not self.is_named:
            found = f"Rows that share a value of {name!r} are far more alike than chance"
        message = f"{found}; those rows were kept in the same fold."
        remedy = f"dictionary: {{{as_yaml(name)}: {{identifier: none}}}}"
        return Notice(code="repeated_patients", message=message, remedy=remedy)


@dataclass(frozen=True)
class _Probe:
    name: str
    values: Floats
    is_category: bool
    is_many_valued: bool


class PatientFinder:
    """Is shown a table's columns one by one, and then compares the rows that `rows` chooses."""

    def __init__(self, rows: Ints | slice) -> None:
        self._rows = rows
        self._named: dict[str, Repeats] = {}
        self._candidates: dict[str, Repeats] = {}
        self._patients: set[str] = set()  # by their role
        self._fractional: set[str] = set()
        self._probes: list[tuple[int, str, _Probe]] = []  # a heap

    def add_column(self, name: str, column: Column, role: Role | None) -> None:
        """A column that identifies patients or records, as its `role` says, or that may do so."""
        if isinstance(column, Unusable):
            return
        if role in ("patient", "record"):
            self._add_identifier(name, column)
            self._patients |= {name} if role == "patient" else set()
        elif role in (None, "other", "name", "text", "pairs", "row") or (
            role == "site" and has_few_rows_each(column)
        ):
            self._add_candidate(name, column)

    def _add_identifier(self, name: str, column: Quantity | Labels) -> None:
        self._named[name] = Repeats(column.values[self._rows], True, False, is_named=True)
        if _is_written_once(column):
            filled = Repeats(_carried_down(column.values)[self._rows], True, True)
            is_plain = 3 * column.recorded < 2 * len(column.values)
            (self._named if is_plain else self._candidates)[name] = filled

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
        if column.distinct < _FEWEST_PATIENTS:
            return
        if _is_written_once(column) and not (
            isinstance(column, Quantity) and column.spread.looks_measured
        ):
            self._candidates[name] = Repeats(_carried_down(column.values)[self._rows], True, True)
        elif _repeats_evenly(column):
            is_identifier = isinstance(column, Labels) or _looks_issued(column)
            self._candidates[name] = Repeats(
                column.values[self._rows], is_identifier, False, form=_form(column)
            )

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
        is_many_valued = isinstance(column, Quantity) and column.sketch.distinct > FEW_VALUES
        heapq.heappush(self._probes, (lot, name, _Probe(name, values, is_category, is_many_valued)))

    def found(self) -> dict[str, Repeats]:
        """The known identifiers, and the candidates that mark alike rows which those do not."""
        probes = [probe for *_, probe in sorted(self._probes)]
        patients = {name for name in self._patients if not _is_named_as_a_site(name)}
        if any(self._named[name].any for name in patients):  # so a hospital number is the site's
            for known in (self._named, self._candidates):
                for name in [*filter(_is_named_as_a_site, known)]:
                    del known[name]
        found = _with_alike(self._named, patients, self._candidates, probes)
        if not found:  # a number like 3.0142, or a weight that is copied to each of its rows
            fractions = {
                probe.name: Repeats(probe.values.copy(), False, False, form="amount")
                for probe in probes
                if probe.name in self._fractional and _repeats_for_few_rows(probe)
            }
            found = _with_alike({}, set(), fractions, probes)
        return found | {
            name: each
            for name, each in self._candidates.items()
            if each.is_identifier
            and name not in found
            and any(_same_groups(each.members, other.members) for other in found.values())
        }


def _with_alike(
    named: dict[str, Repeats],
    patients: set[str],
    candidates: dict[str, Repeats],
    probes: list[_Probe],
) -> dict[str, Repeats]:
    """`named`, and then each candidate, best first, that marks alike rows which are still apart.

    None may cut across a better one, or across those of `named` that identify `patients`.
    """
    found = dict(named)
    if not (candidates and probes):
        return found
    order = canonical_order([probe.values for probe in probes])
    left, evidence = {}, {}
    for name, each in _likeliest(candidates, probes, order).items():
        others = [probe for probe in probes if probe.name != name]
        if _likeness(each, order, others, [known.members for known in named.values()]):
            left[name], evidence[name] = _without_derived(each, others)
    while left:
        known = [each.members for each in found.values()]
        better = [each.members for n, each in found.items() if n in patients or n not in named]
        scores = {
            name: _likeness(each, order, evidence[name], known) * (1 + each.is_identifier)
            for name, each in left.items()
            if not any(_cuts_across(each.members, theirs) for theirs in better)
        }
        left = {name: each for name, each in left.items() if scores.get(name)}
        if left:
            best = max(left, key=scores.__getitem__)
            found[best] = left.pop(best)
    return found


def _without_derived(candidate: Repeats, probes: list[_Probe]) -> tuple[Repeats, list[_Probe]]:
    """The probes that are evidence about it. A number that others give is no identifier."""
    derived: set[str] = set()
    if candidate.form == "amount":
        numbers = {probe.name: probe.values for probe in probes if probe.is_many_valued}
        if derived := derivations.sources(candidate.members, numbers):
            candidate = replace(candidate, is_identifier=False)
    categories = {probe.name: probe.values for probe in probes if probe.is_category}
    derived |= derivations.recodings(candidate.members, categories)
    return candidate, [probe for probe in probes if probe.name not in derived]


def _cuts_across(ours: Floats, theirs: Floats) -> bool:
    """Whether rows that share their value often differ in ours."""
    both = np.flatnonzero(~(np.isnan(ours) | np.isnan(theirs)))
    pairs = len(both) - Spread.of(theirs[both]).distinct
    split = pairs - (len(both) - len(np.unique(ours[both] + 1j * theirs[both])))
    return split >= max(_FEWEST_SPLIT, _SPLIT * pairs)


def _is_named_as_a_site(name: str) -> bool:
    return name_hints.identified(name) == "site"


def _form(column: Quantity | Labels) -> Literal["issued", "words", "amount"]:
    if isinstance(column, Quantity):
        return "amount" if column.high < 1000 and not column.spread.is_consecutive else "issued"
    sample = column.keys[:: column.distinct // 200 + 1]
    return "words" if 2 * sum(not re.search(r"\d", k) for k in sample) > len(sample) else "issued"


def _likeliest(
    candidates: dict[str, Repeats], probes: list[_Probe], order: Ints
) -> dict[str, Repeats]:
    """Of very many candidates, those in which a row most often equals its nearest neighbour."""
    if len(candidates) <= _MOST_CANDIDATES:
        return dict(candidates)
    rows = order[:20_000]
    points = np.array([probe.values[rows] for probe in probes])
    points -= _mean_and_variance(points)[0][:, None]
    points = np.nan_to_num(points)
    points /= np.maximum(points.std(axis=1, keepdims=True), 1e-300)
    distances = np.square(points).sum(axis=0) - 2 * points[:, :300].T @ points
    np.fill_diagonal(distances, np.inf)
    ours, nearest = rows[:300], rows[distances.argmin(axis=1)]

    def matches(name: str) -> int:
        members = candidates[name].members
        return int(np.count_nonzero(members[ours] == members[nearest]))

    return {
        name: candidates[name] for name in heapq.nlargest(_MOST_CANDIDATES, candidates, matches)
    }


def _is_written_once(column: Quantity | Labels) -> bool:
    """Whether values that never repeat are followed by blanks, as merged cells are."""
    values = column.values
    return (
        column.distinct == column.recorded <= len(values) - _FEWEST_PAIRS and values[0] == values[0]
    )


def _carried_down(values: Floats) -> Floats:
    written = np.where(np.isnan(values), 0, np.arange(len(values)))
    return values[np.maximum.accumulate(written)]


def _repeats_evenly(column: Quantity | Labels) -> bool:
    counts = column.counts if isinstance(column, Labels) else column.spread.counts
    rows = column.recorded
    is_even = float(np.square(counts / rows).sum()) * column.distinct <= _UNEVEN
    if counts.max() > _LARGEST_SHARE * rows:  # as one of a few numbered patients may well have
        is_even &= isinstance(column, Quantity) and runs_from_one(column.spread)
        is_even &= bool(counts.max() * column.distinct <= _LARGEST * rows)
    return rows - column.distinct >= _FEWEST_PAIRS and is_even


def _repeats_for_few_rows(probe: _Probe) -> bool:
    values = probe.values
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    column = Quantity(values, low, high, FeatureDefinition(name=probe.name))
    if _is_plainly_measured(column) or column.distinct < _FEWEST_PATIENTS:  # a sample may tell
        return False
    return column.recorded <= _FEW_ROWS_EACH * column.distinct and _repeats_evenly(column)


def _is_plainly_measured(column: Quantity) -> bool:
    """Two rows are about as likely to share a measurement as to be one step apart."""
    spread = column.sketch if column.high - column.low < 1000 else column.spread
    if not spread.looks_measured or _is_numbered_from_one(column):
        return False
    counts, gaps = spread.counts, spread.values[1:] - spread.values[:-1]
    one_step_apart = int((counts[1:] * counts[:-1]).dot(gaps < 1.01 * gaps.item(gaps.argmin())))
    return int(counts.dot(counts - 1)) <= 1.5 * one_step_apart + 2 * _FEWEST_PAIRS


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


def _likeness(candidate: Repeats, order: Ints, probes: list[_Probe], known: list[Floats]) -> float:
    """How much more alike rows of one value are than rows of adjacent values; 0 if not by far.

    Comparing with the adjacent value tells an identifier from a measurement, whose neighbours are
    just as alike. Each feature adds up to 1: the distance saved, as a share of that between any two
    rows. Pairs that a `known` identifier joins, and copied rows, are no evidence.
    """
    members = candidate.members
    order = order[~np.isnan(members[order])]
    ranked = order[np.argsort(members[order], kind="stable")]
    spread = Spread.of(members[order])
    ends = spread.counts.cumsum()
    places = np.flatnonzero(np.diff(members[ranked]) == 0)
    for identifier in known:
        places = places[identifier[ranked[places]] != identifier[ranked[places + 1]]]
    places = places[:: len(places) // _MOST_PAIRS + 1]
    if len(places) < _FEWEST_PAIRS or not probes:
        return 0.0
    adjacent = (ends.searchsorted(places, "right") + 1) % len(ends)
    partners = (
        ranked[places + 1],
        ranked[ends[adjacent] - 1 - places % spread.counts[adjacent]],
        order[places],
    )
    same, beside, anywhere = (
        np.array([probe.values[ranked[places]] - probe.values[rows] for probe in probes])
        for rows in partners
    )
    # A feature that rises or falls with the candidate is another coding of it, and no evidence.
    agreements = np.nan_to_num(np.sign(anywhere * (members[ranked[places]] - members[partners[2]])))
    is_coding = np.abs(agreements.sum(axis=1)) > 0.9 * np.abs(agreements).sum(axis=1)
    same, beside, anywhere = np.abs(same), np.abs(beside), np.abs(anywhere)
    differs = (same > 0).any(axis=0)
    if np.count_nonzero(differs) < _FEWEST_PAIRS:
        return 0.0
    is_category = np.array([probe.is_category for probe in probes])
    gains = _gains(same[:, differs], beside, anywhere, is_category) * ~is_coding
    total = float(gains.sum())
    if len(order) > _FEW_ROWS_EACH * spread.distinct:  # a design or a grading is as likely
        is_measured = any(p.is_many_valued for p, gain in zip(probes, gains, strict=True) if gain)
        if not is_measured or total < len(probes) / 4:
            return 0.0
    if candidate.form == "words" and 2 * np.count_nonzero(gains) < len(probes):
        # A diagnosis tells of a few features. A person's name fixes some, such as age or height.
        close = np.count_nonzero(3 * same <= anywhere, axis=1)
        is_steady = (gains > 0) & (
            close >= _STEADY * np.count_nonzero(same + anywhere >= 0, axis=1)
        )
        steady = list(compress(probes, is_steady))
        if len(steady) < 2 or not any(probe.is_many_valued for probe in steady):
            return 0.0
    needed = _ENOUGH if candidate.is_identifier else _ENOUGH_FOR_A_MEASUREMENT
    enough = max(min(needed, 0.4 * max(2, len(probes))), len(probes) / 20)
    return total if total >= enough else 0.0


def _gains(same: Floats, beside: Floats, anywhere: Floats, is_category: Bools) -> Floats:
    """By feature, from (features, pairs) distances; 0 unless it is three standard errors."""
    caps = np.where(is_category, 1, 2 * _mean_and_variance(anywhere)[0])[:, None]
    (near, near_error), (next_to, next_error), (usual, _) = (
        _mean_and_variance(np.minimum(distances, caps)) for distances in (same, beside, anywhere)
    )
    saved = next_to - near
    is_clear = (saved > 3 * np.sqrt(near_error + next_error)) & (saved > usual / 10)
    is_clear &= np.count_nonzero(~np.isnan(same), axis=1) >= _FEWEST_PAIRS
    return np.minimum(
        1, np.divide(saved, usual, out=np.zeros_like(saved), where=is_clear & (usual > 0))
    )


def _mean_and_variance(distances: Floats) -> tuple[Floats, Floats]:
    """Each feature's mean over its recorded pairs, and the variance of that mean."""
    pairs = np.maximum(1, np.count_nonzero(~np.isnan(distances), axis=1))
    mean = np.nansum(distances, axis=1) / pairs
    return mean, np.nansum(np.square(distances - mean[:, None]), axis=1) / pairs**2
