"""What may be said of a group of patients without singling a few of them out."""

from collections.abc import Iterable

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints

SMALLEST_REPORTED_COUNT = 11


def is_small(count: float) -> bool:
    return 0 < count < SMALLEST_REPORTED_COUNT


def suppressed(count: int) -> int | None:
    return None if is_small(count) else count


def count_in_words(count: int) -> str:
    return f"fewer than {SMALLEST_REPORTED_COUNT}" if is_small(count) else f"{count:,}"


def withheld(counts: Ints, order: Iterable[int], already: Iterable[int] = ()) -> set[int]:
    """The rows of `counts` to hide: those with a small count, and then others in `order`.

    The total gives the hidden rows' sum away, so more are hidden until that is not small either.
    """
    hidden = {*already, *(row for row, own in enumerate(counts) if any(map(is_small, own)))}
    for row in order:
        if any(map(is_small, counts[list(hidden)].sum(axis=0))):
            hidden.add(row)
    return hidden


def reportable(counts: Iterable[int]) -> list[int | None]:
    """The parts of a known total, with None for each that `withheld` hides, smallest first."""
    parts = np.array([*counts], np.intp)
    order = [part for part in np.argsort(parts, kind="stable").tolist() if parts[part]]
    hidden = withheld(parts[:, None], order)
    return [None if part in hidden else count for part, count in enumerate(parts.tolist())]


def withheld_levels(counts: Ints, is_missing: Bools) -> tuple[set[int], set[int]]:
    """The levels to hide overall, and by class, of (levels, sides of a split, classes) `counts`.

    Every table of one column's levels must hide the same ones, or each would fill the other's gaps.
    How often a feature is recorded is said elsewhere too, so hiding that is the last resort.
    """
    rows = counts.sum(axis=2)
    order = np.lexsort((rows.sum(axis=1), is_missing)).tolist()
    overall = withheld(rows, order)
    return overall, withheld(counts.reshape(len(counts), -1), order, overall)


def quantiles(ascending: Floats, shares: Iterable[float]) -> list[float]:
    """Rounded, and moved inwards so that 11 rows lie beyond each; none if the rows are too few."""
    n = len(ascending)
    first, last = SMALLEST_REPORTED_COUNT, n - 1 - SMALLEST_REPORTED_COUNT
    if first > last:
        return []
    positions = np.clip(np.array([*shares]) * (n - 1), first, last)
    below, above = (
        ascending[np.floor(positions).astype(int)],
        ascending[np.ceil(positions).astype(int)],
    )
    values = below + (above - below) * (positions % 1)
    spread = ascending[last] - ascending[first]
    return [
        value if _is_common_integer(value, ascending) else _rounded(value, spread)
        for value in values.tolist()
    ]


def _is_common_integer(value: float, ascending: Floats) -> bool:
    """Such as a year, which rounding would turn into another."""
    rows = ascending.searchsorted(value, "right") - ascending.searchsorted(value)
    return value.is_integer() and bool(rows >= SMALLEST_REPORTED_COUNT)


def _rounded(value: float, spread: float) -> float:
    """To three digits, or to more where values such as years differ only in later ones."""
    further = np.ceil(np.log10(abs(value) / spread)) - 1 if value and spread else 0
    return float(f"{value:.{int(3 + max(further, 0))}g}")
