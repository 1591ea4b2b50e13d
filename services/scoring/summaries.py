"""How each feature was distributed in the training rows, to judge new values against."""

from typing import Self

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.records import Record
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, is_small
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.binning import cuts_of_one
from featpick.services.preparation.numeric import NumericRules

_SHARES = (0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99)
_TAIL = 0.001


class FeatureSummary(Record):
    """Rows are counted by band: a number's lie between `cuts`, and a category's are its levels.

    A category has a last band for the levels that the model does not name. A count of 1 to 10 is
    merged into the largest, so that it reads as 0.
    """

    cuts: tuple[float, ...] = ()
    counts: tuple[int, ...]
    missing: int
    median: float | None = None
    expected: tuple[float, float] | None = None  # a number outside this range is flagged
    has_text: bool = False  # whether some cells of a number were text, and were read as gaps

    @classmethod
    def of_category(cls, column: Floats, n_levels: int) -> Self:
        """`column` numbers the levels, with -1 for those that the model does not name."""
        counts = _without_small(count_levels(column, n_levels))
        return cls(counts=counts[:-1], missing=counts[-1])

    @classmethod
    def of_number(cls, column: Floats, signed: bool, has_text: bool) -> Self:
        rows, first = np.arange(len(column)), np.zeros(1, np.intp)
        rules = NumericRules.fit(column[:, None], rows, first, _TAIL, by_mean=False)
        low, high = float(rules.low[0]), float(rules.high[0])
        ordered = np.sort(column[~np.isnan(column)]).clip(low, high)
        cuts = cuts_of_one(ordered, _SHARES, SMALLEST_REPORTED_COUNT)
        counts = _without_small(count_bands(column, cuts))
        slack = (high - low) / 2
        lowest = low - slack if signed or low < 0 else max(low - slack, 0)
        return cls(
            cuts=cuts.tolist(),
            counts=counts[:-1],
            missing=counts[-1],
            median=rules.fill[0] if slack else None,
            expected=(_tidy(lowest), _tidy(high + slack)) if slack else None,
            has_text=has_text,
        )

    def counted(self, column: Floats, is_category: bool) -> Ints:
        """Other rows in the same bands, and then their gaps."""
        if is_category:
            return count_levels(column, len(self.counts) - 1)
        return count_bands(column, np.array(self.cuts))

    def out_of_range(self, column: Floats) -> Bools:
        low, high = self.expected or (-np.inf, np.inf)
        outside: Bools = (column < low) | (column > high)
        return outside


def summaries_of(cohort: Cohort, rows: Ints) -> list[FeatureSummary]:
    """Of these rows, by feature."""
    signed = {each.name for each in cohort.schema.features if each.signed} if cohort.schema else ()
    with_text = {each.feature for each in cohort.warnings if each.code == "text_in_numbers"}
    return [
        FeatureSummary.of_category(cohort.column(j)[rows], len(cohort.levels[j]))
        if j in cohort.levels
        else FeatureSummary.of_number(cohort.column(j)[rows], name in signed, name in with_text)
        for j, name in enumerate(cohort.names)
    ]


def count_levels(column: Floats, n_levels: int) -> Ints:
    """The rows with each level, with any other, and with a gap."""
    bands = np.where(np.isnan(column), n_levels + 1, np.where(column < 0, n_levels, column))
    return np.bincount(bands.astype(np.intp), minlength=n_levels + 2)


def count_bands(column: Floats, cuts: Floats) -> Ints:
    """The rows in each band, and with a gap."""
    bands = np.where(np.isnan(column), len(cuts) + 1, np.searchsorted(cuts, column, "right"))
    return np.bincount(bands, minlength=len(cuts) + 2)


def _without_small(counts: Ints) -> list[int]:
    kept = [0 if is_small(count) else count for count in counts.tolist()]
    kept[int(counts.argmax())] += int(counts.sum()) - sum(kept)
    return kept


def _tidy(value: float) -> float:
    """Without the noise of binary arithmetic."""
    return float(f"{value:.12g}")
