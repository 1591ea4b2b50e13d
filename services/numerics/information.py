"""Entropy and mutual information, in nats, from counts."""

import numpy as np
from scipy.special import xlogy

from featpick.services.numerics.arrays import Floats, Ints

DECIMALS = 12  # errors here are absolute, so small equal values would not tie without rounding


def counted_information(counts: Floats, sizes: Floats, starts: Ints) -> Floats:
    """The plug-in estimate of what each of several discrete variables says about a grouping.

    `counts` is (levels, groups) and `sizes` is (groups,). A variable's levels run from its entry
    in `starts` to the next, and one more level holds whichever rows they leave uncounted.
    """
    return _information(counts, sizes, starts)[0]


def symmetric_uncertainty(counts: Floats, sizes: Floats, starts: Ints) -> Floats:
    """`counted_information` over the mean of the two entropies, which puts it between 0 and 1."""
    information, apart = _information(counts, sizes, starts)
    return 2 * information / np.maximum(apart, 1e-12)


def _information(counts: Floats, sizes: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """The information, and the sum of the variable's entropy and the grouping's."""
    apart = _joint_entropies(counts.sum(axis=1)[:, None], sizes.sum()[None], starts)
    apart += entropy(sizes)
    information = np.maximum(apart - _joint_entropies(counts, sizes, starts), 0)
    return information.round(DECIMALS), apart


def _joint_entropies(counts: Floats, sizes: Floats, starts: Ints) -> Floats:
    rest = sizes - np.add.reduceat(counts, starts)
    cells = np.add.reduceat(xlogy(counts, counts), starts) + xlogy(rest, rest)
    entropies: Floats = np.log(sizes.sum()) - cells.sum(axis=1) / sizes.sum()
    return entropies


def entropy(sizes: Floats | Ints) -> float:
    shares = sizes / sizes.sum()
    return float(-xlogy(shares, shares).sum())
