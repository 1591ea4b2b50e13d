"""Score tests for adding each group of columns to a fitted model, kept current as groups enter."""

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.curvature import row_weights
from featpick.services.numerics.linear.grams import gram_blocks, gram_rows
from featpick.services.numerics.linear.prefixes import Problem

_ROUNDING = 1e-4  # of a column's curvature: what float32 may leave of one that is explained


class ScoreTests:
    """Holds the gradient and the Hessian's diagonal blocks, given the columns entered so far.

    Entering columns is one step of a block Cholesky factorisation, so both then describe the
    model that Newton's method would reach. Rows keep the curvature that they had at `coefficients`.
    """

    def __init__(self, problem: Problem, widths: Ints, coefficients: Floats) -> None:
        """Groups of `widths` columns follow the intercept."""
        design, loss = problem.design, problem.loss
        whole = np.array([design.width])
        self._design = design
        self._penalties = problem.penalties
        self._weights = row_weights(coefficients, design, loss)
        self._free_share = 1 - loss.shift_invariant / len(coefficients)
        self._factor = np.zeros((len(coefficients), 0, design.width))
        self._gradient = problem.penalties * coefficients
        self._gradient += design.gradients(coefficients[None], whole, loss.slopes)[0]
        self.drift = 0.0  # mean squared change of the scores since then

        starts = 1 + np.cumsum(widths) - widths
        self._members = [np.flatnonzero(widths == width) for width in np.unique(widths)]
        self._columns = [starts[at, None] + np.arange(widths[at[0]]) for at in self._members]
        self._blocks = [gram_blocks(design, self._weights, columns) for columns in self._columns]
        for blocks, columns in zip(self._blocks, self._columns, strict=True):
            _add_to_diagonal(blocks, self._penalties[columns])

    def enter(self, columns: Ints) -> None:
        cross = gram_rows(self._design, self._weights, columns)
        own = cross[:, :, columns]
        added = _add_to_diagonal(own, self._penalties[columns])
        cross[:, np.arange(len(columns)), columns] += added
        cross -= self._factor[:, :, columns].mT @ self._factor
        inverse = np.linalg.inv(np.linalg.cholesky(cross[:, :, columns]))
        factor, step = inverse @ cross, inverse @ self._gradient[:, columns, None]
        self._gradient -= (step.mT @ factor)[:, 0]
        self._factor = np.concatenate([self._factor, factor], axis=1)
        self.drift += float((step**2).sum() / self._weights.sum())
        for blocks, grouped in zip(self._blocks, self._columns, strict=True):
            explained = factor[:, :, grouped].swapaxes(1, 2)
            blocks -= explained.mT @ explained

    def gains(self, waiting: Bools) -> Floats:
        """Each waiting group's statistic less its effective degrees of freedom, else NaN."""
        gains = np.full(len(waiting), np.nan)
        for members, columns, blocks in zip(
            self._members, self._columns, self._blocks, strict=True
        ):
            kept = waiting[members]
            inverse = np.linalg.inv(blocks[:, kept])
            gradient = self._gradient[:, columns[kept]]
            statistic = np.einsum("ogi,ogij,ogj->g", gradient, inverse, gradient)
            freedom = 1 - self._penalties[columns[kept]] * inverse.diagonal(axis1=2, axis2=3)
            gains[members[kept]] = statistic - self._free_share * freedom.sum(axis=(0, 2))
        return gains


def _add_to_diagonal(blocks: Floats, penalties: Floats) -> Floats:
    at = np.arange(blocks.shape[-1])
    added: Floats = penalties + _ROUNDING * blocks[..., at, at]
    blocks[..., at, at] += added
    return added
