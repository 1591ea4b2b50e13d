"""Find the features that all but equal a continuous outcome."""

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.screening.recodings import followers, is_banding, rank_correlation
from featpick.services.cohort.sources.base import SetAside
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.numerics.arrays import Floats, Ints

_COPY = 0.995  # Spearman's correlation; an earlier measurement of the same thing stays below it
_MOSTLY_EQUAL = 0.9


def like_the_outcome(cohort: Cohort, rows: Ints, values: Floats) -> dict[int, bool]:
    """Each feature that follows `values`, and whether it copies, rescales or bands them."""
    found = {}
    for name, _ in followers(cohort, rows, [SetAside("", values, False, "late")]):
        feature = cohort.names.index(name)
        ours, theirs = values[rows], cohort.column(feature)[rows]
        ours, theirs = ours[~np.isnan(theirs)], theirs[~np.isnan(theirs)]
        distinct = Spread.of(theirs).distinct
        is_coarse = feature in cohort.levels or distinct <= FEW_VALUES
        found[feature] = bool(
            (
                is_coarse
                and (is_banding(ours, theirs, distinct) or 2 * distinct > len(np.unique(ours)))
            )
            or np.mean(ours == theirs) >= _MOSTLY_EQUAL
            or abs(rank_correlation(ours, theirs)) >= _COPY
        )
    return found
