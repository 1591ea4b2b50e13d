"""A model with many more columns than rows, restated with a column for each row.

A ridge penalty keeps the coefficients within the span of the rows, so nothing is lost.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.curvature import is_factorable
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.problem import Problem

_MOST_ROWS = 1000
_PIECE = 2048  # columns
_NEGLIGIBLE = 1e-6  # of the largest eigenvalue: float32's rounding


def has_few_rows(design: Design) -> bool:
    """Whether its Hessian is too large to factor, and a matrix of rows by rows is not."""
    return not is_factorable(design) and design.n_rows <= _MOST_ROWS


def row_kernels(design: Design, groups: Ints, count: int) -> Floats:
    """(count, rows, rows): X X' for each group of the columns after the intercept."""
    kernels = np.zeros((count, design.n_rows, design.n_rows))
    for columns, x in _pieces(design):
        for group in np.unique(groups[columns - 1]):
            own = x[groups[columns - 1] == group]
            kernels[group] += own.T @ own
    return kernels


@dataclass(frozen=True)
class RowSpace:
    problem: Problem  # with unit penalties, and fewer columns than rows
    wide: Problem
    back: Floats  # (new columns, rows)

    @classmethod
    def of(cls, wide: Problem) -> Self:
        design = wide.design
        kernel = np.zeros((design.n_rows, design.n_rows))
        for at, x in _pieces(design):
            x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(
                wide.penalties[at, None], dtype=x.dtype
            )
            kernel += x.T @ x
        sizes, directions = np.linalg.eigh(kernel)
        kept = sizes > _NEGLIGIBLE * sizes[-1]
        roots, directions = np.sqrt(sizes[kept, None]), directions.T[kept]
        columns = roots * directions

        def fill(rows: slice, out: Floats) -> None:
            out[...] = columns[:, rows]

        narrow = Design.build(
            design.n_rows, np.zeros(len(columns), bool), fill, None, design.device.name
        )
        penalties = np.append(0.0, np.ones(len(columns)))
        return cls(replace(wide, design=narrow, penalties=penalties), wide, directions / roots)

    def narrowed(self, coefficients: Floats) -> Floats:
        """The restated model that gives the same scores as a wide one."""
        design = self.wide.design
        scores = design.scores(coefficients[None], np.array([design.width]))[0].astype(np.float64)
        means = scores.mean(axis=1, keepdims=True)
        return np.hstack([means, (scores - means) @ self.back.T])

    def widened(self, coefficients: Floats) -> Floats:
        """The wide model's (outputs, columns), from the restated one's."""
        design = self.wide.design
        by_row = coefficients[:, 1:] @ self.back
        by_row -= by_row.mean(axis=1, keepdims=True)
        widened: Floats = design.products(by_row) / np.append(np.inf, self.wide.penalties[1:])
        scores = design.scores(widened[None], np.array([design.width]))[0]
        widened[:, 0] = coefficients[:, 0] - scores.mean(axis=1, dtype=np.float64)
        return widened


def _pieces(design: Design) -> Iterator[tuple[Ints, Floats]]:
    """Some columns' positions and their (columns, rows) values, for all but the intercept."""
    for start in range(1, len(design.dense_at), _PIECE):
        some = slice(start, start + _PIECE)
        blocks = [design.device.get(block.dense[some]) for block in design.blocks]
        yield design.dense_at[some], np.hstack(blocks)
    if flags := design.sparse:
        for some in (slice(start, start + _PIECE) for start in range(0, len(flags), _PIECE)):
            values = flags.columns(some).products(np.eye(design.n_rows, dtype=np.float32))
            yield design.sparse_at[some], values.T.astype(np.float32)
