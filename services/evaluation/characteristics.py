"""The cohort's characteristics: how a feature is spread overall, by class and in external data."""

import numpy as np

from featpick.services.cohort.model import Cohort
from featpick.services.evaluation.disclosure import quantiles, withheld
from featpick.services.evaluation.levels import common_levels
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results import SMALLEST_REPORTED_COUNT, Characteristic, Distribution

_MOST_LEVELS = 8


def characteristic(cohort: Cohort, feature: int) -> Characteristic:
    levels = common_levels(cohort, feature)
    if levels is not None:
        levels = dict(sorted([*levels.items()][:_MOST_LEVELS], key=lambda level: level[1]))
    column = cohort.column(feature)
    by_class = [column[cohort.outcome == c] for c in range(len(cohort.classes))]
    (overall,), hidden = _distributions([column], levels, set())
    external = cohort.external and _distributions([cohort.external.column(feature)], levels, set())
    return Characteristic(
        feature=cohort.names[feature],
        overall=overall,
        by_class=dict(
            zip(cohort.classes, _distributions(by_class, levels, hidden)[0], strict=True)
        ),
        external=external[0][0] if external else None,
    )


def _distributions(
    groups: list[Floats], levels: dict[str, float] | None, already: set[int]
) -> tuple[list[Distribution], set[int]]:
    """A count that is hidden in one group is hidden in all, since their sum may be known."""
    counts = np.array([_counts(group, levels or {}) for group in groups]).T
    unlisted, missing = len(counts) - 2, len(counts) - 1
    # How often a feature is recorded is said elsewhere too, so hiding that is the last resort.
    order = [*np.argsort(counts[:missing].sum(axis=1), kind="stable").tolist(), missing]
    hidden = withheld(counts, order, already | (set() if levels is None else {unlisted}))
    shown = [
        [None if row in hidden else count for row, count in enumerate(own)]
        for own in counts.T.tolist()
    ]
    return [
        Distribution(
            quartiles=_quartiles(group) if levels is None else None,
            levels=dict(zip(levels or {}, own[:unlisted], strict=True)),
            not_recorded=own[missing],
        )
        for group, own in zip(groups, shown, strict=True)
    ], hidden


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
