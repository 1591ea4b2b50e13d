"""Fit the model of every requested prefix.

The widest model is fitted first, as an anchor. Its Hessian starts and preconditions the prefixes
near it, which are then solved together; the widest one left over is the next anchor.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.curvature import Curvature, Whitening
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.lbfgs import minimise
from featpick.services.numerics.linear.losses import Loss

# Distances between models are mean squared differences of their scores, weighted by curvature.
_SAME_CURVATURE = 0.05
_NEAR = 1.0
_TRUSTED_STEP = 0.05

_ANCHOR_PASSES = 8
_MAX_ROUNDS = 40
_BAND_PASSES = 20
_BAND_VALUES = 2**19  # coefficients solved at once; bounds the solver's memory


@dataclass(frozen=True)
class Problem:
    """Minimise the loss plus half the sum of each penalty times its squared coefficient."""

    design: Design
    loss: Loss
    penalties: Floats  # (columns,), 0 for the intercept

    def leading(self, width: int, strength: float = 1) -> Self:
        penalties = strength * self.penalties[:width]
        return replace(self, design=self.design.leading(width), penalties=penalties)

    @cached_property
    def precision(self) -> float:
        """The squared relative error of the scores at which a fit takes its last step.

        With few events, one pair of patients changing places moves an AUC visibly.
        """
        return float(np.clip(2.5e-13 * self.loss.rarest**2, 1e-10, 1e-5))


@dataclass(frozen=True)
class Anchor:
    """A fitted model, and the curvature at or near it."""

    coefficients: Floats  # (outputs, columns)
    curvature: Curvature | None = None

    def of(self, columns: Ints) -> Self:
        """For some of its columns in another order."""
        curvature = self.curvature.of(columns) if self.curvature and self.curvature.whole else None
        return type(self)(self.coefficients[:, columns], curvature)


def fit_anchor(problem: Problem, start: Anchor | None = None, fresh: bool = True) -> Anchor:
    """Fit all the columns. Unless `fresh`, the curvature returned may be from further back."""
    design, loss = problem.design, problem.loss
    if start is None:
        start = Anchor(np.zeros((len(loss.classes), design.width)))
        start.coefficients[:, 0] = loss.intercepts()
    coefficients, curvature = start.coefficients, start.curvature
    for round_ in range(_MAX_ROUNDS):
        if round_ or curvature is None:
            curvature = Curvature.at(coefficients, design, loss)
        whitening = Whitening(curvature, problem.penalties)
        before = whitening.whiten(coefficients[None])
        passes = _ANCHOR_PASSES * (round_ + 1)
        fitted, solved = _solve(
            problem, whitening, before, np.array([design.width]), np.ones(1), passes
        )
        coefficients = fitted[0]
        moved = ((whitening.whiten(fitted) - before) ** 2).sum() / whitening.mass
        if solved[0] and (moved < _SAME_CURVATURE or not fresh):
            break
    return Anchor(coefficients, curvature)


def fit_prefixes(
    problem: Problem, widths: Ints, anchor: Anchor | None = None, strengths: Floats | None = None
) -> Floats:
    """Coefficients (models, outputs, columns) for `widths`, which ascend to the design's width.

    `anchor` is the widest model, if already fitted. `strengths` multiply each model's penalties.
    """
    strengths = np.ones(len(widths)) if strengths is None else strengths
    outputs = len(problem.loss.classes)
    fits = np.zeros((len(widths), outputs, problem.design.width), np.float32)
    pending = np.arange(len(widths))
    start = anchor
    while pending.size:
        top, pending = pending[-1], pending[:-1]
        width = int(widths[top])
        part = problem.leading(width, strengths[top])
        if anchor is None or (anchor.curvature is None and pending.size):
            anchor = fit_anchor(part, start, fresh=bool(pending.size))
        fits[top, :, :width] = anchor.coefficients
        if not pending.size:
            break
        assert anchor.curvature is not None
        whitening = Whitening(anchor.curvature, part.penalties)
        whitened = whitening.whiten(anchor.coefficients[None])
        lost = np.cumsum((whitened[0] ** 2).sum(axis=0)[::-1])[::-1] / whitening.mass
        band = pending[lost[widths[pending]] < _NEAR][-max(1, _BAND_VALUES // whitened.size) :]
        if band.size:
            starts = whitened * _within(widths[band], width)
            relative = strengths[band] / strengths[top]
            fitted, solved = _solve(part, whitening, starts, widths[band], relative, _BAND_PASSES)
            fits[band, :, :width] = fitted
            pending = np.setdiff1d(pending, band[solved])
        anchor = start = None
        if pending.size and lost[widths[pending[-1]]] < 4 * _NEAR:
            below = widths[pending[-1:]]
            projected = whitening.coefficients(whitened * _within(below, width))
            start = Anchor(projected[0, :, : below[0]])
    return fits


def _within(widths: Ints, width: int) -> Bools:
    return np.arange(width) < widths[:, None, None]


def _solve(
    problem: Problem,
    whitening: Whitening,
    starts: Floats,
    widths: Ints,
    strengths: Floats,
    max_passes: int,
) -> tuple[Floats, Bools]:
    """Coefficients from whitened starts, and which of them converged."""
    shape = (-1, *starts.shape[1:])
    within = _within(widths, problem.design.width)

    def coefficients_at(points: Floats) -> Floats:
        coefficients = whitening.coefficients(points.reshape(shape))
        if problem.loss.shift_invariant:
            coefficients -= coefficients.mean(axis=1, keepdims=True)
        return coefficients

    def gradients(points: Floats, models: Ints) -> Floats:
        coefficients = coefficients_at(points)
        total = problem.design.gradients(coefficients, widths[models], problem.loss.slopes)
        total += strengths[models, None, None] * problem.penalties * coefficients
        if problem.loss.shift_invariant:
            total -= total.mean(axis=1, keepdims=True)
        return (whitening.gradients(total) * within[models]).reshape(points.shape)

    def tolerances(points: Floats) -> Floats:
        signal: Floats = (points.reshape(shape)[:, :, 1:] ** 2).sum(axis=(1, 2))
        return problem.precision * (signal + 0.01)

    points, solved = minimise(
        gradients,
        starts.reshape(len(starts), -1),
        tolerances,
        _TRUSTED_STEP * whitening.mass,
        max_passes,
    )
    return coefficients_at(points), solved
