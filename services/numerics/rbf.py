"""Gaussian-kernel support vector machines with squared hinge loss, each class against the rest.

Plain hinge loss ranks patients badly when events are rare: its best margin is nearly constant.
"""

from dataclasses import dataclass

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.losses import SquaredHinge
from featpick.services.numerics.linear.prefixes import Anchor, fit_anchor
from featpick.services.numerics.linear.problem import Problem
from featpick.services.numerics.smo import solve_dual

_CACHED_VALUES = 2**17
_LEAST_EXPONENT = -40.0  # keeps kernel values out of the subnormal range, where arithmetic is slow
_LEAST_EIGENVALUE = 1e-6  # of the largest: below it, float32 rounding decides the direction
_MAX_STEPS = 5_000_000


@dataclass(frozen=True)
class Expansion:
    """Margins as weighted sums of the kernel around some centres."""

    centres: Floats  # (centres, columns)
    gamma: float
    coefficients: Floats  # (outputs, centres)
    intercepts: Floats  # (outputs, 1)
    converged: bool = True

    def margins(self, x: Floats) -> Floats:
        """(outputs, rows)."""
        coefficients = self.coefficients.astype(np.float32)
        blocks = [
            coefficients @ _kernel(x[rows], self.centres, self.gamma).T
            for rows in _blocks(len(x), len(self.centres))
        ]
        margins: Floats = np.hstack(blocks) + self.intercepts
        return margins


def fit_exact(
    x: Floats, y: Ints, n_classes: int, costs: list[Floats], gamma: float
) -> list[Expansion]:
    """A machine for each set of row costs; a row that costs 0 is left out.

    Squared hinge loss is a hard margin on the kernel with 1 / (2 * cost) added to its diagonal.
    """
    kernel = _kernel(x, x, gamma)
    labels = range(n_classes) if n_classes > 2 else [1]
    machines = []
    for cost in costs:
        ridges = np.divide(0.5, cost, out=np.zeros(len(x), np.float32), where=cost > 0)
        coefficients, intercepts = np.zeros((len(labels), len(x))), np.full((len(labels), 1), -1.0)
        converged = True
        for output, label in enumerate(labels):
            signs = (np.where(y == label, 1, -1) * (cost > 0)).astype(np.float32)
            if signs.min() < 0 < signs.max():
                fit = solve_dual(kernel, signs, ridges, _MAX_STEPS)
                coefficients[output], intercepts[output], done = fit
                converged &= done
        used = coefficients.any(axis=0)
        machines.append(Expansion(x[used], gamma, coefficients[:, used], intercepts, converged))
    return machines


def fit_nystrom(
    x: Floats,
    y: Ints,
    n_classes: int,
    costs: list[Floats],
    gamma: float,
    landmarks: Floats,
    device: str,
) -> list[Expansion]:
    """Likewise, within the span of the kernel around the landmarks."""
    among = _kernel(landmarks, landmarks, gamma)
    eigenvalues, axes = np.linalg.eigh(among.astype(float))
    kept = eigenvalues > _LEAST_EIGENVALUE * eigenvalues[-1]
    whitening = (axes[:, kept] / np.sqrt(eigenvalues[kept])).T.astype(np.float32)

    def fill(rows: slice, out: Floats) -> None:
        np.matmul(whitening, _kernel(x[rows], landmarks, gamma).T, out=out)

    design = Design.build(len(x), np.zeros(len(whitening), bool), fill, None, device)
    penalties = np.append(0.0, np.ones(len(whitening)))
    machines = []
    fit: Anchor | None = None
    for cost in costs:
        problem = Problem(design, SquaredHinge(y, n_classes, cost, device), penalties)
        fit = fit_anchor(problem, fit, fresh=False)
        intercepts, slopes = np.split(fit.coefficients, [1], axis=1)
        machines.append(Expansion(landmarks, gamma, slopes @ whitening, intercepts))
    return machines


def _kernel(x: Floats, centres: Floats, gamma: float) -> Floats:
    """exp(-gamma * squared distance), as float32 (rows, centres)."""
    scaled = centres.T * np.float32(2 * gamma)
    own = np.vecdot(centres, centres) * np.float32(gamma)
    kernel = np.empty((len(x), len(centres)), np.float32)
    for rows in _blocks(*kernel.shape):
        exponents = np.matmul(x[rows], scaled, out=kernel[rows])
        exponents -= own
        exponents -= np.vecdot(x[rows], x[rows])[:, None] * np.float32(gamma)
        np.exp(exponents.clip(_LEAST_EXPONENT, 0, out=exponents), out=exponents)
    return kernel


def _blocks(n_rows: int, n_centres: int) -> list[slice]:
    """As many rows at a time as keep their kernel values in a core's cache."""
    height = max(_CACHED_VALUES // max(n_centres, 1), 1)
    return [slice(start, start + height) for start in range(0, max(n_rows, 1), height)]
