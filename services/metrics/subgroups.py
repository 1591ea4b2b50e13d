"""The recommendation's AUC within subgroups, from histograms of its test risks."""

import numpy as np

from featpick.services.cohort.cohort import Grouping
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, withheld_levels
from featpick.services.metrics.curves import risk_histograms
from featpick.services.metrics.estimates import number
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results.document import NOT_RECORDED, Estimate, Subgroup


def subgroup_histograms(grouping: Grouping, rows: Ints, scores: Floats, y: Ints) -> Ints:
    """(levels, outputs, 2, bins)."""
    members = grouping.codes[rows] == np.arange(len(grouping.labels))[:, None]
    return np.array([risk_histograms(scores[:, :, own], y[own]) for own in members])


def subgroups_of(grouping: Grouping, histograms: Floats, outcome: Ints) -> list[Subgroup]:
    """Events are the rows of the positive class, or of the rarest of several."""
    sides = histograms.sum(axis=-1).astype(np.int64)
    rarest = sides[:, :, 1].sum(axis=0).argmin()
    rows, events = sides[:, 0].sum(axis=1), sides[:, rarest, 1]
    tested = sides[:, 0] if sides.shape[1] == 1 else sides[:, :, 1]
    hide_rows, hide_events = _hidden(grouping, tested, outcome)
    return [
        Subgroup(
            column=grouping.column,
            level=label,
            rows=None if level in hide_rows else rows[level],
            events=None if level in hide_events else events[level],
            roc_auc=_auc(histograms[level].astype(np.float64))
            if sides[level].min() >= SMALLEST_REPORTED_COUNT
            else None,
        )
        for level, label in enumerate(grouping.labels)
        if rows[level]
    ]


def _hidden(grouping: Grouping, tested: Ints, outcome: Ints) -> tuple[set[int], set[int]]:
    """The cohort's characteristics count every row, so the untested rows' count follows too."""
    everyone = np.zeros_like(tested)
    np.add.at(everyone, (grouping.codes, outcome), 1)
    is_missing = np.array([label == NOT_RECORDED for label in grouping.labels])
    return withheld_levels(np.stack([tested, everyone - tested], axis=1), is_missing)


def _auc(histograms: Floats) -> Estimate:
    """With DeLong's interval; over several classes, the means of their AUCs and errors."""
    sizes = histograms.sum(axis=-1, keepdims=True)
    shares = histograms / sizes
    below = shares.cumsum(axis=-1) - shares / 2
    placements = np.stack([1 - below[:, 1], below[:, 0]], axis=1)
    aucs = (shares * placements).sum(axis=-1, keepdims=True)
    variances = (shares * (placements - aucs) ** 2 / (sizes - 1)).sum(axis=(1, 2))
    mean, half = aucs.mean(), 1.96 * np.sqrt(variances).mean()
    return Estimate(
        mean=number(mean), low=number(max(mean - half, 0)), high=number(min(mean + half, 1))
    )
