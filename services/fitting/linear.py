"""Prepared rows as the linear solver takes them, and the fit that a fold's arms share."""

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.losses import Loss
from featpick.services.numerics.linear.prefixes import Anchor, Fits, fit_anchor, fit_prefixes
from featpick.services.numerics.linear.problem import Problem
from featpick.services.preparation.rows import Rows, Training, once_per_fold

_MAX_HELD = 2**22  # coefficients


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


def unit_penalties(design: Design) -> Floats:
    """scikit-learn's C = 1."""
    return np.append(0.0, np.ones(design.width - 1))


@once_per_fold
def training_loss(training: Training, device: str) -> Loss:
    return training.outcome.loss(training.weights, device)


def logistic_problem(training: Training, columns: Ints, device: str) -> Problem:
    design = design_of(training, columns, device)
    return Problem(design, training_loss(training, device), unit_penalties(design))


def logistic_fits(training: Training, order: Ints, sizes: Ints, device: str) -> Fits:
    """Fit a model on the first features of `order` for each size."""
    columns = training.layout.columns(order)
    widths = prefix_widths(training.layout.widths[order], sizes)
    if known := fitted_models(training).prefixes(columns, widths):
        return known
    anchor = logistic_anchor(training, columns, device)
    return fit_prefixes(logistic_problem(training, columns, device), widths, anchor)


class FittedModels:
    """Logistic models that a selector fitted on its way, which a sweep need not fit again."""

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
def fitted_models(training: Training) -> FittedModels:
    return FittedModels()


def logistic_anchor(training: Training, columns: Ints, device: str) -> Anchor:
    """The logistic model on these columns, fitted once whatever order they are asked for in."""
    ascending = np.sort(columns)
    anchor = _sorted_anchor(training, tuple(ascending.tolist()), device)
    return anchor.of(np.append(0, 1 + np.searchsorted(ascending, columns)))


@once_per_fold
def _sorted_anchor(training: Training, columns: tuple[int, ...], device: str) -> Anchor:
    return fit_anchor(logistic_problem(training, np.array(columns, np.intp), device))


def prefix_widths(feature_widths: Ints, sizes: Ints) -> Ints:
    """The design's width, with its intercept, for each number of leading features."""
    widths: Ints = np.cumsum(np.append(1, feature_widths))[sizes]
    return widths
