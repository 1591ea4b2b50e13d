"""Find the patient numbers that start again at each site, and so identify nobody alone."""

import heapq
from dataclasses import replace

import numpy as np

from featpick.services.columns.labels import Labels
from featpick.services.columns.likeness import (
    FEW_ROWS_EACH,
    Probe,
    Repeats,
    share_anything,
    with_alike,
)
from featpick.services.columns.quantities import Quantity
from featpick.services.numerics.arrays import Floats, Ints

_FEWEST_NUMBERS, _MOST_NUMBERS = 5, 2000  # at a site
_FEWEST_PATIENTS = 30
_MOST_SITES = 1000
_LARGEST_SITE = 0.6  # of the rows; beyond that, its numbers mark alike rows by themselves
_MOST_TRIED = 4  # columns of numbers
_FILLED = 0.6  # of each site's run of numbers; patients drop out
_UNEVEN = 2  # two rows are one patient's this much more often than equal shares would give
_NEARLY_EMPTY = 10  # pairs of a site and a number, to each row


class SiteNumbers:
    """Is shown a table's columns, and then pairs the numbered ones with those that have levels."""

    def __init__(self, rows: Ints | slice) -> None:
        self._rows = rows
        self._numbered: list[tuple[int, str, Floats]] = []  # a heap
        self._sites: dict[str, Floats] = {}

    def add_numbers(self, name: str, column: Quantity | Labels) -> None:
        """Keep it if it runs from 1, 101 or `P01`, and the first number is among the commoner."""
        if isinstance(column, Labels):
            counts = column.counts
            if not (len(counts) and column.keys[0].endswith("1")):
                return
        elif column.low % 100 == 1 and _FEWEST_NUMBERS <= column.high - column.low < _MOST_NUMBERS:
            if not column.sketch.is_whole:
                return
            counts = column.spread.counts
        else:
            return
        if _FEWEST_NUMBERS < len(counts) <= _MOST_NUMBERS and 2 * counts[:3].mean() > counts.mean():
            heapq.heappush(self._numbered, (len(counts), name, column.values[self._rows]))
            if len(self._numbered) > _MOST_TRIED:
                heapq.heappop(self._numbered)

    def add_site(self, name: str, column: Quantity | Labels) -> None:
        """A column that is set aside as the site. Any feature of a few values is tried too."""
        self._sites[name] = column.values[self._rows]

    def found(self, probes: list[Probe], distinct: dict[str, int]) -> dict[str, Repeats]:
        """The column, if any, that marks alike rows together with another.

        A number must mean nothing from one site to the next, as a grade or a region would.
        `distinct` is about how many values each of the probes has.
        """
        for count, name, values in sorted(self._numbered, reverse=True):
            fewest = len(values) / (FEW_ROWS_EACH * count)
            most = min(_MOST_SITES, _NEARLY_EMPTY * len(values) / count)
            others = [probe for probe in probes if probe.name != name]
            sites = {p.name: p.values for p in others if fewest <= distinct[p.name] <= most}
            pairs = {
                site: Repeats(members, True)
                for site, levels in (sites | self._sites).items()
                if (members := _paired(levels, values)) is not None
            }
            for site, repeats in with_alike({}, set(), pairs, others).items():  # the best first
                rest = [probe for probe in others if probe.name != site]
                if not share_anything(values, repeats.members, rest):
                    return {name: replace(repeats, within=site)}
        return {}


def _paired(sites: Floats, numbers: Floats) -> Floats | None:
    """One value for each site and number; None unless each site has a run of a few rows each."""
    known = ~(np.isnan(sites) | np.isnan(numbers))
    levels, site = np.unique(sites[known], return_inverse=True)
    if not 1 < len(levels) <= _MOST_SITES or np.bincount(site).max() > _LARGEST_SITE * len(site):
        return None
    place = (numbers[known] - numbers[known].min()).astype(np.intp)
    width = int(place.max()) + 1
    rows = np.bincount(site * width + place, minlength=len(levels) * width).reshape(-1, width)
    runs, patients = width - (rows[:, ::-1] > 0).argmax(axis=1), np.count_nonzero(rows)
    if patients < max(_FEWEST_PATIENTS, _FILLED * runs.sum()) or np.median(runs) < _FEWEST_NUMBERS:
        return None
    if np.square(rows / len(place)).sum() * patients > _UNEVEN:
        return None
    if not 1.5 <= len(place) / patients <= FEW_ROWS_EACH:
        return None
    members = np.full(len(numbers), np.nan)
    members[known] = site * width + place
    return members
