"""The cohort's characteristics: how a feature is spread overall, by class and in external data."""

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.small_counts import (
    SMALLEST_REPORTED_COUNT,
    quantiles,
    withheld_levels,
)
from featpick.services.evaluation.final.levels import common_levels
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results.patients import Characteristic, Distribution

_MOST_LEVELS = 8


def characteristic(cohort: Cohort, feature: int) -> Characteristic:
    levels = common_levels(cohort, feature)
    if levels is not None:
        levels = dict(sorted([*levels.items()][:_MOST_LEVELS], key=lambda level: level[1]))
    column = cohort.column(feature)
    categories, names = cohort.outcome.categories, cohort.outcome.category_names
    classes = [column[categories == c] for c in range(len(names))]
    hidden_overall, hidden_by_class = _hidden(classes, levels)
    external = None
    if cohort.external:
        theirs = cohort.external.column(feature)
        external = _distribution(theirs, levels, _hidden([theirs], levels)[0])
    return Characteristic(
        feature=cohort.names[feature],
        overall=_distribution(column, levels, hidden_overall),
        by_class={
            name: _distribution(own, levels, hidden_by_class)
            for name, own in zip(names, classes, strict=True)
            if len(names) > 1
        },
        external=external,
    )


def _hidden(classes: list[Floats], levels: dict[str, float] | None) -> tuple[set[int], set[int]]:
    counts = np.column_stack([_counts(own, levels or {}) for own in classes])
    return withheld_levels(counts[:, None], is_missing=np.arange(len(counts)) == len(counts) - 1)


def _distribution(
    column: Floats, levels: dict[str, float] | None, hidden: set[int]
) -> Distribution:
    counts = _counts(column, levels or {}).tolist()
    *listed, _, missing = (None if row in hidden else count for row, count in enumerate(counts))
    return Distribution(
        quartiles=_quartiles(column) if levels is None else None,
        levels=dict(zip(levels or {}, listed, strict=True)),
        not_recorded=missing,
    )


def _counts(column: Floats, levels: dict[str, float]) -> Ints:
    """The rows with each level, with any other value, and with none."""
    listed = [np.count_nonzero(column == value) for value in levels.values()]
    missing = np.count_nonzero(np.isnan(column))
    return np.array([*listed, len(column) - sum(listed) - missing, missing])


def _quartiles(column: Floats) -> tuple[float, float, float] | None:
    recorded = np.sort(column[~np.isnan(column)])
    if len(recorded) <= 4 * SMALLEST_REPORTED_COUNT:
        return None
    lower, median, upper = quantiles(recorded, (0.25, 0.5, 0.75))
    return lower, median, upper
