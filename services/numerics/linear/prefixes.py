"""Fit the model of every requested prefix.

The widest model is fitted first, as an anchor. Its Hessian starts and preconditions the prefixes
near it, which are then solved together; the widest one left over is the next anchor.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.bands import Band
from featpick.services.numerics.linear.curvature import Curvature, is_factorable
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.losses import Binomial
from featpick.services.numerics.linear.problem import Problem
from featpick.services.numerics.linear.row_space import RowSpace, has_few_rows

# Distances, as a band measures them.
_SAME_CURVATURE = 0.05
_NEAR = 4.0

_ROUGH_PRECISION = 1e-3
_ANCHOR_PASSES = 8
_MAX_ROUNDS = 14
_BAND_PASSES = 20
_WORTH_A_PASS = 8  # models whose better starts repay one more pass
_WIDE_SLACK = 1e-3  # without the whole Hessian, the decrement understates the error
_BAND_VALUES = 2**19  # coefficients solved at once; bounds the solver's memory

_STOPPED = (
    "A linear model whose features all but separate the classes was stopped short of full "
    "convergence."
)
_INTERPOLATED = (
    "Some linear models of a sweep took their last correction from those of nearby sizes, where "
    "these agreed to within the solver's tolerance."
)


@dataclass(frozen=True)
class Anchor:
    """A fitted model, and the curvature at or near it."""

    coefficients: Floats  # (outputs, columns)
    curvature: Curvature | None = None
    converged: bool = True

    def of(self, columns: Ints) -> Self:
        """For some of its columns in another order."""
        curvature = self.curvature.of(columns) if self.curvature and self.curvature.whole else None
        return type(self)(self.coefficients[:, columns], curvature, self.converged)


@dataclass(frozen=True)
class Fits:
    coefficients: Floats  # (models, outputs, columns)
    widths: Ints
    converged: bool
    interpolated: bool = False

    def scores(self, design: Design, keep_ties: bool = True) -> Floats:
        return design.scores(self.coefficients, self.widths, keep_ties)

    @property
    def approximations(self) -> tuple[str, ...]:
        shortcuts = {_STOPPED: not self.converged, _INTERPOLATED: self.interpolated}
        return tuple(sentence for sentence, taken in shortcuts.items() if taken)


def null_model(problem: Problem) -> Anchor:
    coefficients = np.zeros((problem.loss.n_outputs, problem.design.width))
    coefficients[:, 0] = problem.loss.intercepts()
    return Anchor(coefficients)


def fit_anchor(problem: Problem, start: Anchor | None = None, fresh: bool = True) -> Anchor:
    """Fit all the columns. Unless `fresh`, the curvature returned may be from further back."""
    design, loss = problem.design, problem.loss
    if loss.stiff_when_wide and has_few_rows(design):
        space = RowSpace.of(problem)
        fitted = fit_anchor(
            space.problem, start and Anchor(space.narrowed(start.coefficients)), fresh=False
        )
        widened = space.widened(fitted.coefficients)
        return Anchor(widened, Curvature.at(widened, design, loss), fitted.converged)
    start = start or _rough_fit(problem)
    coefficients, curvature = start.coefficients, start.curvature
    for round_ in range(_MAX_ROUNDS):
        if round_ or curvature is None:
            curvature = Curvature.at(coefficients, design, loss)
        whitening = curvature.whitening(problem.penalties)
        alone = Band.widest(problem, whitening, 1 if curvature.whole else _WIDE_SLACK)
        before = whitening.whiten(coefficients[None])
        after, solved = alone.solve(before, _ANCHOR_PASSES * (round_ + 1))
        coefficients = alone.coefficients(after)[0]
        moved = ((after - before) ** 2).sum() / whitening.mass
        if solved[0] and (moved < _SAME_CURVATURE or not fresh):
            break
    return Anchor(coefficients, curvature, bool(solved[0]))


def _rough_fit(problem: Problem) -> Anchor:
    """Get near enough to the optimum that a Hessian measured there is the only one needed."""
    null = null_model(problem).coefficients
    if not is_factorable(problem.design):
        return Anchor(null)
    curvature = Curvature.at(null, problem.design, problem.loss, rough=True)
    whitening = curvature.whitening(problem.penalties)
    alone = Band.widest(problem, whitening, _ROUGH_PRECISION / problem.precision)
    near, _ = alone.solve(whitening.whiten(null[None]), _ANCHOR_PASSES)
    return Anchor(alone.coefficients(near)[0])


def fit_prefixes(
    problem: Problem, widths: Ints, anchor: Anchor | None = None, strengths: Floats | None = None
) -> Fits:
    """A model for each of `widths`, which ascend to the design's width.

    `anchor` is the widest model, if already fitted. `strengths` multiply each model's penalties.
    """
    strengths = np.ones(len(widths)) if strengths is None else strengths
    fits = np.zeros((len(widths), problem.loss.n_outputs, problem.design.width), np.float32)
    pending = np.arange(len(widths))
    start, converged, interpolated = anchor, True, False
    while pending.size:
        top, pending = pending[-1], pending[:-1]
        part = problem.leading(int(widths[top]), strengths[top])
        if anchor is None or (anchor.curvature is None and pending.size):
            anchor = fit_anchor(part, start, fresh=bool(pending.size))
        fits[top, :, : widths[top]] = anchor.coefficients
        converged &= anchor.converged
        if not pending.size:
            break
        around = _Surroundings(part, anchor)
        near = pending[around.distances[widths[pending]] < _NEAR]
        if (near := near[-max(1, _BAND_VALUES // anchor.coefficients.size) :]).size:
            fitted, solved, skipped = around.solve(widths[near], strengths[near] / strengths[top])
            interpolated |= skipped
            fits[near, :, : widths[top]] = fitted
            pending = np.setdiff1d(pending, near[solved])
        if pending.size:
            anchor, start = None, around.start(int(widths[pending[-1]]))
    return Fits(fits, widths, converged, interpolated)


class _Surroundings:
    """What an anchor's quadratic approximation says of its prefixes."""

    def __init__(self, problem: Problem, anchor: Anchor) -> None:
        assert anchor.curvature is not None
        self._problem, self._coefficients = problem, anchor.coefficients[None]
        self._whitening = anchor.curvature.whitening(problem.penalties)
        self._whole = anchor.curvature.whole
        self._whitened = self._whitening.whiten(self._coefficients)
        squares = (self._whitened[0] ** 2).sum(axis=0)
        self.distances = np.cumsum(squares[::-1])[::-1] / self._whitening.mass  # by width

    def start(self, width: int) -> Anchor | None:
        """A guess at a prefix's model, unless it is so far that no guess is better."""
        if self.distances[width] > _NEAR:
            return None
        within = np.arange(self._problem.design.width) < width
        return Anchor(self._whitening.coefficients(self._whitened * within)[0, :, :width])

    def solve(self, widths: Ints, strengths: Floats) -> tuple[Floats, Bools, bool]:
        design, loss = self._problem.design, self._problem.loss
        distances, starts = self.distances[widths], self._whitened.repeat(len(widths), axis=0)
        if isinstance(loss, Binomial) and len(widths) >= _WORTH_A_PASS:
            # What a prefix leaves out acts as noise on the scores, and shifts the mean slope.
            skew = design.gradients(self._coefficients, np.array([design.width]), loss.skews)
            starts = starts - distances[:, None, None] / 2 * self._whitening.gradients(skew)
        # The last step's error shrinks with the distance over which the Hessian is borrowed.
        near_slack = (distances + _SAME_CURVATURE).clip(max=1) ** -2
        slacks = near_slack if self._whole else np.full(len(widths), _WIDE_SLACK)
        band = Band(self._problem, self._whitening, widths, strengths, slacks)
        if self._whole:
            points, solved, skipped = band.solve_by_probes(starts, distances, _BAND_PASSES)
        else:
            points, solved, skipped = *band.solve(starts, _BAND_PASSES), False
        return band.coefficients(points), solved, skipped
