"""Paths of falling penalties."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featpick.services.fitting.penalised.fits import PathFits, fits_for
from featpick.services.fitting.penalised.regression import Regression
from featpick.services.numerics.arrays import Floats

TUNED_STEPS = 100
_L1_SHARES = 1e-3 ** (np.arange(TUNED_STEPS + 33) / (TUNED_STEPS - 1))  # of the largest; to 1e-4
_RIDGE_PENALTIES = np.logspace(3, -4, 15)

# Tolerances on the gradient, as shares of its largest entry before any feature is in the model.
_TUNING_TOLERANCE = 1e-4
_FINAL_TOLERANCE = 1e-6
_FLOAT32_FLOOR = 1e-7


@dataclass(frozen=True)
class PenaltyPath:
    """Falling penalties for a few fits that share `l1` and differ in `l2`."""

    problem: Regression
    l1s: Floats  # (steps,)
    l2s: Floats  # (steps, fits)
    first_gradients: Floats  # each candidate's steepest, before any of them is in the model

    @classmethod
    def elastic_net(cls, problem: Regression, l1_ratios: Floats) -> Self:
        pulls = _first_gradients(problem)
        l1s = max(pulls.max(), _FLOAT32_FLOOR) * _L1_SHARES
        return cls(problem, l1s, np.outer(l1s, 1 / l1_ratios - 1), pulls)

    @classmethod
    def ridge(cls, problem: Regression) -> Self:
        l1s = np.zeros_like(_RIDGE_PENALTIES)
        return cls(problem, l1s, _RIDGE_PENALTIES[:, None], _first_gradients(problem))

    def only(self, fit: int) -> Self:
        return replace(self, l2s=self.l2s[:, [fit]])

    def follow(self, held_out: int | None = None, start: int = 0) -> Iterator[PathFits]:
        """The same `PathFits` after each step, until the path ends or outgrows `MAX_ACTIVE`."""
        share = _FINAL_TOLERANCE if held_out is None else _TUNING_TOLERANCE
        tolerance = max(share * self.first_gradients.max(), _FLOAT32_FLOOR)
        fits = fits_for(self.problem, held_out, self.l2s.shape[1], bool(self.l1s.any()))
        for l1, l2s in zip(self.l1s[start:], self.l2s[start:], strict=True):
            if not fits.solve(l1, l2s, tolerance):
                self.problem.cut_short = True
                return
            yield fits


def _first_gradients(problem: Regression) -> Floats:
    """Each candidate's steepest gradient, with only `always_include` columns in the model."""
    fits = fits_for(problem, None, 1, sparse_solution=True)
    fits.solve(1e6, np.zeros(1), _FLOAT32_FLOOR)
    return problem.entry_penalties(fits.gradient)
