"""Prepared rows as the linear solver takes them, and the regressions that are fitted on them."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from featpick.services.fitting.shrinkage import Ridge, Shrinkage, prefix_widths
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.prefixes import Fits
from featpick.services.numerics.linear.problem import Problem
from featpick.services.preparation.rows import Kind, Rows, Training, once_per_fold

_MAX_HELD = 2**22  # coefficients

Penalty = Literal["auto"] | Annotated[float, Field(ge=1e-3, le=1e9)]
PENALTY_MEANING = (
    "The L2 penalty on standardised coefficients: scikit-learn's 1/C, or `alpha`. `auto` estimates "
    "it from each fold's training rows. The two published studies use 1."
)


def design_of(rows: Rows, columns: Ints, device: str) -> Design:
    """An intercept, then the columns. Sparse ones are not centred, which moves the intercept."""
    is_sparse = rows.is_sparse[columns]
    dense, sparse = columns[~is_sparse], columns[is_sparse]

    def fill(part: slice, out: Floats) -> None:
        _copy(rows.dense.T, dense, part.start, out)

    flags = rows.flags(sparse, 1 / rows.layout.scale[sparse])
    return Design.build(len(rows), is_sparse, fill, flags, device)


@kernel
def _copy(source: Floats, columns: Ints, first_row: int, out: Floats) -> None:
    for j in range(len(columns)):
        column = source[columns[j], first_row:]
        for row in range(out.shape[1]):
            out[j, row] = column[row]


class Standardised:
    """Some features' prepared columns. Each `Kind` has a penalty of its own."""

    def __init__(self, training: Training, features: Ints) -> None:
        layout = training.layout
        self.prepared, self.widths = layout.columns(features), layout.widths[features]
        self.terms = layout.kinds[features].repeat(self.widths)

    def design(self, rows: Rows, device: str) -> Design:
        return design_of(rows, self.prepared, device)


@dataclass(frozen=True)
class LinearRidge(Ridge):
    """Logistic, Cox or linear regression on the standardised columns."""

    penalty: Penalty = "auto"

    guessed_variances = (1.0,) * len(Kind)

    @property
    def key(self) -> str:
        return f"linear, {self.penalty}"

    def columns(self, training: Training, features: Ints) -> Standardised:
        return Standardised(training, features)

    @property
    def finest_precision(self) -> float:
        return super().finest_precision if self.penalty == "auto" else Problem.finest_precision

    def shrinkage(self, training: Training, device: str) -> Shrinkage:
        if self.penalty == "auto":
            return super().shrinkage(training, device)
        return Shrinkage(np.full(len(self.guessed_variances), self.penalty), 1)

    def strength(self, size: int | Ints, pool: int) -> Floats:
        return super().strength(size, pool) if self.penalty == "auto" else np.ones(np.shape(size))

    def prefixes(self, training: Training, order: Ints, sizes: Ints, device: str) -> Fits:
        """A model on the first features of `order` for each size."""
        columns = self.columns(training, order)
        widths = prefix_widths(columns.widths, sizes)
        if known := fitted_models(training, self).prefixes(columns.prepared, widths):
            return known
        return self.fit(training, columns, sizes, self.anchor(training, order, device), device)


class FittedModels:
    """Models that a selector fitted on its way, which a sweep need not fit again."""

    def __init__(self) -> None:
        self._by_columns: dict[bytes, Floats] = {}  # both in ascending order of column
        self._held = 0

    def add(self, columns: Ints, coefficients: Floats) -> None:
        ascending = np.argsort(columns)
        in_order = coefficients[:, np.append(0, 1 + ascending)]
        self._by_columns[columns[ascending].tobytes()] = in_order.astype(np.float32)
        self._held += in_order.size
        while self._held > _MAX_HELD and self._by_columns:  # the oldest are the widest
            self._held -= self._by_columns.pop(next(iter(self._by_columns))).size

    def prefixes(self, columns: Ints, widths: Ints) -> Fits | None:
        """The models on these leading columns, if all are known."""
        found = []
        for width in widths:
            ascending = np.argsort(columns[: width - 1])
            if (model := self._by_columns.get(columns[ascending].tobytes())) is None:
                return None
            found.append((np.append(0, 1 + ascending), model))
        coefficients = np.zeros((len(widths), len(found[0][1]), 1 + len(columns)), np.float32)
        for into, (positions, model) in zip(coefficients, found, strict=True):
            into[:, positions] = model
        return Fits(coefficients, widths, converged=True)


@once_per_fold
def fitted_models(training: Training, ridge: LinearRidge) -> FittedModels:
    return FittedModels()
