"""Keep two codings of one variable from both being chosen: age and age group, or kg and pounds.

Either may be the better feature, so both stay candidates, and the ranking decides between them.
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.screening.recodings import (
    is_banding,
    is_one_to_one,
    keeps_order,
    varies_enough,
)
from featpick.services.columns.spread import Spread
from featpick.services.numerics.arrays import Bools, Floats, Ints

_MOST_BANDS = 20
_MOST_ROWS = 20_000
_ROWS_COMPARED = 40  # on each side of a cut; enough to rule out nearly every other feature
_STEPS = 256  # from one sampled row to the next; a multiple of 64
_LINEAR = 0.999  # Pearson's correlation
_BLOCK = 1024


class Codings:
    """Which features recode another, or cut it into bands. It never looks at the outcome.

    A feature is examined when a ranking first reaches it, so a wide table costs little.
    """

    def __init__(self, cohort: Cohort) -> None:
        self._values = cohort.values[:: cohort.n_rows // _MOST_ROWS + 1]
        self._categories = set(cohort.levels)
        self._path = np.resize(np.random.default_rng(0).permutation(len(self._values)), _STEPS + 1)
        self._sources: dict[int, set[int]] = {}
        self._usuals: dict[int, int] = {}
        self._flags: set[int] = set()

    def outranked(
        self, order: Ints, depth: int, given: Collection[int], spared: Collection[int]
    ) -> Bools:
        """Which of `order` recode a feature that is `given`, or that comes earlier and stays.

        The search ends once `depth` features stay. Those in `spared` always stay.
        """
        found = np.zeros(len(order), bool)
        chosen, coded, finely_coded = set[int](), set[int](), set[int]()
        for place, feature in enumerate([*given, *order.tolist()], -len(given)):
            if len(chosen) >= depth + len(given):
                break
            sources = self._sources_of(feature)
            is_flag = feature in self._flags  # two flags, as for low and high, say different things
            shared = sources & (finely_coded if is_flag else coded)
            if place >= 0 and feature not in spared:
                found[place] = bool(feature in coded or sources & chosen or shared)
            if place < 0 or not found[place]:
                chosen.add(feature)
                coded |= sources
                finely_coded |= set() if is_flag else sources
        return found

    def usual_first(self, order: Ints, depth: int, spared: Collection[int]) -> Ints:
        """`order`, with each of its first `depth` swapped for the usual one of its equivalents.

        Between kilograms and pounds only rounding decides, and so folds would differ for nothing.
        """
        order = order.copy()
        for place in range(min(depth, len(order))):
            feature = int(order[place])
            if feature not in spared and (usual := self._usual(feature)) != feature:
                for later in place + np.flatnonzero(order[place:] == usual):
                    order[place], order[later] = usual, feature
        return order

    def _usual(self, feature: int) -> int:
        """Of the features that no model could tell from this one, the finest, or else the first."""
        if feature not in self._usuals:
            same = [j for j in self._sources_of(feature) if self._are_equivalent(feature, j)]
            self._usuals[feature] = min(feature, *same, key=self._coarseness) if same else feature
        return self._usuals[feature]

    def _coarseness(self, feature: int) -> tuple[int, int]:
        return -Spread.of(self._values[:, feature]).distinct, feature

    def _are_equivalent(self, feature: int, source: int) -> bool:
        ours, theirs = self._values[:, feature], self._values[:, source]
        recorded = ~np.isnan(ours)
        if feature not in self._sources_of(source) or np.any(recorded == np.isnan(theirs)):
            return False
        if feature in self._flags or self._categories.issuperset((feature, source)):
            return True
        is_linear = abs(np.corrcoef(ours[recorded], theirs[recorded])[0, 1]) >= _LINEAR
        return bool(is_linear) and self._categories.isdisjoint((feature, source))

    def _sources_of(self, feature: int) -> set[int]:
        """The other features that this one could be computed from."""
        if feature not in self._sources:
            is_dense = feature < self._values.shape[1]
            self._sources[feature] = self._found_sources(feature) if is_dense else set()
        return self._sources[feature]

    def _found_sources(self, feature: int) -> set[int]:
        values = self._values[:, feature]
        spread = Spread.of(values)
        if not varies_enough(spread):
            return set()
        if spread.distinct == 2:
            self._flags.add(feature)
        is_coarse = feature in self._categories or spread.distinct <= _MOST_BANDS
        others = self._apart(values, spread) if is_coarse else self._moving_with(values)
        return {
            other
            for other in self._recorded_with(feature, others).tolist()
            if other != feature
            and _recodes(values, self._values[:, other], is_coarse, other in self._categories)
        }

    def _recorded_with(self, feature: int, others: Ints) -> Ints:
        """Those that share with it most of the rows in which either is recorded."""
        ours, theirs = self._recorded[feature], self._recorded[others]
        both, either = (
            np.bitwise_count(each).sum(axis=1) for each in (ours & theirs, ours | theirs)
        )
        return others.compress(2 * both > either)

    @cached_property
    def _recorded(self) -> Ints:
        """A bit for each row, as (columns, bytes)."""
        return np.packbits(~np.isnan(self._values.T), axis=1)

    def _apart(self, values: Floats, spread: Spread) -> Ints:
        """The features in which the rows of the two commonest `values` do not overlap."""
        first, second = (values == each for each in spread.values[np.argsort(spread.counts)[-2:]])
        features = self._moving_with(np.where(first | second, values, np.nan))
        ours, theirs = (
            self._values[np.ix_(np.flatnonzero(rows)[:_ROWS_COMPARED], features)]
            for rows in (first, second)
        )
        low, high = np.fmin.reduce, np.fmax.reduce
        return features.compress((high(ours) < low(theirs)) | (high(theirs) < low(ours)))

    def _moving_with(self, values: Floats) -> Ints:
        """The features that, over the sampled steps, never oppose `values` or never join it."""
        up, down = _rises_and_falls(values[self._path][None])
        rises, falls = self._steps
        opposes = ((rises & down) | (falls & up)).any(axis=0)
        joins = ((rises & up) | (falls & down)).any(axis=0)
        return np.flatnonzero(~(opposes & joins))

    @cached_property
    def _steps(self) -> Ints:
        columns = self._values.T
        blocks = (columns[at : at + _BLOCK, self._path] for at in range(0, len(columns), _BLOCK))
        return np.concatenate([_rises_and_falls(block) for block in blocks], axis=2)


def _rises_and_falls(columns: Floats) -> Ints:
    """A bit for each step down each column, as (rises or falls, 64-bit words, columns)."""
    before, after = columns[:, :-1], columns[:, 1:]
    bits = np.packbits([after > before, after < before], axis=2)
    return np.ascontiguousarray(np.ascontiguousarray(bits).view(np.uint64).swapaxes(1, 2))


def _recodes(values: Floats, source: Floats, is_coarse: bool, source_is_category: bool) -> bool:
    """Whether the values follow from the source, in the rows that have both."""
    both = ~(np.isnan(values) | np.isnan(source))
    values, source = values[both], source[both]
    if source_is_category:
        return is_coarse and is_one_to_one(values, source)
    if is_coarse:
        return is_banding(source, values, Spread.of(values).distinct)
    is_measured_twice = 0.5 <= np.mean(values == source) < 1
    is_fine = Spread.of(source).distinct > _MOST_BANDS
    return is_fine and not is_measured_twice and keeps_order(values, source)
