"""One model's performance within each level of a column, and pooled over sites."""

from dataclasses import dataclass

import numpy as np

from featpick.services.cohort.cohort import Grouping
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, withheld, withheld_levels
from featpick.services.metrics.catalogue import METRICS
from featpick.services.metrics.estimates import metrics_of
from featpick.services.metrics.held_out import ByTest, HeldOutRows
from featpick.services.metrics.intervals import Replicated
from featpick.services.metrics.meta_analysis import MIN_SITES, pooled
from featpick.services.numerics.arrays import Ints
from featpick.services.results.document import NOT_RECORDED, Estimate, Sites, Subgroup

_POOLED = ("roc_auc", "calibration_slope", "calibration_intercept")
_RATES = ("specificity", "sensitivity")  # of the first class and of the second


@dataclass(frozen=True)
class _Level:
    subgroup: Subgroup
    measured: Replicated | None  # (1, metrics, bootstrap samples); None with too few rows


def subgroups_of(held_out: HeldOutRows, predictions: ByTest, grouping: Grouping) -> list[Subgroup]:
    """The folds' predictions are pooled, and intervals come from resampling patients."""
    return [level.subgroup for level in _levels(*held_out.pooled(predictions), grouping)]


def sites_of(held_out: HeldOutRows, predictions: ByTest) -> Sites | None:
    """None unless `validation.group` names sites, three of which can be measured."""
    grouping = held_out.cohort.groups
    if not (grouping and grouping.labels):
        return None
    levels = _levels(*held_out.pooled(predictions), grouping)
    measured = [level.measured.values[0] for level in levels if level.measured]
    if len(measured) < MIN_SITES:
        return None
    by_site = Replicated(np.stack(measured, axis=1), None)
    by_metric = {name: by_site[held_out.scorer.index(name)] for name in _POOLED}
    summaries = {
        name: pooled(own.mean, own.standard_error, METRICS[name]) for name, own in by_metric.items()
    }
    return Sites(
        column=grouping.column,
        sites=[level.subgroup for level in levels if level.measured],
        pooled={name: summary for name, summary in summaries.items() if summary},
    )


def _levels(tested: HeldOutRows, predictions: ByTest, grouping: Grouping) -> list[_Level]:
    """Events are the rows of the positive class, or of the rarest of several."""
    classes = tested.cohort.classes
    counts = _counts(grouping, tested.rows, classes.labels)
    right = tested.rows[predictions[0].calls[0] == classes.labels[tested.rows]]
    hits = _counts(grouping, right, classes.labels)
    # The cohort's characteristics count every row, so the untested rows' count follows too.
    untested = _counts(grouping, slice(None), classes.labels) - counts
    is_missing = np.array([label == NOT_RECORDED for label in grouping.labels])
    hide_rows, hide_events = withheld_levels(np.stack([counts, untested], axis=1), is_missing)
    smallest_first = np.argsort(counts.sum(axis=1), kind="stable").tolist()
    calls = np.stack([hits, counts - hits], axis=2)  # (levels, classes, right and wrong)
    sides = [calls[:, 0], calls[:, 1]] if classes.count == 2 else [calls.reshape(len(hits), -1)] * 2
    hide_rates = [withheld(side, smallest_first) for side in sides]
    event = 1 if classes.count == 2 else counts.sum(axis=0).argmin()

    levels = []
    for level in np.flatnonzero(counts.any(axis=1)).tolist():
        measured, metrics = None, {}
        if counts[level].min() >= SMALLEST_REPORTED_COUNT:
            own = grouping.codes == level
            measured = tested.within(own).measured(tested.narrowed(predictions, own))
            found = metrics_of(measured, tested.scorer.metrics)[0]
            metrics = {name: found[name] for name in _POOLED}
            for name, hidden in zip(_RATES, hide_rates, strict=True):
                metrics[name] = Estimate(mean=None) if level in hidden else found[name]
        subgroup = Subgroup(
            column=grouping.column,
            level=grouping.labels[level],
            rows=None if level in hide_rows else counts[level].sum(),
            events=None if level in hide_events else counts[level, event],
            roc_auc=metrics.get("roc_auc"),
            metrics=metrics,
        )
        levels.append(_Level(subgroup, measured))
    return levels


def _counts(grouping: Grouping, rows: Ints | slice, labels: Ints) -> Ints:
    """(levels, classes)."""
    counts = np.zeros((len(grouping.labels), labels.max() + 1), np.int64)
    np.add.at(counts, (grouping.codes[rows], labels[rows]), 1)
    return counts
