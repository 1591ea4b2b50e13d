"""A quadratic with an elastic-net penalty, minimised from its Hessian alone."""

from math import copysign, isfinite, sqrt

import numpy as np

from featpick.services.numerics.arrays import Floats
from featpick.services.numerics.jit import kernel, within_kernels

_MAX_SWEEPS = 20_000
_DAMPING = 1e-7  # keeps a Newton step finite where columns are collinear
_LEAST_PIVOT = 1e-6  # rounding can leave the Hessian slightly indefinite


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
                threshold = l1 * penalised[j]
                if beta[j] == 0 and abs(gradient[j]) <= threshold:
                    continue
                curvature = hessian[j, j] + l2 * penalised[j] + 1e-12
                pull = hessian[j, j] * beta[j] - gradient[j]
                best = 0.0
                if abs(pull) > threshold:
                    best = (pull - copysign(threshold, pull)) / curvature
                step = best - beta[j]
                wrong_side = threshold * beta[j] != 0 and best * beta[j] <= 0
                if wrong_side or abs(step) * curvature > tolerance:
                    for i in range(size):
                        gradient[i] += step * hessian[j, i]
                    beta[j] = best
                    moves += 1
                active += beta[j] != 0
            if not moves:
                break
            spent += moves * size
            if l1 == 0 or spent > active * active * (active // 10 + 10):
                _newton_step(hessian, gradient, beta, penalised, l1, l2)
                spent = 0


@within_kernels
def _newton_step(
    hessian: Floats, gradient: Floats, beta: Floats, penalised: Floats, l1: float, l2: float
) -> None:
    """Head for the minimum over the non-zero coefficients, and stop where one would change sign.

    The Cholesky factorisation is written out because Numba takes seconds to compile NumPy's.
    """
    active, count = np.empty(len(beta), np.intp), 0
    for j in range(len(beta)):
        if beta[j] != 0:
            active[count] = j
            count += 1
    # The factor's diagonal holds reciprocals, and its extra row becomes the Newton direction.
    factor = np.empty((count + 1, count))
    for a in range(count):
        j = active[a]
        downhill = -gradient[j] - penalised[j] * (copysign(l1, beta[j]) + l2 * beta[j])
        pivot = hessian[j, j] + l2 * penalised[j] + _DAMPING
        for b in range(a):
            entry = hessian[j, active[b]]
            for c in range(b):
                entry -= factor[a, c] * factor[b, c]
            factor[a, b] = entry = entry * factor[b, b]
            pivot -= entry * entry
            downhill -= entry * factor[count, b]
        factor[a, a] = 1 / sqrt(pivot if pivot > _LEAST_PIVOT else _LEAST_PIVOT)
        factor[count, a] = downhill * factor[a, a]

    length, blocking = 1.0, -1
    for a in range(count - 1, -1, -1):
        j = active[a]
        factor[count, a] = direction = factor[count, a] * factor[a, a]
        if not isfinite(direction):
            return
        for b in range(a):
            factor[count, b] -= direction * factor[a, b]
        if l1 * penalised[j] > 0 and beta[j] * (beta[j] + length * direction) < 0:
            length, blocking = -beta[j] / direction, a
    for a in range(count):
        j = active[a]
        step = -beta[j] if a == blocking else length * factor[count, a]
        for i in range(len(gradient)):
            gradient[i] += step * hessian[j, i]
        beta[j] += step


@kernel
def extrapolate(path: Floats, step: int, share: float) -> None:
    """Fill `path[step]` by continuing the last move by `share`, but not from or through zero.

    `path` is (steps, fits, coefficients). Between entries, a LASSO path is linear in its penalty.
    """
    for fit in range(path.shape[1]):
        for j in range(path.shape[2]):
            now = path[step - 1, fit, j]
            ahead = now + share * (now - path[step - 2, fit, j])
            path[step, fit, j] = ahead if ahead * now > 0 else 0.0


@kernel
def gradients_at(
    hessian: Floats, damping: Floats, pulls: Floats, coefficients: Floats, out: Floats
) -> None:
    """For each row of `coefficients`, its product with the undamped Hessian, less its `pulls`."""
    for fit in range(len(coefficients)):
        for i in range(len(hessian)):
            out[fit, i] = -pulls[fit, i] - damping[i] * coefficients[fit, i]
        for j in range(len(hessian)):
            value = coefficients[fit, j]
            if value != 0:
                for i in range(len(hessian)):
                    out[fit, i] += value * hessian[j, i]
