"""Sums over a fold's training rows that several selectors share."""

from dataclasses import dataclass

import numpy as np

from featpick.services.fitting.targets import group_indicators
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
    """The sums within each of `outcome_groups`."""
    indicators = group_indicators(training)
    sums, squares = column_sums(training, indicators, np.ones(len(training), np.float32))
    return ClassSums(
        sizes=indicators.sum(axis=1, dtype=np.float64),
        sums=sums,
        squares=(squares * len(training) - sums.sum(axis=1) ** 2) / len(training),
    )


def column_sums(rows: Rows, factors: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's products with (m, rows) `factors`, and its sum of squares under `weights`.

    Returns float64 of shapes (columns, m) and (columns,). Flags and levels count as 0 and 1.
    """
    layout = rows.layout
    is_flag = layout.kinds[layout.owners[: rows.n_dense]] != Kind.NUMERIC
    sums, squares = np.empty((rows.n_dense, len(factors))), np.empty(rows.n_dense)
    _sum_columns(rows.dense.T, is_flag, factors, weights, sums, squares)
    of_codes = rows.codes.T @ np.vstack([factors, weights], dtype=np.float64).T
    return np.vstack([sums, of_codes[:, :-1]]), np.append(squares, of_codes[:, -1])


@kernel
def _sum_columns(
    columns: Floats, is_flag: Bools, factors: Floats, weights: Floats, sums: Floats, squares: Floats
) -> None:
    for j in range(len(columns)):
        column, flag = columns[j], is_flag[j]
        for at in range(len(factors)):
            factor = factors[at]
            total = square = 0.0
            for row in range(len(column)):
                value = np.float64(column[row] > 0) if flag else np.float64(column[row])
                total += value * factor[row]
                square += value * value * weights[row]
            sums[j, at], squares[j] = total, square


def gram(rows: Rows, columns: Ints, weights: Floats | None = None) -> Floats:
    """The weighted sums of products of a column of ones and `columns`, which must be ascending.

    The result is float64, of shape (1 + columns, 1 + columns). Codes stay sparse.
    """
    return _fill_gram(rows, columns, weights, np.empty((1 + len(columns),) * 2))


def _fill_gram(rows: Rows, columns: Ints, weights: Floats | None, out: Floats) -> Floats:
    dense, coded = np.split(columns, [np.searchsorted(columns, rows.n_dense)])
    split = 1 + len(dense)
    out[:split, :split] = _dense_gram(rows, dense, weights)
    if not len(coded):
        return out

    scale = rows.layout.scale[coded]
    shift = rows.layout.centre[coded] / scale
    scaled = rows.codes[:, coded - rows.n_dense].astype(np.float64)
    scaled.data /= np.repeat(scale, np.diff(scaled.indptr))
    weighted = scaled.T if weights is None else scaled.T.multiply(weights).tocsr()
    sums = weighted.sum(axis=1)
    across = np.column_stack([sums, weighted @ rows.take(dense)]) - np.outer(shift, out[0, :split])
    out[split:, :split], out[:split, split:] = across, across.T
    # Centring is a correction of rank two, to which the few non-zero products are added.
    within = out[split:, split:]
    np.matmul(-np.column_stack([sums, shift]), np.vstack([shift, across[:, 0]]), out=within)
    products = (weighted @ scaled).tocoo()
    within[products.coords] += products.data
    return out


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
    return grams_by_inner_fold(training, columns, training.weights if weighted else None)


def grams_by_inner_fold(training: Training, columns: Ints, weights: Floats | None) -> Floats:
    grams = np.empty((len(training.inner_folds), 1 + len(columns), 1 + len(columns)))
    for fold, out in zip(training.inner_folds, grams, strict=True):
        _fill_gram(training.part(fold), columns, None if weights is None else weights[fold], out)
    return grams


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
