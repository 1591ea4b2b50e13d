"""One-hot encoding of a categorical column, with its rare levels pooled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints

_UNSEEN = -1


@dataclass(frozen=True)
class LevelRule:
    """What the training rows say of one categorical column."""

    slots: Ints  # the slot of each level; the last entry serves levels new to the cohort
    usual: int  # the most frequent slot, which a missing value takes
    shares: Floats  # of the training rows in each slot, after imputation
    recorded: int
    varies: bool  # before pooling

    @classmethod
    def fit(
        cls, column: Floats, n_levels: int, min_count: int, max_levels: int, min_pool: int = 0
    ) -> Self:
        """The pooled levels need `min_pool` rows between them; by default `min_count`."""
        counts = np.bincount(column[~np.isnan(column)].astype(np.intp), minlength=n_levels)
        frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        recorded = int(counts.sum())
        kept = frequent[:max_levels]
        pooled = recorded - counts[kept].sum()
        if pooled and (pooled < (min_pool or min_count) or len(kept) == max_levels):
            kept = kept[:-1]  # so that the pool is itself large enough, and has a column
        sizes = counts[np.sort(kept)]
        if sizes.sum() < recorded or not len(kept):
            sizes = np.append(sizes, recorded - sizes.sum())
        usual = int(sizes.argmax())
        slots = np.full(n_levels + 1, len(kept) if len(sizes) > len(kept) else usual)
        slots[np.sort(kept)] = np.arange(len(kept))
        sizes[usual] += len(column) - recorded
        return cls(slots, usual, sizes / len(column), recorded, int(np.count_nonzero(counts)) > 1)

    @property
    def encoded(self) -> Ints:
        """The slots that get a column: all of them, but one of two, and none of one."""
        return np.arange(len(self.shares) <= 2, len(self.shares))

    @property
    def centre(self) -> Floats:
        return self.shares[self.encoded]

    @property
    def scale(self) -> Floats:
        return np.sqrt(self.centre * (1 - self.centre))

    def encode(self, column: Floats, block: Floats, gap: Bools) -> None:
        """Write the standardised indicators into `block`, and missingness into `gap`."""
        gap[:] = np.isnan(column)
        slots = self.slots[np.where(gap, _UNSEEN, column).astype(np.intp)]
        slots[gap] = self.usual
        block[:] = -self.centre / self.scale
        positions = slots - self.encoded[0]
        rows = np.flatnonzero(positions >= 0)
        block[rows, positions[rows]] = ((1 - self.centre) / self.scale)[positions[rows]]
