"""Whether the rows that share a value are far more alike than chance, as one patient's are."""

import heapq
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np

from featpick.services.columns import derivations
from featpick.services.columns.row_digests import canonical_order
from featpick.services.columns.spread import Spread
from featpick.services.common.notices import Notice
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.spec.lines import as_yaml

FEWEST_PAIRS, _MOST_PAIRS = 15, 600
_FEWEST_SHARED = 10  # values of a measurement
_MOST_CANDIDATES = 100
FEW_ROWS_EACH = 20
_ENOUGH = 1.8  # nearly two features that never differ, or more that differ less than by chance
_ENOUGH_FOR_A_MEASUREMENT = 2.5  # a score is tied to another of the same questionnaire
_STEADY = 0.8  # the share of same-patient pairs of rows that must agree on a fixed feature
_SLIGHT = 0.3  # a feature or two that stand out by chance
_FEWEST_SPLIT, _SPLIT = 3, 0.2  # pairs of one patient's rows, and their share

Reading = Literal["as written", "carried down", "stem"]


@dataclass(frozen=True)
class Repeats:
    """A column whose repeated values keep rows together."""

    members: Floats  # a number for each row's value; NaN if it has none
    is_identifier: bool  # or else a measurement that is constant for each patient
    reading: Reading = "as written"
    is_named: bool = False  # whether it was known without comparing rows
    form: Literal["issued", "words", "amount"] = "issued"  # the last two may well be features
    within: str | None = None  # the column at each of whose levels the numbers start again

    @property
    def any(self) -> bool:
        spread = Spread.of(self.members)
        return spread.distinct < spread.recorded

    def notice(self, name: str) -> Notice:
        found = f"Some rows share a value of {name!r}"
        if self.reading == "carried down":
            found = f"{name!r} is written on the first of several rows, and was carried down"
        elif self.reading == "stem":
            found = f"Rows whose {name!r} differs only at its end are far more alike than chance"
        elif self.within:
            found = (
                f"Rows that share both {name!r} and {self.within!r} are far more alike than chance"
            )
        elif not self.is_named:
            found = f"Rows that share a value of {name!r} are far more alike than chance"
        message = f"{found}; those rows were kept in the same fold."
        remedy = f"dictionary: {{{as_yaml(name)}: {{identifier: none}}}}"
        return Notice(code="repeated_patients", message=message, remedy=remedy)


@dataclass(frozen=True)
class Probe:
    """A feature that rows are compared by."""

    name: str
    values: Floats
    is_category: bool
    is_many_valued: bool


def with_alike(
    named: dict[str, Repeats],
    patients: set[str],
    candidates: dict[str, Repeats],
    probes: list[Probe],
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


def share_anything(values: Floats, apart: Floats, probes: list[Probe]) -> bool:
    """Whether rows of one value are at all alike, where they differ in `apart`."""
    order = canonical_order([probe.values for probe in probes])
    return _likeness(Repeats(values, False), order, probes, [apart], any_at_all=True) > _SLIGHT


def _without_derived(candidate: Repeats, probes: list[Probe]) -> tuple[Repeats, list[Probe]]:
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


def _likeliest(
    candidates: dict[str, Repeats], probes: list[Probe], order: Ints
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


def _likeness(
    candidate: Repeats,
    order: Ints,
    probes: list[Probe],
    known: list[Floats],
    any_at_all: bool = False,
) -> float:
    """How much more alike rows of one value are than rows of adjacent values; 0 if not by far.

    Comparing with the adjacent value tells an identifier from a measurement, whose neighbours are
    just as alike. Each feature adds up to 1: the distance saved, as a share of that between any two
    rows. Pairs that a `known` identifier joins, and copied rows, are no evidence. With
    `any_at_all` the sum is given however small it is, and other codings of the candidate count.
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
    if len(places) < FEWEST_PAIRS or not probes:
        return 0.0
    # Many pairs at a value or two, as at an assay's floor, are a measurement's own ties.
    is_measurement = candidate.form == "amount" and not candidate.is_identifier
    if is_measurement and np.count_nonzero(spread.counts > 1) < _FEWEST_SHARED:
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
    if np.count_nonzero(differs) < FEWEST_PAIRS:
        return 0.0
    is_category = np.array([probe.is_category for probe in probes])
    is_measured = np.array([probe.is_many_valued for probe in probes])
    gains = _gains(same[:, differs], beside, anywhere, is_category)
    if any_at_all:
        return float(gains.sum())
    gains *= ~is_coding
    if candidate.form == "issued" and candidate.is_identifier:
        gains = np.maximum(
            gains, _ties_gained(same[:, differs], beside) * (is_measured & ~is_coding)
        )
    total = float(gains.sum())
    may_be_a_design = len(order) > FEW_ROWS_EACH * spread.distinct  # or a grading
    if may_be_a_design and (not gains[is_measured].any() or total < len(probes) / 4):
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
    is_clear &= np.count_nonzero(~np.isnan(same), axis=1) >= FEWEST_PAIRS
    return np.minimum(
        1, np.divide(saved, usual, out=np.zeros_like(saved), where=is_clear & (usual > 0))
    )


def _ties_gained(same: Floats, beside: Floats) -> Floats:
    """For a feature that never differs within a value, how often it does between adjacent values.

    Numbers may have been issued in order of height or age, so that adjacent ones are close too.
    """
    within, between = (_mean_and_variance(np.sign(each))[0] for each in (same, beside))
    is_fixed = (within < 0.02) & (np.count_nonzero(same == 0, axis=1) >= FEWEST_PAIRS)
    return np.where(is_fixed & (between > 0.3), between, 0)


def _mean_and_variance(distances: Floats) -> tuple[Floats, Floats]:
    """Each feature's mean over its recorded pairs, and the variance of that mean."""
    pairs = np.maximum(1, np.count_nonzero(~np.isnan(distances), axis=1))
    mean = np.nansum(distances, axis=1) / pairs
    return mean, np.nansum(np.square(distances - mean[:, None]), axis=1) / pairs**2
