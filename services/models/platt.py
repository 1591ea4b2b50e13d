"""Platt's sigmoid, which turns a support vector machine's margins into risks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.lbfgs import minimise

_MAX_PASSES = 200


@dataclass(frozen=True)
class Sigmoid:
    """One sigmoid for each model and output. Margins have shape (models, outputs, rows)."""

    slopes: Floats  # (models, outputs, 1)
    intercepts: Floats

    @classmethod
    def fit(cls, margins: Floats, y: Ints, weights: Floats | None = None) -> Self:
        """One output is the second class's margin; several are each class's against the rest."""
        outputs = margins.shape[1]
        classes = range(outputs) if outputs > 1 else [1]
        weights = np.ones(len(y), np.float32) if weights is None else weights
        fits = [_fit(margins[:, at], y == label, weights) for at, label in enumerate(classes)]
        slopes, intercepts = np.array(fits, np.float32).transpose(1, 2, 0)[..., None]
        return cls(slopes, intercepts)

    def scores(self, margins: Floats) -> Floats:
        """As `Models.score` returns them. Several outputs' risks are scaled to sum to 1."""
        scores = np.ascontiguousarray(margins * self.slopes + self.intercepts, np.float32)
        return scores if margins.shape[1] == 1 else -np.logaddexp(0, -scores)


def _fit(margins: Floats, members: Bools, weights: Floats) -> tuple[Floats, Floats]:
    """Platt's targets stop short of 0 and 1, so separated classes still give a finite slope."""
    inside, outside = float(weights[members].sum()), float(weights[~members].sum())
    targets = np.where(members, (inside + 1) / (inside + 2), 1 / (outside + 2))
    signs = (2 * targets - 1).astype(np.float32)
    share = float(np.average(targets, weights=weights))
    mass = (inside + outside) * share * (1 - share)
    centre = margins.mean(axis=1, dtype=np.float64)
    standard = margins - centre.astype(np.float32)[:, None]
    spread = standard.std(axis=1)
    spread[spread <= 1e-6 * np.abs(centre)] = np.inf  # constant but for rounding
    standard /= spread[:, None]

    def gradients(points: Floats, models: Ints) -> Floats:
        slope, intercept = (0.5 * points.T[:, :, None]).astype(np.float32)
        inputs = standard[models]
        errors = (np.tanh(inputs * slope + intercept) - signs) * weights
        sums: Floats = np.column_stack([np.vecdot(errors, inputs), errors.sum(axis=1)])
        return sums / (2 * mass)

    start = np.tile([0, np.log(share / (1 - share))], (len(margins), 1))
    points, _ = minimise(gradients, start, lambda *_: np.array(1e-9), 0.05, _MAX_PASSES)
    slopes = points[:, 0] / spread
    return slopes, points[:, 1] - slopes * centre
