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
from featpick.services.outcomes.base import Outcome
from featpick.services.results.diagnostics import Sites, Subgroup
from featpick.services.results.estimates import Estimate
from featpick.services.results.model_tables import NOT_RECORDED
from featpick.services.results.optional_fields import if_auc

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
    by_metric = {name: by_site[held_out.scorer.index(name)] for name in held_out.scorer.by_subgroup}
    summaries = {
        name: pooled(own.mean, own.standard_error, METRICS[name]) for name, own in by_metric.items()
    }
    return Sites(
        column=grouping.column,
        sites=[level.subgroup for level in levels if level.measured],
        pooled={name: summary for name, summary in summaries.items() if summary},
    )


def _levels(tested: HeldOutRows, predictions: ByTest, grouping: Grouping) -> list[_Level]:
    outcome, scorer = tested.cohort.outcome, tested.scorer
    counts = _counts(grouping, tested.rows, outcome)
    # The cohort's characteristics count every row, so the untested rows' count follows too.
    untested = _counts(grouping, slice(None), outcome) - counts
    is_missing = np.array([label == NOT_RECORDED for label in grouping.labels])
    hide_rows, hide_events = withheld_levels(np.stack([counts, untested], axis=1), is_missing)
    hidden_rates = _hidden_rates(tested, predictions, grouping, counts)
    event = tested.outcome.event_category

    levels = []
    for level in np.flatnonzero(counts.any(axis=1)).tolist():
        measured, metrics, own = None, {}, grouping.codes == level
        if tested.within(own).outcome.sizes.min() >= SMALLEST_REPORTED_COUNT:
            measured = tested.within(own).measured(tested.narrowed(predictions, own))
            found = metrics_of(measured, scorer.metrics)[0]
            metrics = {name: found[name] for name in scorer.by_subgroup}
            for name, hidden in hidden_rates.items():
                metrics[name] = Estimate(mean=None) if level in hidden else found[name]
        subgroup = Subgroup(
            column=grouping.column,
            level=grouping.labels[level],
            rows=None if level in hide_rows else counts[level].sum(),
            events=None if event is None or level in hide_events else counts[level, event],
            metrics=metrics,
            **if_auc(scorer.primary.name, roc_auc=metrics.get("roc_auc")),
        )
        levels.append(_Level(subgroup, measured))
    return levels


def _hidden_rates(
    tested: HeldOutRows, predictions: ByTest, grouping: Grouping, counts: Ints
) -> dict[str, set[int]]:
    """For each rate of right calls, the levels in which it would give a small count away."""
    outcome = tested.cohort.outcome
    if not any(metric.needs == "calls" for metric in tested.scorer.metrics):
        return {}
    right = tested.rows[predictions[0].calls[0] == outcome.categories[tested.rows]]
    hits = _counts(grouping, right, outcome)
    smallest_first = np.argsort(counts.sum(axis=1), kind="stable").tolist()
    calls = np.stack([hits, counts - hits], axis=2)  # (levels, classes, right and wrong)
    of_two = counts.shape[1] == 2
    sides = [calls[:, 0], calls[:, 1]] if of_two else [calls.reshape(len(hits), -1)] * 2
    return {name: withheld(side, smallest_first) for name, side in zip(_RATES, sides, strict=True)}


def _counts(grouping: Grouping, rows: Ints | slice, outcome: Outcome) -> Ints:
    """(levels, the outcome's categories)."""
    counts = np.zeros((len(grouping.labels), len(outcome.category_names)), np.int64)
    np.add.at(counts, (grouping.codes[rows], outcome.categories[rows]), 1)
    return counts
