"""Paths of falling penalties, and the inner cross-validation that picks a point on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Floats
from featpick.services.selectors.penalised_fits import Fits, Problem, fits_for

TUNED_STEPS = 100
_L1_SHARES = 1e-3 ** (np.arange(TUNED_STEPS + 33) / (TUNED_STEPS - 1))  # of the largest; to 1e-4
_RIDGE_PENALTIES = np.logspace(3, -4, 15)

# Tolerances on the gradient, as shares of its largest entry before any feature is in the model.
_TUNING_TOLERANCE = 1e-4
_FINAL_TOLERANCE = 1e-6
_FLOAT32_FLOOR = 1e-7

# One useless coefficient adds about 1 / rows to the held-out loss. Tuning stops once the loss is
# this many of them above its best, which spares the slowest stretch of the path.
_USELESS_COEFFICIENTS = 30


@dataclass(frozen=True)
class Path:
    """Falling penalties for a few fits that share `l1` and differ in `l2`."""

    problem: Problem
    l1s: Floats  # (steps,)
    l2s: Floats  # (steps, fits)
    steepest: float  # the least l1 that keeps every feature out

    @classmethod
    def elastic_net(cls, problem: Problem, l1_ratios: Floats) -> Self:
        steepest = _steepest(problem)
        l1s = steepest * _L1_SHARES
        return cls(problem, l1s, np.outer(l1s, 1 / l1_ratios - 1), steepest)

    @classmethod
    def ridge(cls, problem: Problem) -> Self:
        l1s = np.zeros_like(_RIDGE_PENALTIES)
        return cls(problem, l1s, _RIDGE_PENALTIES[:, None], _steepest(problem))

    def only(self, fit: int) -> Self:
        return replace(self, l2s=self.l2s[:, [fit]])

    def follow(self, held_out: int | None = None, start: int = 0) -> Iterator[Fits]:
        """The same `Fits` after each step, until the path ends or outgrows `MAX_ACTIVE`."""
        share = _FINAL_TOLERANCE if held_out is None else _TUNING_TOLERANCE
        tolerance = max(share * self.steepest, _FLOAT32_FLOOR)
        fits = fits_for(self.problem, held_out, self.l2s.shape[1], bool(self.l1s.any()))
        for l1, l2s in zip(self.l1s[start:], self.l2s[start:], strict=True):
            if not fits.solve(l1, l2s, tolerance):
                self.problem.cut_short = True
                return
            yield fits

    def held_out_losses(self) -> Floats:
        """(steps, fits): the mean over the inner folds, as far as the path is worth following."""
        training = self.problem.training
        paths = [self.follow(fold) for fold in range(len(training.inner_folds))]
        allowance = 1 + _USELESS_COEFFICIENTS / len(training)
        losses, best = [], np.inf
        for _, *folds in zip(range(TUNED_STEPS), *paths, strict=False):
            losses.append(sum(fits.held_out_loss() for fits in folds) / len(folds))
            best = min(best, losses[-1].min())
            if losses[-1].min() > allowance * best:
                break
        return np.array(losses)

    def tuned(self) -> tuple[int, Self]:
        """The step with the least held-out loss, and the path of the one fit that has it."""
        losses = self.held_out_losses()
        step, fit = divmod(int(losses.argmin()), self.l2s.shape[1]) if losses.size else (0, 0)
        return step, self.only(fit)


def unpenalised_fit(problem: Problem) -> Fits:
    """The fit of the intercept and the `always_include` columns alone."""
    fits = fits_for(problem, None, 1, sparse_solution=True)
    fits.solve(1e6, np.zeros(1), _FLOAT32_FLOOR)
    return fits


def _steepest(problem: Problem) -> float:
    pulls = np.abs(unpenalised_fit(problem).gradient) * problem.penalised
    return max(float(pulls.max()), _FLOAT32_FLOOR)
