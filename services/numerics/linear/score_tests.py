"""Score tests for adding each group of columns to a fitted model, kept current as groups enter."""

from collections.abc import Callable

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.linear.curvature import is_factorable
from featpick.services.numerics.linear.grams import gram, gram_rows
from featpick.services.numerics.linear.problem import Problem

_ROUNDING = 1e-4  # of a column's curvature: what float32 may leave of one that is explained
_CELLS_AT_ONCE = 2**21  # of the Hessian; bounds the memory that a wide table takes
_DENSE_PER_GUESS = 8  # only a pass over many dense columns costs enough to be worth sharing

OwnBlocks = Callable[[Floats, Ints], Floats]
"""From row weights and some groups of one size, each group's own block of the Gram matrix."""


class ScoreTests:
    """Holds the gradient and the Hessian's diagonal blocks, given the columns entered so far.

    Entering columns is one step of a block Cholesky factorisation, so both then describe the
    model that Newton's method would reach. Rows keep the curvature that they had at the start.
    """

    def __init__(
        self,
        problem: Problem,
        widths: Ints,
        own_blocks: OwnBlocks,
        gradient: Floats,
        weights: Floats,
        dispersion: float,
        most_groups: int,
    ) -> None:
        """Groups of `widths` columns follow the intercept; `weights` are the rows' curvatures.

        Statistics and drift are divided by `dispersion`, the model's `Loss.dispersion`. At most
        `most_groups` will enter.
        """
        self._dispersion = dispersion
        self._design, self._penalties = problem.design, problem.penalties
        self._gradient, self._weights = gradient, weights
        self._mass = float(weights.sum())
        self._free_share = 1 - problem.loss.shift_invariant / len(weights)
        most_columns = 1 + int(np.sort(widths)[::-1][:most_groups].sum())
        self._factor = np.empty((len(weights), most_columns, problem.design.width), np.float32)
        self._entered = 0
        self._products: dict[int, Floats] = {}  # of some columns with all, (outputs, columns)
        self._statistics = np.zeros(len(widths))
        self._drift = 0.0

        starts = 1 + np.cumsum(widths) - widths
        self._members = [np.flatnonzero(widths == width) for width in np.unique(widths)]
        self._columns = [starts[at, None] + np.arange(widths[at[0]]) for at in self._members]
        self._blocks = [own_blocks(weights, members) for members in self._members]
        for blocks, columns in zip(self._blocks, self._columns, strict=True):
            _add_to_diagonal(blocks, self._penalties[columns])

    def drift_with(self, group: int) -> float:
        """The mean squared change of the scores since the start, were a group to enter now."""
        return (self._drift + float(self._statistics[group]) / self._mass) / self._dispersion

    def enter(self, columns: Ints, upcoming: Ints) -> None:
        """`upcoming` guesses at the columns that will follow, so that one pass can serve them."""
        at_once = max(1, _CELLS_AT_ONCE // self._gradient.size)
        for start in range(0, len(columns), at_once):
            is_last = start + at_once >= len(columns)
            self._enter(columns[start : start + at_once], upcoming if is_last else upcoming[:0])

    def _enter(self, columns: Ints, upcoming: Ints) -> None:
        if not self._products.keys() >= set(columns.tolist()):
            self._multiply(columns, upcoming)
        cross = np.stack([self._products.pop(column) for column in columns.tolist()], axis=1)
        own = cross[:, :, columns]
        added = _add_to_diagonal(own, self._penalties[columns])
        cross[:, np.arange(len(columns)), columns] += added
        earlier = self._factor[:, : self._entered]
        cross -= earlier[:, :, columns].mT @ earlier
        inverse = np.linalg.inv(np.linalg.cholesky(cross[:, :, columns]))
        factor, step = inverse @ cross, inverse @ self._gradient[:, columns, None]
        self._gradient -= (step.mT @ factor)[:, 0]
        self._factor[:, self._entered : self._entered + len(columns)] = factor
        self._entered += len(columns)
        self._drift += float((step**2).sum()) / self._mass
        for blocks, grouped in zip(self._blocks, self._columns, strict=True):
            _subtract_explained(blocks, grouped, factor)

    def gains(self, waiting: Bools) -> Floats:
        """Each waiting group's statistic less its effective degrees of freedom, else NaN."""
        by_chance = np.full(len(waiting), np.nan)
        for members, columns, blocks in zip(
            self._members, self._columns, self._blocks, strict=True
        ):
            work = np.empty((blocks.shape[2] + 1, blocks.shape[2]))
            given = members, waiting, columns, blocks, self._gradient, self._penalties
            _test_groups(*given, work, self._statistics, by_chance)
        gains: Floats = self._statistics / self._dispersion - self._free_share * by_chance
        return gains

    def _multiply(self, columns: Ints, upcoming: Ints) -> None:
        design, dense = self._design, len(self._design.dense_at)
        guesses = [c for c in upcoming[: dense // _DENSE_PER_GUESS] if c not in self._products]
        columns = np.union1d(columns, np.array(guesses, np.intp))
        if 2 * len(columns) > dense and is_factorable(design):
            columns, products = np.arange(design.width), gram(design, self._weights)
        else:
            products = gram_rows(design, self._weights, columns)
        self._products |= zip(columns.tolist(), products.swapaxes(0, 1), strict=True)


@kernel
def _subtract_explained(blocks: Floats, columns: Ints, factor: Floats) -> None:
    """Each block loses the products of its columns of `factor`, (outputs, entered, columns)."""
    outputs, groups, size, _ = blocks.shape
    for output in range(outputs):
        for group in range(groups):
            first = columns[group, 0]
            for a in range(size):
                for b in range(a + 1):
                    total = 0.0
                    for row in range(factor.shape[1]):
                        total += factor[output, row, first + a] * factor[output, row, first + b]
                    blocks[output, group, a, b] -= total


@kernel
def _test_groups(
    members: Ints,
    waiting: Bools,
    columns: Ints,
    blocks: Floats,
    gradient: Floats,
    penalties: Floats,
    work: Floats,
    statistics: Floats,
    freedom: Floats,
) -> None:
    """Fill in g'B⁻¹g and the effective degrees of freedom of each member that is waiting.

    Only the lower triangle of each block B is read. Its Cholesky factor is inverted row by row.
    """
    outputs, groups, size, _ = blocks.shape
    for group in range(groups):
        if not waiting[members[group]]:
            continue
        first, statistic, shrunk = columns[group, 0], 0.0, 0.0
        for output in range(outputs):
            for a in range(size):
                left = blocks[output, group, a, a]
                for b in range(a):  # row a of the factor goes in the spare row
                    entry = 0.0
                    for c in range(b + 1):
                        entry += work[b, c] * blocks[output, group, a, c]
                    work[size, b] = entry
                    left -= entry * entry
                scale, whitened = 1 / np.sqrt(max(left, 1e-12)), 0.0
                for b in range(a + 1):
                    entry = 1.0 if a == b else 0.0
                    for c in range(b, a):
                        entry -= work[size, c] * work[c, b]
                    work[a, b] = entry * scale
                    whitened += work[a, b] * gradient[output, first + b]
                    shrunk += penalties[first + b] * work[a, b] * work[a, b]
                statistic += whitened * whitened
        statistics[members[group]], freedom[members[group]] = statistic, outputs * size - shrunk


def _add_to_diagonal(blocks: Floats, penalties: Floats) -> Floats:
    at = np.arange(blocks.shape[-1])
    added: Floats = penalties + _ROUNDING * blocks[..., at, at]
    blocks[..., at, at] += added
    return added
