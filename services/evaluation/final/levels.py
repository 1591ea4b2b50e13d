"""Whether a feature is described by levels or as a quantity, and what its levels are called."""

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.results.model_tables import CODE_LEVELS
from featpick.services.tables.numbers import spell_number


def is_code(cohort: Cohort, feature: int) -> bool:
    return bool(feature >= cohort.values.shape[1])


def common_levels(cohort: Cohort, feature: int) -> dict[str, float] | None:
    """The stored value of each level that 11 rows share, commonest first; None for a quantity."""
    column = cohort.column(feature)
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    labels = CODE_LEVELS if is_code(cohort, feature) else cohort.levels.get(feature)
    if labels is None and len(values) > 2:
        return None
    common = np.argsort(-counts, kind="stable")[: np.sum(counts >= SMALLEST_REPORTED_COUNT)]
    return {
        labels[int(value)] if labels else spell_number(value): value
        for value in values[common].tolist()
    }
