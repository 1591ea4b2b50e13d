"""Imputation by chained equations: each gappy column is regressed on the others, in turn.

There is one round. A second would regress a column on values that were imputed from it, and
predict held-out values worse.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints

MAX_PREDICTORS = 256
_CHUNK_ROWS = 1024
_EVIDENCE_STEPS = 30
_PRIOR = 1e-6  # shape and rate of the vague gamma priors on both precisions


@dataclass(frozen=True)
class _Equation:
    """Predicts columns that go missing together, so none of them can help with another."""

    targets: Ints
    coefficients: Floats  # (columns + 1, targets); the last row is the intercept
    low: Floats
    high: Floats

    def fill(self, table: Floats, gaps: Bools) -> None:
        rows = np.flatnonzero(gaps[:, self.targets].any(axis=1))
        if not len(rows):
            return
        chunks = _chunks(rows)
        predicted = np.vstack([table.take(chunk, axis=0) @ self.coefficients for chunk in chunks])
        predicted = predicted.clip(self.low, self.high)
        for target, values in zip(self.targets, predicted.T, strict=True):
            absent = gaps[rows, target]
            table[rows[absent], target] = values[absent]


@dataclass(frozen=True)
class ChainedImputer:
    """Bayesian ridge regressions, replayed on other rows in the order they were learned.

    `dense` is standardised, with a first guess wherever `gaps` is true.
    """

    equations: tuple[_Equation, ...]

    @classmethod
    def fit(cls, dense: Floats, gaps: Bools, low: Floats, high: Floats) -> Self:
        """Learn the equations from the training rows, and fill those rows in place.

        An imputed value is kept from its column's `low` to its `high`.
        """
        groups = _missing_together(gaps)
        if not groups:
            return cls(())
        table = _with_ones(dense)
        equations = []
        gram = _gram(table, np.arange(len(table)))
        for targets in groups:
            absent = gaps[:, targets[0]]
            rare = 2 * np.count_nonzero(absent) <= len(absent)
            # Sum whichever rows are fewer. Groups with rare gaps come first, so the
            # running total can be left stale once they are done.
            rows = np.flatnonzero(absent if rare else ~absent)
            observed = gram - _gram(table, rows) if rare else _gram(table, rows)
            coefficients = _regress(observed, targets)
            equations.append(_Equation(targets, coefficients, low[targets], high[targets]))
            equations[-1].fill(table, gaps)
            if rare:
                gram[targets] = observed[targets] + _gram(table, rows, targets)
                gram[:, targets] = gram[targets].T
        _copy_back(table, dense)
        return cls(tuple(equations))

    def fill(self, dense: Floats, gaps: Bools) -> None:
        """Fill other rows in place. A column with no gap in training keeps its first guess."""
        table = _with_ones(dense)
        for equation in self.equations:
            equation.fill(table, gaps)
        _copy_back(table, dense)


def _missing_together(gaps: Bools) -> list[Ints]:
    """Columns grouped by their pattern of gaps, the most complete first."""
    counts = np.count_nonzero(gaps, axis=0)
    groups: dict[bytes, list[int]] = {}
    for column in np.argsort(counts, kind="stable"):
        if 0 < counts[column] < len(gaps):
            groups.setdefault(np.packbits(gaps[:, column]).tobytes(), []).append(column)
    return [np.array(group) for group in groups.values()]


def _with_ones(dense: Floats) -> Floats:
    """A row-major copy, whose rows are cheap to gather, with a last column for the intercept."""
    table = np.ones((len(dense), dense.shape[1] + 1), np.float32)
    for start in range(0, len(dense), _CHUNK_ROWS):
        table[start : start + _CHUNK_ROWS, :-1] = dense[start : start + _CHUNK_ROWS]
    return table


def _copy_back(table: Floats, dense: Floats) -> None:
    for start in range(0, len(dense), _CHUNK_ROWS):
        dense[start : start + _CHUNK_ROWS] = table[start : start + _CHUNK_ROWS, :-1]


def _chunks(rows: Ints) -> list[Ints]:
    return [rows[start : start + _CHUNK_ROWS] for start in range(0, len(rows), _CHUNK_ROWS)]


def _gram(table: Floats, rows: Ints, columns: Ints | slice = slice(None)) -> Floats:
    """The products of some columns with all columns, over some rows."""
    total = np.zeros((table[0, columns].size, table.shape[1]))
    for chunk in _chunks(rows):
        block = table.take(chunk, axis=0)
        total += block[:, columns].T @ block
    return total


def _regress(gram: Floats, targets: Ints) -> Floats:
    """Coefficients of the targets on the other columns, from the Gram matrix of observed rows."""
    n_rows = gram[-1, -1]
    means = gram[-1, :-1] / n_rows
    cross = gram[:-1, targets] - n_rows * np.outer(means, means[targets])
    predictors = np.setdiff1d(np.arange(len(means)), targets)
    strongest = np.argsort(-np.abs(cross[predictors]).max(axis=1), kind="stable")
    predictors = predictors[strongest[:MAX_PREDICTORS]]
    scatter = gram[np.ix_(predictors, predictors)]
    scatter -= n_rows * np.outer(means[predictors], means[predictors])
    slopes = _bayesian_ridge(scatter, cross[predictors], cross[targets].diagonal(), n_rows)
    coefficients = np.zeros((len(gram), len(targets)), np.float32)
    coefficients[predictors] = slopes
    coefficients[-1] = means[targets] - means[predictors] @ slopes
    return coefficients


def _bayesian_ridge(scatter: Floats, cross: Floats, squares: Floats, n_rows: float) -> Floats:
    """Ridge slopes, each target's penalty chosen by MacKay's evidence updates."""
    eigenvalues, axes = np.linalg.eigh(scatter)
    spectrum = eigenvalues.clip(0)[:, None]
    projected = axes.T @ cross
    # The Gram matrix was summed in float32: a smaller penalty would fit its rounding errors.
    floor = 1e-5 * n_rows
    penalty = np.full(len(squares), float(len(scatter)) + floor)
    for _ in range(_EVIDENCE_STEPS):
        rotated = projected / (spectrum + penalty)
        freedom = (spectrum / (spectrum + penalty)).sum(axis=0)
        residual = (squares - (rotated * (2 * projected - spectrum * rotated)).sum(axis=0)).clip(0)
        slope_precision = (freedom + 2 * _PRIOR) / ((rotated**2).sum(axis=0) + 2 * _PRIOR)
        noise_variance = (residual + 2 * _PRIOR) / np.maximum(n_rows - freedom, 1)
        penalty = np.maximum(slope_precision * noise_variance, floor)
    slopes: Floats = axes @ (projected / (spectrum + penalty))
    return slopes
