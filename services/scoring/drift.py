"""How far each feature's values and gaps have moved from the training rows'.

Values are compared by the population stability index over the training rows' bands (Yurdakul B,
Naranjo J. Statistical properties of the population stability index. J Risk Model Valid 2020). A
shift is reported only if it is both large and, by a G-test, beyond chance.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, rel_entr

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import is_small
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results.validation import Drift
from featpick.services.scoring.changed_units import changed_unit
from featpick.services.scoring.summaries import FeatureSummary

_LARGE_PSI, _LARGE_MISSING_SHIFT, _CHANCE = 0.1, 0.05, 0.001
_MANY_OUT_OF_RANGE = 0.05
_FEWEST_ROWS = 5  # for their median to say anything of a unit
_HIDDEN_COUNT = 5  # stands for a count of the training rows that reads as 0


def drift_of(matrix: FeatureMatrix, summaries: Sequence[FeatureSummary]) -> list[Drift]:
    """`summaries` describe the training rows, by feature of `matrix`."""
    return [
        _drift(name, matrix.column(feature), summary, feature in matrix.levels)
        for feature, (name, summary) in enumerate(zip(matrix.names, summaries, strict=True))
    ]


def drift_notices(drift: list[Drift], data: str) -> list[Notice]:
    """`data` says which rows these are, as in "the external table"."""
    notices = [
        Notice(
            code="changed_unit",
            feature=each.feature,
            message=f"In {data}, {each.feature!r} seems to be in another unit: "
            f"{each.changed_unit}. Convert it; until then, predictions and figures on these rows "
            "are wrong.",
        )
        for each in drift
        if each.changed_unit
    ]
    for each in drift:
        changes = [
            "takes different values" if each.values_shifted and not each.changed_unit else "",
            _missingness(each) if each.missingness_shifted else "",
        ]
        if any(changes):
            message = f"In {data}, {each.feature!r} {' and '.join(filter(None, changes))}."
            notices.append(Notice(code="drift", feature=each.feature, message=message))
    return notices


def _missingness(drift: Drift) -> str:
    if drift.missing is None:
        return "is recorded more or less often than before"
    return f"is missing in {drift.missing:.0%} of rows, against {drift.missing_before:.0%} before"


def _drift(name: str, column: Floats, summary: FeatureSummary, is_category: bool) -> Drift:
    before, recorded = np.array(summary.counts), column[~np.isnan(column)]
    psi, values_shifted = _compared(before, summary.counted(column, is_category)[:-1], _LARGE_PSI)
    gaps = np.array([[summary.missing, before.sum()], [len(column) - len(recorded), len(recorded)]])
    missing_before, missing = gaps[:, 0] / gaps.sum(axis=1)
    outside = np.count_nonzero(column < 0 if is_category else summary.out_of_range(column))
    own = None if is_category else FeatureSummary.of_number(column, True, False)
    return Drift(
        feature=name,
        psi=round(psi, 3) if len(recorded) and not is_small(len(recorded)) else None,
        values_shifted=values_shifted,
        median_before=summary.median,
        median=own.median if own and not is_small(len(recorded)) else None,
        missing_before=round(missing_before, 4),
        missing=_share(int(gaps[1, 0]), len(column)),
        missingness_shifted=bool(abs(missing - missing_before) >= _LARGE_MISSING_SHIFT)
        and _compared(gaps[0], gaps[1], 0)[1],
        out_of_range=_share(int(outside), len(column)),
        changed_unit=None if is_category else _unit(name, recorded, summary),
    )


def _share(count: int, rows: int) -> float | None:
    return None if is_small(count) or is_small(rows - count) else round(count / rows, 4)


def _compared(before: Ints, now: Ints, large: float) -> tuple[float, bool]:
    """The index of two sets of counts, and whether it exceeds both chance and `large`."""
    if not (now.sum() and before.sum()):
        return 0.0, False
    seen = before > 0
    if not seen.all():  # the bands that had few training rows, or none, count as one
        share = now[~seen].sum() / now.sum()
        before = np.append(before[seen], min(_HIDDEN_COUNT, round(share * before.sum())))
        now = np.append(now[seen], now[~seen].sum())
    expected = before / before.sum()
    # A few rows are added to both sides, so that a band that is empty by chance counts for little.
    old, new = (before + 0.5) / (before + 0.5).sum(), (now + expected * len(now) / 2 + 1e-3)
    new = new / new.sum()
    psi = float((new - old) @ np.log(new / old))
    counts, freedom = np.array([before, now]), max(len(now) - 1, 1)
    g = 2 * rel_entr(counts, np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()).sum()
    by_chance = freedom * (1 / before.sum() + 1 / now.sum())
    return psi, bool(chdtrc(freedom, g) < _CHANCE and psi > large + by_chance)


def _unit(name: str, recorded: Floats, summary: FeatureSummary) -> str | None:
    if len(recorded) < _FEWEST_ROWS or not summary.expected:
        return None
    counts = np.array(summary.counts)

    def psi_of(values: Floats) -> float:
        psi, is_real = _compared(counts, summary.counted(values, False)[:-1], 0)
        return psi * is_real

    before, now = summary.median or 0, float(np.median(recorded))
    if not before and len(summary.cuts) > 1:  # mostly zeros, which no unit changes
        before, now = summary.cuts[-1], float(np.quantile(recorded, 1 - counts[-1] / counts.sum()))
    is_flag = len(summary.cuts) < 2 and len(np.unique(recorded)) <= 2
    if not is_flag and (found := changed_unit(name, before, now, recorded, psi_of)):
        return found
    outside = recorded[summary.out_of_range(recorded)]
    if len(outside) < max(_MANY_OUT_OF_RANGE * len(recorded), _FEWEST_ROWS):
        return None
    if is_flag:
        return "its two values are not the two that the model knows"
    # Two laboratories may feed one column.
    found = changed_unit(name, summary.median or 0, float(np.median(outside)), outside, psi_of)
    return f"in some rows, {found}" if found and _is_apart(outside, summary) else None


def _is_apart(outside: Floats, summary: FeatureSummary) -> bool:
    """Whether these values lie far beyond the expected range, and are not its longer tail."""
    low, high = summary.expected or (0, 0)
    return bool(np.median(np.maximum(low - outside, outside - high)) > high - low)
