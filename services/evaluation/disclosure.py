"""What may be said of a group of patients without singling a few of them out."""

from collections.abc import Iterable

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results import SMALLEST_REPORTED_COUNT, is_small


def withheld(counts: Ints, order: Iterable[int], already: Iterable[int] = ()) -> set[int]:
    """The rows of `counts` to hide: those with a small count, and then others in `order`.

    The total gives the hidden rows' sum away, so more are hidden until that is not small either.
    """
    hidden = {*already, *(row for row, own in enumerate(counts) if any(map(is_small, own)))}
    for row in order:
        if any(map(is_small, counts[list(hidden)].sum(axis=0))):
            hidden.add(row)
    return hidden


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
    return [_rounded(value, spread) for value in values.tolist()]


def _rounded(value: float, spread: float) -> float:
    """To three digits, or to more where values such as years differ only in later ones."""
    further = np.ceil(np.log10(abs(value) / spread)) - 1 if value and spread else 0
    return float(f"{value:.{int(3 + max(further, 0))}g}")
