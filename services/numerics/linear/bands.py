"""Solving some prefixes together, in the whitened coordinates of one Hessian.

Distances between models are mean squared differences of their scores, weighted by curvature.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.curvature import Whitening
from featpick.services.numerics.linear.lbfgs import minimise
from featpick.services.numerics.linear.problem import Problem

_TRUSTED_STEP = 0.05  # a distance
_LEAST_SIGNAL = 0.01  # keeps the tolerance of a model that explains nothing above rounding

_PROBE_EVERY = 8
# Further from the anchor, or under a tighter tolerance, two probes hardly ever agree.
_PROBED_DISTANCE, _PROBED_PRECISION = 0.15, 1e-6
_AGREEMENT = 0.5  # of the tolerance; a model between two probes errs by about a quarter of this


@dataclass(frozen=True)
class Band:
    """Some prefixes of a problem. Points are whitened, of shape (models, outputs, columns)."""

    problem: Problem
    whitening: Whitening
    widths: Ints  # ascending
    strengths: Floats  # multiply the penalties
    slacks: Floats  # multiply the tolerances

    @classmethod
    def widest(cls, problem: Problem, whitening: Whitening, slack: float) -> Self:
        widths = np.array([problem.design.width])
        return cls(problem, whitening, widths, np.ones(1), np.full(1, slack))

    @property
    def within(self) -> Bools:
        """(models, 1, columns): which columns each model has."""
        return np.arange(self.problem.design.width) < self.widths[:, None, None]

    def coefficients(self, points: Floats) -> Floats:
        return self._centred(self.whitening.coefficients(points))

    def solve(self, starts: Floats, max_passes: int) -> tuple[Floats, Bools]:
        """The points reached, and which of them converged."""
        shape, within = (-1, *starts.shape[1:]), self.within

        def gradients(points: Floats, models: Ints) -> Floats:
            coefficients = self.coefficients(points.reshape(shape))
            widths, strengths = self.widths[models], self.strengths[models]
            total = self.problem.gradients(coefficients, widths, strengths)
            whitened = self.whitening.gradients(self._centred(total)) * within[models]
            return whitened.reshape(points.shape)

        def tolerances(points: Floats, models: Ints) -> Floats:
            return self._tolerances(points.reshape(shape)) * self.slacks[models]

        flat = (starts * within).reshape(len(starts), -1)
        trusted = _TRUSTED_STEP * self.whitening.mass
        points, solved = minimise(gradients, flat, tolerances, trusted, max_passes)
        return points.reshape(shape), solved

    def solve_by_probes(
        self, starts: Floats, distances: Floats, max_passes: int
    ) -> tuple[Floats, Bools, bool]:
        """As `solve`, but a few models go first, and the others take on their corrections.

        A start's error builds up with its distance from the anchor. So where two probes needed the
        same correction, within the tolerance, the models between them need no pass of their own.
        The last value returned says whether any went without.
        """
        count, close = len(starts), np.count_nonzero(distances < _PROBED_DISTANCE)
        if close < 3 * _PROBE_EVERY or self.problem.precision < _PROBED_PRECISION:
            return *self.solve(starts, max_passes), False
        probes = np.linspace(count - close, count - 1, 1 + close // _PROBE_EVERY).astype(np.intp)
        probed, converged = self._of(probes).solve(starts[probes], max_passes)
        within = self.within
        corrections = probed - starts[probes] * within[probes]
        changes = (corrections[:-1] - corrections[1:]) * within[probes[:-1]]
        agreed = (changes**2).sum(axis=(1, 2)) <= _AGREEMENT * self._tolerances(probed[:-1])
        agreed &= converged[:-1] & converged[1:]

        gap = np.searchsorted(probes, np.arange(count)).clip(1) - 1  # which probes each is between
        far, near = distances[probes[gap]], distances[probes[gap + 1]]
        shares = np.minimum((distances - near) / np.maximum(far - near, 1e-30), 1)
        points = (starts + corrections[gap + 1] + shares[:, None, None] * changes[gap]) * within
        solved = agreed[gap] & (np.arange(count) > probes[0])
        points[probes], solved[probes] = probed, converged
        if (rest := np.flatnonzero(~solved)).size:
            points[rest], solved[rest] = self._of(rest).solve(points[rest], max_passes)
        return points, solved, bool(np.setdiff1d(np.arange(count), [*probes, *rest]).size)

    def _of(self, models: Ints) -> Self:
        widths, strengths, slacks = self.widths[models], self.strengths[models], self.slacks[models]
        return replace(self, widths=widths, strengths=strengths, slacks=slacks)

    def _tolerances(self, points: Floats) -> Floats:
        signal: Floats = np.vecdot(points[:, :, 1:], points[:, :, 1:]).sum(axis=1)
        return self.problem.precision * (signal + _LEAST_SIGNAL)

    def _centred(self, by_output: Floats) -> Floats:
        if self.problem.loss.shift_invariant:
            by_output -= by_output.mean(axis=1, keepdims=True)
        return by_output
