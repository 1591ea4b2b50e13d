"""How the bins of a pool of features overlap, for selectors that avoid redundant features."""

import numpy as np

from featpick.services.fitting.bins import bin_members
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Training


class Overlaps:
    """Cross-tabulates each feature that joins a list with those that are still `waiting`."""

    def __init__(self, training: Training, pool: Ints) -> None:
        self._rows = len(training)
        self._by_feature = [bin_members(training, feature) for feature in pool]
        self._widths = np.array([len(bins) for bins in self._by_feature])
        self._members = np.vstack(self._by_feature)
        self._owners = np.repeat(np.arange(len(pool)), self._widths)
        self._sizes = np.bitwise_count(self._members).sum(axis=1, dtype=np.float64)
        self.waiting = np.ones(len(pool), bool)
        # Each feature's occupied bins, less one.
        self.degrees_of_freedom = self._widths * (
            np.bincount(self._owners, self._sizes) < self._rows
        )

    def join(self, position: int) -> tuple[Floats, Floats, Ints]:
        """Take a feature off `waiting`, and return the arguments of `counted_information`."""
        self.waiting[position] = False
        others = np.flatnonzero(self.waiting[self._owners])
        own_sizes, widths = self._sizes[self._owners == position], self._widths[self.waiting]
        shared = _count_shared(self._members, others, self._by_feature[position])
        counts = np.column_stack([shared, self._sizes[others] - shared.sum(axis=1)])
        groups = np.append(own_sizes, self._rows - own_sizes.sum())
        return counts, groups, np.cumsum(widths) - widths


@kernel
def _count_shared(members: Ints, others: Ints, own: Ints) -> Ints:
    """(others, own): how many rows each pair of bins has in common."""
    shared = np.zeros((len(others), len(own)), np.uint64)
    for i in range(len(others)):
        theirs = members[others[i]]
        for j in range(len(own)):
            ours, count = own[j], np.uint64(0)
            for word in range(len(ours)):
                count += _bit_count(ours[word] & theirs[word])
            shared[i, j] = count
    return shared


@kernel
def _bit_count(word: np.uint64) -> np.uint64:
    """Numba has no `bitwise_count`; the compiler turns this idiom into the one instruction."""
    u = np.uint64
    word -= (word >> u(1)) & u(0x5555555555555555)
    word = (word & u(0x3333333333333333)) + ((word >> u(2)) & u(0x3333333333333333))
    word = (word + (word >> u(4))) & u(0x0F0F0F0F0F0F0F0F)
    return (word * u(0x0101010101010101)) >> u(56)
