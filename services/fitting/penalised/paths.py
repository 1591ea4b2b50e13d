"""Paths of falling penalties."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featpick.services.fitting.penalised.newton import NewtonFits, newton_fits
from featpick.services.fitting.penalised.regression import Regression
from featpick.services.fitting.penalised.ridge import ridge_from_gram, ridge_losses
from featpick.services.fitting.penalised.stretches import GramFits, Penalties, stretches
from featpick.services.numerics.arrays import Floats

TUNED_STEPS = 100
_L1_SHARES = 1e-3 ** (np.arange(TUNED_STEPS + 33) / (TUNED_STEPS - 1))  # of the largest; to 1e-4
_L1_SHARES[0] = 1.001  # so that rounding cannot admit a feature at the first step
_RIDGE_PENALTIES = np.logspace(3, -4, 15)

# Tolerances on the gradient, as shares of its largest entry before any feature is in the model.
_TUNING_TOLERANCE = 1e-4
_FINAL_TOLERANCE = 1e-6
_FLOAT32_FLOOR = 1e-7
_ALL_OUT = 1e6  # an L1 penalty that admits no feature


@dataclass(frozen=True)
class PenaltyPath:
    """Falling penalties for a few fits that share `l1` and differ in `l2`."""

    problem: Regression
    l1s: Floats  # (steps,)
    l2s: Floats  # (steps, fits)
    first_gradients: Floats  # each coefficient's steepest, with only unpenalised ones in the model

    @classmethod
    def elastic_net(cls, problem: Regression, l1_ratios: Floats) -> Self:
        pulls = _first_gradients(problem)
        l1s = max(pulls.max(), _FLOAT32_FLOOR) * _L1_SHARES
        return cls(problem, l1s, np.outer(l1s, 1 / l1_ratios - 1), pulls)

    @classmethod
    def ridge(cls, problem: Regression) -> Self:
        l1s = np.zeros_like(_RIDGE_PENALTIES)
        return cls(problem, l1s, _RIDGE_PENALTIES[:, None], _first_gradients(problem))

    def only(self, *fits: int) -> Self:
        return replace(self, l2s=self.l2s[:, fits])

    def follow(self, held_out: int | None = None, start: int = 0) -> Iterator[Floats]:
        """The coefficients at each step, until the path ends or outgrows `MAX_ACTIVE`."""
        problem, penalties = self.problem, self._penalties(start, held_out is None)
        if self._is_in_stretches:
            for (fits,) in stretches(problem, [held_out], penalties, self.first_gradients):
                yield from map(fits.spread, fits.stretch)
        elif problem.has_gram:
            yield from ridge_from_gram(problem, held_out, penalties.l2s[:, 0])
        else:
            yield from (fits.coefficients for fits in self._by_newton(held_out, penalties))

    def inner_losses(self) -> Iterator[Floats]:
        """At each of the `TUNED_STEPS`, (fits,): the mean held-out loss over the inner folds."""
        problem, penalties = self.problem, self._penalties(0, False)[:TUNED_STEPS]
        folds = range(len(problem.training.inner_folds))
        if self._is_in_stretches:
            for each in stretches(problem, folds, penalties, self.first_gradients):
                yield from np.mean([fits.held_out_losses() for fits in each], axis=0)
        elif problem.logistic:
            for step in zip(*(self._by_newton(fold, penalties) for fold in folds), strict=False):
                yield np.mean([fits.held_out_loss() for fits in step], axis=0)
        elif problem.has_gram:
            for coefficients in zip(*map(self.follow, folds), strict=True):
                yield np.mean(list(map(problem.held_out_losses, coefficients, folds)), axis=0)
        else:
            yield from ridge_losses(problem, penalties.l2s[:, 0])

    @property
    def _is_in_stretches(self) -> bool:
        return bool(self.l1s.any()) and not self.problem.logistic

    def _penalties(self, start: int, is_final: bool) -> Penalties:
        share = _FINAL_TOLERANCE if is_final else _TUNING_TOLERANCE
        tolerance = max(share * float(self.first_gradients.max()), _FLOAT32_FLOOR)
        l1s = self.l1s[start:]
        shares = np.where((np.arange(len(l1s)) > 1) & (l1s > 0), _L1_SHARES[1], 0)
        return Penalties(l1s, self.l2s[start:], shares, tolerance)

    def _by_newton(self, held_out: int | None, penalties: Penalties) -> Iterator[NewtonFits]:
        fits = newton_fits(self.problem, held_out, self.l2s.shape[1], bool(self.l1s.any()))
        for l1, l2s, share in zip(penalties.l1s, penalties.l2s, penalties.shares, strict=True):
            if not fits.solve(l1, l2s, penalties.tolerance, share):
                return
            yield fits


def _first_gradients(problem: Regression) -> Floats:
    if problem.logistic:
        newton = newton_fits(problem, None, 1, sparse_solution=True)
        newton.solve(_ALL_OUT, np.zeros(1), _FLOAT32_FLOOR, 0)
        return problem.pulls(newton.coefficients)
    fits = GramFits(problem, None, 1)
    if not problem.has_gram:
        fits.restrict(np.flatnonzero(problem.penalised == 0))
    # The second step undoes the damping of the first.
    fits.attempt(Penalties(np.full(2, _ALL_OUT), np.zeros((2, 1)), np.zeros(2), _FLOAT32_FLOOR))
    return problem.pulls(fits.spread(fits.stretch[-1]))
