"""Ridge regression under squared loss: from the Gram matrix, or tuned from products with rows."""

from collections.abc import Iterator

import numpy as np

from featpick.services.fitting.penalised.regression import Regression
from featpick.services.numerics.arrays import Floats

_TOLERANCE = 3e-3  # on the gradient's length, as a share of its length at the start
_MAX_VECTORS = 300


def ridge_from_gram(problem: Regression, held_out: int | None, l2s: Floats) -> Iterator[Floats]:
    """The coefficients for each penalty, as those of one fit."""
    squares, products = problem.sums_without(held_out)
    last = np.zeros_like(products)
    for l2 in l2s:
        # Damping pulls towards the last fit, not towards zero.
        system = squares + np.diag(l2 * problem.penalised + problem.damping)
        last = np.linalg.solve(system, (products + problem.damping * last).T).T
        yield last[:, None]


def ridge_losses(problem: Regression, l2s: Floats) -> Iterator[Floats]:
    """For each of the falling penalties, the mean held-out loss over the inner folds: (1,).

    Adding a penalty to the Hessian leaves its Krylov space as it is, so one run of Lanczos's
    iteration serves them all, and each pass over the rows serves every fold and target.
    """
    lanczos = _Lanczos(problem, l2s)
    for step in range(len(l2s)):
        while lanczos.remaining(step) > _TOLERANCE and len(lanczos) < _MAX_VECTORS:
            lanczos.extend()
        yield np.array([lanczos.held_out_loss(step)])


class _Lanczos:
    """A lane is one target on all but one inner fold. Vectors are (columns, lanes).

    Of each basis vector only the held-out predictions are kept. The tridiagonal system is
    eliminated as it grows, for every penalty.
    """

    def __init__(self, problem: Regression, l2s: Floats) -> None:
        training, targets = problem.training, len(problem.targets)
        self._problem, self._l2s = problem, l2s[:, None]
        self._folds = [
            (rows, slice(number * targets, (number + 1) * targets))
            for number, rows in enumerate(training.inner_folds)
        ]
        self._left_out = np.ones(training.layout.starts[-1], bool)
        self._left_out[problem.columns] = problem.penalised[1:] == 0
        unpenalised = training.take(problem.columns[problem.penalised[1:] == 0])
        self._free = np.vstack([np.ones(len(training), np.float32), unpenalised.T])
        shares = np.array([problem.shares_without(fold) for fold in range(len(self._folds))])
        self._shares = shares.T.repeat(targets, axis=1)
        squares = np.array([self._free * own @ self._free.T for own in shares], np.float64)
        self._inverses = np.linalg.pinv(squares, 1e-5, hermitian=True).repeat(targets, axis=0)

        self._errors, self._next = self._pass(np.tile(problem.targets.T, len(self._folds)))
        self._last = np.zeros_like(self._next)
        self._lengths = [_dots(self._next, self._next) ** 0.5 + 1e-30]
        self._predictions: list[list[Floats]] = []  # by vector and fold
        self._pivots: list[Floats] = []  # by vector: (penalties, lanes)
        self._sides = [np.tile(self._lengths[0], (len(l2s), 1))]
        self.extend()

    def __len__(self) -> int:
        return len(self._pivots)

    def extend(self) -> None:
        """Add a vector to each lane's basis."""
        length = self._lengths[-1]
        vector: Floats = np.divide(self._next, length, dtype=np.float32)
        predictions, image = self._pass(np.ascontiguousarray(self._problem.training.dot(vector)))
        curvature = _dots(image, vector)
        image -= curvature.astype(np.float32) * vector + length.astype(np.float32) * self._last
        self._last, self._next = vector, image
        self._predictions.append(predictions)
        self._lengths.append(_dots(image, image) ** 0.5 + 1e-30)
        eliminated = length**2 / self._pivots[-1] if self._pivots else 0
        self._pivots.append(curvature + self._l2s - eliminated)
        self._sides.append(-self._lengths[-1] * self._sides[-1] / self._pivots[-1])

    def remaining(self, step: int) -> float:
        """The most that any lane's gradient has kept of its length."""
        return float(np.abs(self._sides[-1][step] / self._lengths[0]).max())

    def held_out_loss(self, step: int) -> float:
        amounts = np.zeros((len(self) + 1, len(self._inverses)))
        for at in reversed(range(len(self))):
            side = self._sides[at][step] - self._lengths[at + 1] * amounts[at + 1]
            amounts[at] = side / self._pivots[at][step]
        losses = []
        for number, (rows, lanes) in enumerate(self._folds):
            basis = np.stack([by_fold[number] for by_fold in self._predictions], axis=1)
            fitted = (amounts[:-1, lanes].T[:, None].astype(np.float32) @ basis)[:, 0]
            squares = np.square(self._errors[number] - fitted).sum(axis=0, dtype=np.float64)
            losses.append(np.average(squares, weights=self._problem.weights[rows]) / 2)
        return float(np.mean(losses))

    def _pass(self, values: Floats) -> tuple[list[Floats], Floats]:
        """Regress the unpenalised columns out of (rows, lanes) `values`, in place.

        Gives what is left on each held-out fold, (targets, rows), and its mean products with the
        penalised columns over the other rows.
        """
        fitted = np.einsum("lij,jl->il", self._inverses, self._free @ (values * self._shares))
        values -= self._free.T @ fitted.astype(np.float32)
        held_out = [values[rows, lanes].T.copy() for rows, lanes in self._folds]
        values *= self._shares
        products = self._problem.training.correlate(values).astype(np.float32)
        products[self._left_out] = 0
        return held_out, products


def _dots(first: Floats, second: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->j", first, second).astype(np.float64)
    return dots
