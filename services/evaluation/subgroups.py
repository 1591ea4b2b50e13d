"""The recommendation's AUC within subgroups, from histograms of its test risks."""

import numpy as np

from featpick.services.cohort.model import Grouping
from featpick.services.evaluation.curves import risk_histograms
from featpick.services.evaluation.disclosure import withheld
from featpick.services.evaluation.estimates import number
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results import SMALLEST_REPORTED_COUNT, Estimate, Subgroup


def subgroup_histograms(grouping: Grouping, rows: Ints, scores: Floats, y: Ints) -> Ints:
    """(levels, outputs, 2, bins)."""
    members = grouping.codes[rows] == np.arange(len(grouping.labels))[:, None]
    return np.array([risk_histograms(scores[:, :, own], y[own]) for own in members])


def subgroups_of(grouping: Grouping, histograms: Floats) -> list[Subgroup]:
    """Events are the rows of the positive class, or of the rarest of several."""
    sides = histograms.sum(axis=-1).astype(np.int64)
    rarest = sides[:, :, 1].sum(axis=0).argmin()
    rows, events = sides[:, 0].sum(axis=1), sides[:, rarest, 1]
    smallest_first = np.argsort(rows, kind="stable").tolist()
    hide_rows = withheld(rows[:, None], smallest_first)
    hide_events = withheld(sides[:, rarest], smallest_first, hide_rows)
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
