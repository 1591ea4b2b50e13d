"""A quadratic with an elastic-net penalty, minimised from its Hessian alone."""

import numpy as np

from featpick.services.numerics.arrays import Floats
from featpick.services.numerics.jit import kernel

_MAX_SWEEPS = 20_000
_DAMPING = 1e-7  # keeps a Newton step finite where columns are collinear


@kernel
def descend(
    hessian: Floats,
    gradients: Floats,
    coefficients: Floats,
    penalised: Floats,
    l1: float,
    l2s: Floats,
    tolerance: float,
) -> None:
    """Move each row of `coefficients` to the minimum for its entry in `l2s`, in place.

    `gradients` holds the quadratic's gradient at each row, and is kept up to date. `penalised` is 1
    or 0 for each coefficient. Coordinate descent finds the non-zero coefficients; on near-duplicate
    columns it then crawls, so once it has spent what a Newton step costs, it takes one. Without
    an L1 penalty, that step is the whole answer.
    """
    size = len(hessian)
    for fit in range(len(l2s)):
        gradient, beta, l2 = gradients[fit], coefficients[fit], l2s[fit]
        spent = 0
        for _ in range(_MAX_SWEEPS):
            moves = active = 0
            for j in range(size):
                if beta[j] == 0 and abs(gradient[j]) <= l1 * penalised[j]:
                    continue
                curvature = hessian[j, j] + l2 * penalised[j] + 1e-12
                pull = hessian[j, j] * beta[j] - gradient[j]
                best = np.sign(pull) * max(abs(pull) - l1 * penalised[j], 0) / curvature
                wrong_side = l1 * penalised[j] * beta[j] != 0 and best * beta[j] <= 0
                if wrong_side or abs(best - beta[j]) * curvature > tolerance:
                    _move(hessian[j], gradient, best - beta[j])
                    beta[j] = best
                    moves += 1
                active += beta[j] != 0
            if not moves:
                break
            spent += moves * size
            if l1 == 0 or spent > active**2 * (active // 10 + 10):
                _newton_step(hessian, gradient, beta, penalised, l1, l2)
                spent = 0


@kernel
def _move(hessian_row: Floats, gradient: Floats, step: float) -> None:
    for i in range(len(gradient)):
        gradient[i] += step * hessian_row[i]


@kernel
def _newton_step(
    hessian: Floats, gradient: Floats, beta: Floats, penalised: Floats, l1: float, l2: float
) -> None:
    """Head for the minimum over the non-zero coefficients, and stop where one would change sign."""
    active = np.nonzero(beta)[0]
    system, downhill = np.empty((len(active), len(active))), np.empty(len(active))
    for a, j in enumerate(active):
        for b, i in enumerate(active):
            system[a, b] = hessian[j, i]
        system[a, a] += l2 * penalised[j] + _DAMPING
        downhill[a] = -gradient[j] - penalised[j] * (l1 * np.sign(beta[j]) + l2 * beta[j])
    direction = np.linalg.solve(system, downhill)

    length, blocking, descent = 1.0, -1, 0.0
    for a, j in enumerate(active):
        descent += direction[a] * downhill[a]
        if l1 * penalised[j] > 0 and beta[j] * (beta[j] + length * direction[a]) < 0:
            length, blocking = -beta[j] / direction[a], int(j)
    if descent > 0:  # rounding can leave the Hessian slightly indefinite
        for a, j in enumerate(active):
            step = -beta[j] if j == blocking else length * direction[a]
            _move(hessian[j], gradient, step)
            beta[j] += step


@kernel
def extrapolate(coefficients: Floats, previous: Floats, share: float) -> None:
    """Continue each coefficient by `share` of its last move, but not from or through zero.

    Both arrays are flat and change in place: `previous` takes the coefficients as they were.
    """
    for i in range(len(coefficients)):
        now = coefficients[i]
        ahead = now + share * (now - previous[i])
        coefficients[i] = ahead if ahead * now > 0 else 0.0
        previous[i] = now
