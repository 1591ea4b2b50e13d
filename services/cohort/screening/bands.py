"""Keep a variable and its bands, such as age and age group, from both being chosen.

Either may be the better feature, so both stay candidates, and the ranking decides between them.
"""

from collections.abc import Collection

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.screening.recodings import is_banding, varies_enough
from featpick.services.columns.spread import Spread
from featpick.services.numerics.arrays import Bools, Floats, Ints

_MOST_BANDS = 20
_MOST_ROWS = 20_000
_ROWS_COMPARED = 40  # on each side of a cut; enough to rule out nearly every other feature


class Bands:
    """Which features cut another into stretches. It never looks at the outcome.

    A feature is examined when a ranking first reaches it, so a wide table costs little.
    """

    def __init__(self, cohort: Cohort) -> None:
        self._values = cohort.values[:: cohort.n_rows // _MOST_ROWS + 1]
        self._categories = list(cohort.levels)
        self._sources: dict[int, set[int]] = {}
        self._flags: set[int] = set()

    def outranked(
        self, order: Ints, depth: int, given: Collection[int], spared: Collection[int]
    ) -> Bools:
        """Which of `order` recode a feature that is `given`, or that comes earlier and stays.

        The search ends once `depth` features stay. Those in `spared` always stay.
        """
        found = np.zeros(len(order), bool)
        chosen, banded, finely_banded = set[int](), set[int](), set[int]()
        for place, feature in enumerate([*given, *order.tolist()], -len(given)):
            if len(chosen) >= depth + len(given):
                break
            sources = self._sources_of(feature)
            is_flag = feature in self._flags  # two flags, as for low and high, say different things
            shared = sources & (finely_banded if is_flag else banded)
            if place >= 0 and feature not in spared:
                found[place] = bool(feature in banded or sources & chosen or shared)
            if place < 0 or not found[place]:
                chosen.add(feature)
                banded |= sources
                finely_banded |= set() if is_flag else sources
        return found

    def _sources_of(self, feature: int) -> set[int]:
        if feature not in self._sources:
            is_dense = feature < self._values.shape[1]
            self._sources[feature] = self._found_sources(feature) if is_dense else set()
        return self._sources[feature]

    def _found_sources(self, feature: int) -> set[int]:
        bands = self._values[:, feature]
        spread = Spread.of(bands)
        if spread.distinct > _MOST_BANDS or not varies_enough(spread):
            return set()
        if spread.distinct == 2:
            self._flags.add(feature)
        ours, theirs = (
            self._values[np.flatnonzero(bands == band)[:_ROWS_COMPARED]]
            for band in spread.values[np.argsort(spread.counts)[-2:]]
        )
        low, high = np.fmin.reduce, np.fmax.reduce
        apart = (high(ours) < low(theirs)) | (high(theirs) < low(ours))
        apart[[feature, *self._categories]] = False
        return {j for j in np.flatnonzero(apart).tolist() if _cuts(bands, self._values[:, j])}


def _cuts(bands: Floats, source: Floats) -> bool:
    """Whether the bands cover separate stretches of the source, in most rows that have either."""
    both = ~(np.isnan(bands) | np.isnan(source))
    if 2 * both.sum() <= np.count_nonzero(~(np.isnan(bands) & np.isnan(source))):
        return False
    return is_banding(source[both], bands[both], Spread.of(bands[both]).distinct)
