"""Sums over a fold's training rows that several selectors share."""

from dataclasses import dataclass

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Kind, Rows, Training, once_per_fold

# Products are float32 within a run of rows and float64 across runs, which bounds their rounding.
_ROWS_A_PRODUCT = 8192


@dataclass(frozen=True)
class ClassSums:
    """Unweighted float64 sums of each column, whose rounding does not depend on its position.

    A column of a binary or categorical feature is summed as zeros and ones. Its sums are then exact
    counts, the same whether it is stored dense or sparse.
    """

    sizes: Floats  # (classes,)
    sums: Floats  # (columns, classes)
    squares: Floats  # (columns,), the sum of squared deviations from the column's mean

    @property
    def excess(self) -> Floats:
        """(columns, classes): each sum, less what it would be if the class made no difference."""
        rows = self.sizes.sum()
        excess: Floats = (self.sums * rows - np.outer(self.sums.sum(axis=1), self.sizes)) / rows
        return excess


@once_per_fold
def class_sums(training: Training) -> ClassSums:
    layout = training.layout
    indicators = class_indicators(training)
    is_flag = layout.kinds[layout.owners[: training.n_dense]] != Kind.NUMERIC
    dense_sums, dense_squares = _sum_columns(training.dense.T, is_flag, indicators)
    code_counts = training.codes.T @ indicators.T.astype(np.float64)
    sums = np.vstack([dense_sums, code_counts])
    squares = np.concatenate([dense_squares, code_counts.sum(axis=1)])
    return ClassSums(
        sizes=indicators.sum(axis=1, dtype=np.float64),
        sums=sums,
        squares=(squares * len(training) - sums.sum(axis=1) ** 2) / len(training),
    )


def class_indicators(rows: Rows) -> Floats:
    """(classes, rows), float32."""
    indicators: Floats = (rows.y == np.arange(rows.n_classes)[:, None]).astype(np.float32)
    return indicators


@kernel
def _sum_columns(columns: Floats, is_flag: Bools, indicators: Floats) -> tuple[Floats, Floats]:
    sums = np.empty((len(columns), len(indicators)))
    squares = np.empty(len(columns))
    for j in range(len(columns)):
        column, flag = columns[j], is_flag[j]
        for label in range(len(indicators)):
            in_class = indicators[label]
            total = square = 0.0
            for row in range(len(column)):
                value = np.float64(column[row] > 0) if flag else np.float64(column[row])
                total += value * in_class[row]
                square += value * value
            sums[j, label], squares[j] = total, square
    return sums, squares


def gram(rows: Rows, columns: Ints, weights: Floats | None = None) -> Floats:
    """The weighted sums of products of a column of ones and `columns`, which must be ascending.

    The result is float64, of shape (1 + columns, 1 + columns). Codes stay sparse.
    """
    n_dense = int(np.searchsorted(columns, rows.n_dense))
    products = _dense_gram(rows, columns[:n_dense], weights)
    if n_dense == len(columns):
        return products

    coded = columns[n_dense:]
    centre, scale = rows.layout.centre[coded], rows.layout.scale[coded]
    flags = rows.codes[:, coded - rows.n_dense].astype(np.float64)
    weighted = flags.T if weights is None else flags.T.multiply(weights).tocsr()
    counts = weighted.sum(axis=1)
    across = np.column_stack([counts, weighted @ rows.take(columns[:n_dense])])
    across -= np.outer(centre, products[0])
    within = (weighted @ flags).toarray()
    within -= np.outer(counts, centre) + np.outer(centre, across[:, 0])
    across /= scale[:, None]
    return np.block([[products, across.T], [across, within / np.outer(scale, scale)]])


def _dense_gram(rows: Rows, columns: Ints, weights: Floats | None) -> Floats:
    products = np.zeros((1 + len(columns), 1 + len(columns)))
    for start in range(0, len(rows), _ROWS_A_PRODUCT):
        run = slice(start, start + _ROWS_A_PRODUCT)
        block = rows.dense[run].T
        if len(columns) < rows.n_dense:
            block = block[columns]
        roots = np.ones(block.shape[1], np.float32)
        if weights is not None:
            roots = np.sqrt(weights[run], dtype=np.float32)
            block = block * roots
        products[0, 0] += np.square(roots).sum(dtype=np.float64)
        products[0, 1:] += block @ roots
        products[1:, 1:] += block @ block.T
    products[1:, 0] = products[0, 1:]
    return products


@once_per_fold
def inner_grams(training: Training, weighted: bool) -> Floats:
    """`gram` of every column for each inner fold: (inner folds, 1 + columns, 1 + columns).

    An inner training set's matrix is the sum of them all, less that of its held-out fold.
    """
    if weighted and training.weights is None:
        return inner_grams(training, False)
    columns = np.arange(training.layout.starts[-1])
    weights = training.weights if weighted else None
    return np.stack(
        [
            gram(training.part(fold), columns, None if weights is None else weights[fold])
            for fold in training.inner_folds
        ]
    )


def is_narrow(training: Training) -> bool:
    """Whether the whole Gram matrix costs less than repeated passes over the rows."""
    columns = int(training.layout.starts[-1])
    return columns <= 600 or (columns <= 2000 and training.dense.size >= 10 * columns**2)


def by_candidate(training: Training, values: Floats, combine: np.ufunc = np.add) -> Floats:
    """Combine values, one for each of the layout's columns, into one for each candidate."""
    widths = training.layout.widths[training.candidates]
    columns = training.layout.columns(training.candidates)
    combined: Floats = combine.reduceat(values[columns], np.cumsum(widths) - widths)
    return combined
