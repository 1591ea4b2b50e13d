"""Gaussian-kernel support vector machines with squared hinge loss, each class against the rest.

Plain hinge loss ranks patients badly when events are rare: its best margin is nearly constant.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVC

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.losses import SquaredHinge
from featpick.services.numerics.linear.prefixes import Anchor, Problem, fit_anchor

_BLOCK_ROWS = 1024
_LEAST_EXPONENT = -40.0  # keeps kernel values out of the subnormal range, where arithmetic is slow
_LEAST_EIGENVALUE = 1e-6  # of the largest: below it, float32 rounding decides the direction
_HARD = 1e12
_MAX_ITERATIONS = 1_000_000


@dataclass(frozen=True)
class Expansion:
    """Margins as weighted sums of the kernel around some centres."""

    centres: Floats  # (centres, columns)
    gamma: float
    coefficients: Floats  # (outputs, centres)
    intercepts: Floats  # (outputs, 1)

    def margins(self, x: Floats) -> Floats:
        """(outputs, rows)."""
        coefficients = self.coefficients.astype(np.float32)
        blocks = [coefficients @ block for block in _kernel_blocks(self.centres, x, self.gamma)]
        margins: Floats = np.hstack(blocks) + self.intercepts
        return margins


def fit_exact(
    x: Floats, y: Ints, n_classes: int, costs: list[Floats], gamma: float
) -> list[Expansion]:
    """A machine for each set of row costs; a row that costs 0 is left out.

    Squared hinge loss is a hard margin on the kernel with 1 / (2 * cost) added to its diagonal.
    """
    kernel = np.hstack(list(_kernel_blocks(x, x, gamma)))
    labels = range(n_classes) if n_classes > 2 else [1]
    machines = []
    for cost in costs:
        rows = np.flatnonzero(cost)
        among = kernel[np.ix_(rows, rows)].astype(float)
        among[np.diag_indices(len(rows))] += 0.5 / cost[rows]
        coefficients, intercepts = np.zeros((len(labels), len(x))), np.full((len(labels), 1), -1.0)
        for output, label in enumerate(labels):
            members = y[rows] == label
            if members.any() and not members.all():
                solver = SVC(
                    C=_HARD, kernel="precomputed", max_iter=_MAX_ITERATIONS, random_state=0
                )
                solver.fit(among, members)
                coefficients[output, rows[solver.support_]] = solver.dual_coef_[0]
                intercepts[output] = solver.intercept_
        support = coefficients.any(axis=0)
        machines.append(Expansion(x[support], gamma, coefficients[:, support], intercepts))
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
    among = np.hstack(list(_kernel_blocks(landmarks, landmarks, gamma)))
    eigenvalues, axes = np.linalg.eigh(among.astype(float))
    kept = eigenvalues > _LEAST_EIGENVALUE * eigenvalues[-1]
    whitening = (axes[:, kept] / np.sqrt(eigenvalues[kept])).T.astype(np.float32)

    def fill(rows: slice, out: Floats) -> None:
        np.matmul(whitening, np.hstack(list(_kernel_blocks(landmarks, x[rows], gamma))), out=out)

    no_sparse = np.empty((len(x), 0))
    design = Design.build(np.zeros(len(whitening), bool), fill, no_sparse, device)
    penalties = np.append(0.0, np.ones(len(whitening)))
    machines = []
    fit: Anchor | None = None
    for cost in costs:
        problem = Problem(design, SquaredHinge(y, n_classes, cost, device), penalties)
        fit = fit_anchor(problem, fit, fresh=False)
        intercepts, slopes = np.split(fit.coefficients, [1], axis=1)
        machines.append(Expansion(landmarks, gamma, slopes @ whitening, intercepts))
    return machines


def _kernel_blocks(centres: Floats, x: Floats, gamma: float) -> Iterator[Floats]:
    """exp(-gamma * squared distance), as (centres, rows) for one block of rows after another."""
    scaled = centres * np.float32(2 * gamma)
    own = np.vecdot(centres, centres)[:, None] * np.float32(gamma)
    for start in range(0, max(len(x), 1), _BLOCK_ROWS):
        block = x[start : start + _BLOCK_ROWS]
        exponents = scaled @ block.T
        exponents -= own
        exponents -= np.vecdot(block, block) * np.float32(gamma)
        yield np.exp(exponents.clip(_LEAST_EXPONENT, 0, out=exponents), out=exponents)
