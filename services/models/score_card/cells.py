"""The finest bands that a card could give a feature, which fitting then merges."""

from dataclasses import dataclass

import numpy as np

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.models.predictors.base import Inputs
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Kind, Rows, Training, once_per_fold

# One cut is sought between each two of these quantiles. The tails carry much of the risk.
_WINDOWS = np.array([1, 3, 6, 10, 16, 24, 33, 44, 56, 67, 76, 84, 90, 94, 97, 99]) / 100
_ROUNDEST_FIRST = (10.0, 5.0, 2.0)
_FLOAT32_NOISE = 5e-7


def inputs_of(rows: Rows, features: Ints) -> Inputs:
    """Prepared rows back in their own units. Feature j of the result is `features[j]`.

    Numbers are raised by float32's rounding error, so that one on a cut stays above it.
    """
    layout = rows.layout
    values, missing = (
        np.empty((len(features), len(rows))),
        np.zeros((len(features), len(rows)), bool),
    )
    for at, feature in enumerate(features.tolist()):
        if layout.kinds[feature] == Kind.CATEGORICAL:
            values[at] = rows.levels(feature)
        else:
            column = layout.starts[feature]
            standard = rows.take(np.array([column]))[:, 0].astype(float)
            standard += _FLOAT32_NOISE * np.maximum(np.abs(standard), 1)
            values[at] = standard * layout.scale[column] + layout.centre[column]
        if feature < rows.missing.shape[1]:
            missing[at] = rows.missing[:, feature]
    return Inputs(values, missing)


@dataclass(frozen=True)
class Cells:
    """Cell i lies between cuts i - 1 and i. After them comes a cell for gaps, perhaps empty."""

    cuts: Floats
    rows: Ints  # each training row's cell
    usual: int  # the cell that a gap shares, unless gaps have their own
    is_ordered: bool

    def sums(self, values: Floats | None = None) -> Floats:
        """By cell, the gaps' last; without `values`, the number of rows."""
        return np.bincount(self.rows, values, len(self.cuts) + 2).astype(float)


@once_per_fold
def cells_for(
    training: Training, feature: int, cuts: tuple[float, ...] | None, missing_flags: bool
) -> Cells:
    """At the user's `cuts`, if there are any."""
    inputs = inputs_of(training, np.array([feature]))
    values, gaps = inputs.values[0], inputs.missing[0]
    real = np.ones(len(gaps), bool) if training.synthetic is None else ~training.synthetic
    is_ordered = training.layout.kinds[feature] != Kind.CATEGORICAL
    if not is_ordered:
        found = training.layout.level_cuts(feature)
    else:
        found = np.array(cuts) if cuts else _round_cuts(np.sort(values[real & ~gaps]))
    rows = np.searchsorted(found, values, "right")
    counts = np.bincount(rows[~gaps], minlength=len(found) + 1)
    median = counts.cumsum().searchsorted(counts.sum() / 2)
    usual = int(median if is_ordered else counts.argmax())
    fewest = min(np.count_nonzero(real & gaps), np.count_nonzero(real & ~gaps))
    rows[gaps] = len(counts) if missing_flags and fewest >= SMALLEST_REPORTED_COUNT else usual
    return Cells(found, rows.astype(np.uint16), usual, bool(is_ordered))


def _round_cuts(ordered: Floats) -> Floats:
    """The roundest number in each window of quantiles that leaves 11 rows in every cell."""
    least, size = SMALLEST_REPORTED_COUNT, len(ordered)
    cuts: list[float] = []
    start = 0
    ends = np.append(_WINDOWS * size, size).astype(int).clip(max=size - least).tolist()
    for first, last in zip([least, *ends], ends, strict=False):
        first = max(first, start + least)
        if first > last or ordered[first - 1] == ordered[last]:
            continue
        cuts.append(_roundest(float(ordered[first - 1]), float(ordered[last])))
        start = int(ordered.searchsorted(cuts[-1]))
    return np.array(cuts)


def _roundest(low: float, high: float) -> float:
    """Above `low` and at most `high`: a multiple of the largest step of 1, 2 or 5 times 10ⁿ."""
    exponent = int(np.ceil(np.log10(max(abs(low), abs(high)))))
    while True:
        for multiple in _ROUNDEST_FIRST:
            step = multiple * 10.0 ** (exponent - 1)
            cut = float(f"{round((low + high) / 2 / step) * step:.15g}")
            if low < cut <= high or step < (high - low) / 4:
                return cut
        exponent -= 1
