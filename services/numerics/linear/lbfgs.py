"""L-BFGS on many convex problems in step, so that one pass over the data serves them all."""

from collections.abc import Callable

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel, within_kernels

_MEMORY = 6
_OVERSHOOT = 0.8  # of the starting slope: still a descent where the function is near quadratic


def minimise(
    gradients: Callable[[Floats, Ints], Floats],
    start: Floats,
    tolerances: Callable[[Floats, Ints], Floats],
    trusted: float,
    max_passes: int,
) -> tuple[Floats, Bools]:
    """Minimise each row of `start`, in coordinates where its Hessian is near the identity.

    `gradients(points, problems)` serves the problems still unsolved. One is solved when its Newton
    decrement is within `tolerances(points, problems)`. Function values are never needed: by
    convexity a step that ends going downhill has descended, and one whose decrement is under
    `trusted` is short enough to be judged as on a parabola.

    Returns the points, and which are solved.
    """
    count, width = start.shape
    points, active = start.astype(np.float64, order="C"), np.arange(count)
    slopes = np.ascontiguousarray(gradients(start, active), np.float64)
    steps, accepted, solved = -slopes, np.ones(count, bool), np.zeros(count, bool)
    decrements = np.vecdot(slopes, slopes)
    # For each problem, its last steps, the gradient's change over each, and 1 / their product.
    pairs, rhos = np.empty((count, _MEMORY, 2, width)), np.empty((count, 2, _MEMORY))
    for turn in range(max_passes):
        done = accepted[active] & (decrements[active] <= tolerances(points[active], active))
        solved[active] = done
        active = active[~done]
        if not len(active) or turn == max_passes - 1:
            break
        found = np.ascontiguousarray(gradients(points[active] + steps[active], active), np.float64)
        _advance(
            active, found, turn, trusted, points, slopes, steps, decrements, accepted, pairs, rhos
        )
    return points + steps * solved[:, None], solved


@kernel
def _advance(
    active: Ints,
    found: Floats,
    turn: int,
    trusted: float,
    points: Floats,
    slopes: Floats,
    steps: Floats,
    decrements: Floats,
    accepted: Bools,
    pairs: Floats,
    rhos: Floats,
) -> None:
    """Take or shorten each active problem's step, given the gradient `found` at its end."""
    newest, width = turn % _MEMORY, points.shape[1]
    for at in range(len(active)):
        problem = active[at]
        slope, step, decrement = slopes[problem], steps[problem], decrements[problem]
        own, rho, shares = pairs[problem], rhos[problem, 0], rhos[problem, 1]
        for j in range(width):
            own[newest, 0, j], own[newest, 1, j] = step[j], found[at, j] - slope[j]
        bend = _dot(own[newest, 1], step)
        rho[newest] = 1 / bend if bend > 1e-6 * decrement else 0.0
        accepted[problem] = bend <= decrement * (1 + _OVERSHOOT * (decrement < trusted))
        if not accepted[problem]:
            _add(step, min(max(0.9 * decrement * rho[newest], 0.1), 0.9) - 1, step)
        else:
            for j in range(width):
                points[problem, j] += step[j]
                slope[j], step[j] = found[at, j], -found[at, j]
            oldest = max(0, turn + 1 - _MEMORY)
            for earlier in range(turn, oldest - 1, -1):
                pair = earlier % _MEMORY
                shares[pair] = rho[pair] * _dot(own[pair, 0], step)
                _add(step, -shares[pair], own[pair, 1])
            if rho[newest] > 0:
                _add(step, bend / _dot(own[newest, 1], own[newest, 1]) - 1, step)
            for earlier in range(oldest, turn + 1):
                pair = earlier % _MEMORY
                _add(step, shares[pair] - rho[pair] * _dot(own[pair, 1], step), own[pair, 0])
        decrements[problem] = -_dot(slope, step)


@within_kernels
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@within_kernels
def _add(to: Floats, factor: float, added: Floats) -> None:
    for j in range(len(to)):
        to[j] += factor * added[j]
