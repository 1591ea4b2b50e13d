"""Penalised fits by Newton steps that read the rows: the logistic loss, and ridge on wide rows."""

from abc import ABC, abstractmethod
from itertools import chain

import numpy as np

from featpick.services.fitting.moments import gram, is_narrow
from featpick.services.fitting.penalised.regression import Regression
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.descent import descend, extrapolate

_OWN_HESSIANS = 256  # columns; over more, a Hessian for each fit takes too much memory
_MAX_STEPS = 200
_MAX_HALVINGS = 20
_OBJECTIVE_ROUNDING = 1e-6
_GRADIENT_ROUNDING = 1e-5  # below this, a step that gains nothing has met float32's limit


def newton_fits(
    problem: Regression, held_out: int | None, count: int, sparse_solution: bool
) -> "NewtonFits":
    if sparse_solution or is_narrow(problem.training):
        return WorkingSetFits(problem, held_out, count)
    return ConjugateGradientFits(problem, held_out, count)


class NewtonFits(ABC):
    """Several fits that differ in `l2`, on all the training rows or all but one inner fold.

    Each lower penalty starts from the last coefficients. Subclasses say how a step is found.
    """

    coefficients: Floats
    gradient: Floats  # of the mean loss, at `coefficients`

    def __init__(self, problem: Regression, held_out: int | None, count: int) -> None:
        self.problem = problem
        self._held_out = slice(0) if held_out is None else problem.training.inner_folds[held_out]
        self._weights = problem.shares_without(held_out)
        self._previous: Floats = np.zeros((len(problem.targets), count, len(problem.penalised)))
        self._move_to(self._previous)

    @abstractmethod
    def _step(self, l1: float, l2s: Floats, tolerance: float, slow: bool) -> Floats | None:
        """The next coefficients. `slow` says that the last step gained little."""

    def solve(self, l1: float, l2s: Floats, tolerance: float, share: float) -> bool:
        """Go on until no gradient is off by over `tolerance`; False on reaching `MAX_ACTIVE`.

        The search starts `share` of the last move further on.
        """
        path = np.stack([self._previous, self.coefficients, self.coefficients])
        self._previous = self.coefficients
        if share:
            extrapolate(path.reshape(3, -1, path.shape[-1]), 2, share)
            self._move_to(path[2])
        before = np.inf
        for _ in range(_MAX_STEPS):
            violation = self._violations(l1, l2s).max()
            if violation <= tolerance or before <= violation <= _GRADIENT_ROUNDING:
                break
            proposed = self._step(l1, l2s, tolerance / 2, slow=violation > before / 3)
            if proposed is None:
                return False
            self._backtrack(proposed, l1, l2s)
            before = violation
        return True

    def held_out_loss(self) -> Floats:
        """(fits,): the mean loss on the held-out fold, summed over the targets."""
        losses = self._losses[..., self._held_out].sum(axis=0, dtype=np.float64)
        loss: Floats = np.average(losses, axis=1, weights=self.problem.weights[self._held_out])
        return loss

    def _move_to(self, coefficients: Floats) -> None:
        linear = self.problem.predict(coefficients)
        self._residuals = self.problem.residuals(linear)
        if self.problem.logistic:
            self._losses = np.log1p(np.exp(-np.abs(linear))) + np.maximum(linear, 0)
            self._losses -= self.problem.targets[:, None] * linear
        else:
            self._losses = np.square(self._residuals) / 2
        self.coefficients = coefficients
        self.gradient = self.problem.correlate(self._residuals * self._weights)

    def _curvatures(self) -> Floats:
        """(targets, fits, rows), weighted; under squared loss, (1, 1, rows)."""
        if not self.problem.logistic:
            return self._weights[None, None]
        errors = np.abs(self._residuals)
        curvatures: Floats = np.maximum(errors * (1 - errors), 1e-6) * self._weights
        return curvatures

    def _backtrack(self, proposed: Floats, l1: float, l2s: Floats) -> None:
        if not self.problem.logistic:  # the quadratic is the loss itself
            return self._move_to(proposed)
        start, ceiling = self.coefficients, self._objectives(l1, l2s) + _OBJECTIVE_ROUNDING
        for _ in range(_MAX_HALVINGS):
            self._move_to(proposed)
            worse = self._objectives(l1, l2s) > ceiling
            if not worse.any():
                break
            proposed = np.where(worse[..., None], (start + proposed) / 2, proposed)
        return None

    def _objectives(self, l1: float, l2s: Floats) -> Floats:
        sizes = np.abs(self.coefficients) * self.problem.penalised
        penalty = l1 * sizes.sum(axis=2) + l2s / 2 * np.square(sizes).sum(axis=2)
        objectives: Floats = (self._losses * self._weights).sum(axis=2) + penalty
        return objectives

    def _violations(self, l1: float, l2s: Floats) -> Floats:
        """(1 + columns,): how far each is from the conditions for a minimum, at worst."""
        penalised = self.problem.penalised
        violations: Floats = np.abs(self.gradient).max(axis=(0, 1)) - l1 * penalised
        active = np.flatnonzero(self.coefficients.any(axis=(0, 1)))
        beta, l1s = self.coefficients[..., active], l1 * penalised[active]
        slope = self.gradient[..., active] + np.outer(l2s, penalised[active]) * beta
        off = np.where(beta == 0, np.abs(slope) - l1s, np.abs(slope + l1s * np.sign(beta)))
        violations[active] = off.max(axis=(0, 1))
        return violations


