"""The penalised regression of the outcome's `regression_targets` on some features.

It minimises `mean loss + l1 * sum(|b|) + l2 / 2 * sum(b ** 2)`. The loss is half the squared error,
or the log loss. The intercept and the `always_include` columns are not penalised.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featpick.services.fitting.moments import (
    by_candidate,
    grams_by_inner_fold,
    inner_grams,
    is_narrow,
)
from featpick.services.fitting.targets import regression_targets
from featpick.services.fitting.ties import first_twins
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Training

_DAMPING = 1e-4  # of a standardised column's curvature, and well above float32's rounding


@dataclass(eq=False)
class Regression:
    """What to fit. Coefficients are (targets, fits, 1 + columns): the intercept, then `columns`."""

    training: Training
    features: Ints  # the penalised ones
    logistic: bool
    screened: bool = False  # `features` are few enough for a Gram matrix, though the fold is wide
    cut_short: bool = False  # whether any path has ended at `MAX_ACTIVE`

    @cached_property
    def columns(self) -> Ints:
        return self.training.layout.columns(np.union1d(self.features, self.training.fixed))

    @cached_property
    def penalised(self) -> Floats:
        owners = self.training.layout.owners[self.columns]
        return np.append(0.0, np.isin(owners, self.features))

    @cached_property
    def damping(self) -> Floats:
        """Added to a Hessian's diagonal, and not to the loss.

        The levels of an unpenalised category are collinear. Rounding can tilt that flat direction
        downhill, and nothing else would stop a descent along it.
        """
        return np.append(0.0, _DAMPING * (1 - self.penalised[1:]))

    @cached_property
    def twins(self) -> Ints:
        """For each candidate, a number that it shares with identical features in the problem."""
        included = np.isin(self.training.candidates, self.features)
        return np.where(included, first_twins(self.training), np.arange(len(included)))

    @property
    def targets(self) -> Floats:
        return regression_targets(self.training)

    @cached_property
    def inner_squares(self) -> Floats:
        """For each inner fold, the targets' weighted sum of squares."""
        squares = np.square(self.targets).sum(axis=0, dtype=np.float64) * self.weights
        return np.array([squares[fold].sum() for fold in self.training.inner_folds])

    @cached_property
    def weights(self) -> Floats:
        given = self.training.weights
        return np.ones(len(self.training), np.float32) if given is None else given

    @cached_property
    def inner_sums(self) -> tuple[Floats, Floats]:
        """For each inner fold, the Gram matrix and the targets' products with the columns."""
        if is_narrow(self.training):
            kept = np.append(0, 1 + self.columns)
            grams = inner_grams(self.training, True).take(kept, axis=1).take(kept, axis=2)
        else:
            grams = grams_by_inner_fold(self.training, self.columns, self.training.weights)
        weighted = self.targets * self.weights
        spread = np.zeros((len(grams), *weighted.shape), np.float32)
        for number, fold in enumerate(self.training.inner_folds):
            spread[number, :, fold] = weighted[:, fold]
        return grams, self.correlate(spread)

    @cached_property
    def sums(self) -> tuple[Floats, Floats]:
        """`inner_sums` over all the training rows."""
        grams, products = self.inner_sums
        return grams.sum(axis=0), products.sum(axis=0)

    def shares_without(self, held_out: slice) -> Floats:
        """(rows,): the weights, with none on `held_out`, scaled to add up to 1."""
        shares = self.weights.copy()
        shares[held_out] = 0
        shares /= shares.sum(dtype=np.float64)
        return shares

    def by_candidate(self, values: Floats, combine: np.ufunc) -> Floats:
        """From (1 + columns,) to (candidates,); zero for a candidate outside the problem."""
        by_column = np.zeros(self.training.layout.starts[-1])
        by_column[self.columns] = values[1:]
        return by_candidate(self.training, by_column, combine)

    def entry_penalties(self, gradient: Floats) -> Floats:
        """Each candidate's steepest gradient: the L1 penalty below which it would enter."""
        return self.by_candidate(np.abs(gradient).max(axis=(0, 1)), np.maximum)

    def predict(self, coefficients: Floats) -> Floats:
        """From (..., 1 + columns) to (..., rows)."""
        flat = coefficients.reshape(-1, coefficients.shape[-1])
        spread = np.zeros((self.training.layout.starts[-1], len(flat)))
        spread[self.columns] = flat[:, 1:].T
        linear = np.add(self.training.dot(spread).T, flat[:, :1], dtype=np.float32, order="C")
        return linear.reshape(*coefficients.shape[:-1], -1)

    def correlate(self, values: Floats) -> Floats:
        """From (..., rows) to (..., 1 + columns)."""
        flat = values.reshape(-1, values.shape[-1])
        if self.training.codes.shape[1]:  # sparse products add row by row, which drifts in float32
            flat = flat.astype(np.float64)
        products = np.empty((len(flat), 1 + len(self.columns)))
        products[:, 0] = flat.sum(axis=1, dtype=np.float64)
        products[:, 1:] = self.training.correlate(flat.T)[self.columns].T
        return products.reshape(*values.shape[:-1], -1)
