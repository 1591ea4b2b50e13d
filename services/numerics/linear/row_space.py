"""A model with many more columns than rows, restated with a column for each row.

A ridge penalty keeps the coefficients within the span of the rows, so nothing is lost.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Floats
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.problem import Problem

MOST_ROWS = 1000
_NEGLIGIBLE = 1e-6  # of the largest eigenvalue: float32's rounding


@dataclass(frozen=True)
class RowSpace:
    problem: Problem  # with unit penalties, and fewer columns than rows
    wide: Problem
    back: Floats  # (new columns, rows)

    @classmethod
    def of(cls, wide: Problem) -> Self:
        design = wide.design
        x = _matrix(design)[1:]
        x -= x.mean(axis=1, keepdims=True)
        x /= np.sqrt(wide.penalties[1:, None], dtype=np.float32)
        sizes, directions = np.linalg.eigh((x.T @ x).astype(np.float64))
        kept = sizes > _NEGLIGIBLE * sizes[-1]
        roots, directions = np.sqrt(sizes[kept, None]), directions.T[kept]
        columns = roots * directions

        def fill(rows: slice, out: Floats) -> None:
            out[...] = columns[:, rows]

        narrow = Design.build(design.n_rows, np.zeros(len(columns), bool), fill, None, "cpu")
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


def _matrix(design: Design) -> Floats:
    """(columns, rows)."""
    x = np.zeros((design.width, design.n_rows), np.float32)
    x[design.dense_at] = np.hstack([design.device.get(block.dense) for block in design.blocks])
    if design.sparse:
        x[design.sparse_at] = design.sparse.products(np.eye(design.n_rows, dtype=np.float32)).T
    return x