class WorkingSetFits(NewtonFits):
    """Steps from the Hessian of just the columns that are in the model, or close to entering."""

    _working: Ints = np.empty(0, np.intp)
    _hessians: dict[tuple[int, int], Floats]  # by target and fit

    def _step(self, l1: float, l2s: Floats, tolerance: float, slow: bool) -> Floats | None:
        pulls = np.abs(self.gradient).max(axis=(0, 1))
        kept = self.coefficients.any(axis=(0, 1)) | (self.problem.penalised == 0)
        wanted = np.flatnonzero(kept | (pulls > l1 + tolerance))
        outgrown = not np.isin(wanted, self._working, kind="table").all()
        if outgrown:
            chosen = self.problem.working_set(pulls, kept, 2 * len(wanted))
            if chosen is None:
                return None
            self._working = chosen
        if outgrown or slow:
            self._refresh_hessians()

        proposed, penalised = self.coefficients.copy(), self.problem.penalised[self._working]
        gradients, working = (full.take(self._working, 2) for full in (self.gradient, proposed))
        for (target, fit), hessian in self._hessians.items():
            at = target, slice(fit, fit + 1)
            descend(hessian, gradients[at], working[at], penalised, l1, l2s[at[1]], tolerance)
        proposed[..., self._working] = working
        return proposed

    def _refresh_hessians(self) -> None:
        training, columns = self.problem.training, self.problem.columns[self._working[1:] - 1]
        curvatures = self._curvatures()
        if len(columns) > _OWN_HESSIANS:  # the largest curvature keeps every fit's step short
            curvatures = curvatures.max(axis=1, keepdims=True)
        grams = [[gram(training, columns, weights) for weights in fits] for fits in curvatures]
        for hessian in chain(*grams):
            damping = self.problem.damping[self._working] * hessian[0, 0]
            hessian[np.diag_indices_from(hessian)] += damping
        self._hessians = {
            (target, fit): grams[target % len(grams)][fit % len(grams[0])]
            for target, fit in np.ndindex(self.coefficients.shape[:2])
        }


class ConjugateGradientFits(NewtonFits):
    """Ridge steps over any number of columns, from products with the rows alone."""

    def _step(self, l1: float, l2s: Floats, tolerance: float, slow: bool) -> Floats:
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import LinearOperator, cg

        problem, shape, curvatures = self.problem, self.coefficients.shape, self._curvatures()
        ridge = np.outer(l2s, problem.penalised)

        def times_hessian(flat: Floats) -> Floats:
            vector = flat.reshape(shape)
            product = problem.correlate(curvatures * problem.predict(vector)) + ridge * vector
            return product.ravel()

        diagonal = np.broadcast_to(curvatures.sum(axis=2, keepdims=True) + ridge, shape).ravel()
        step, _ = cg(
            LinearOperator((len(diagonal), len(diagonal)), times_hessian, dtype=np.float64),
            (self.gradient + ridge * self.coefficients).ravel(),
            rtol=1e-2,
            maxiter=_MAX_STEPS,
            M=diags_array(1 / diagonal),
        )
        proposed: Floats = self.coefficients - step.reshape(shape)
        return proposed
