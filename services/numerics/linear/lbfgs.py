"""L-BFGS on many convex problems in step, so that one pass over the data serves them all."""

from collections.abc import Callable

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints

_MEMORY = 6
_OVERSHOOT = 0.8  # of the starting slope: still a descent where the function is near quadratic

_Pair = tuple[Floats, Floats, Floats]  # a step, the gradient's change, 1 / their product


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
    points, solved = start.copy(), np.zeros(len(start), bool)
    active = np.arange(len(start))
    point, gradient = start, gradients(start, active)
    step = -gradient
    accepted = np.ones(len(start), bool)
    pairs: list[_Pair] = []
    for remaining in reversed(range(max_passes)):
        decrement = -np.vecdot(gradient, step)
        done = accepted & (decrement <= tolerances(point, active))
        points[active] = point + step * done[:, None]
        solved[active] = done
        if done.all() or not remaining:
            break
        if done.any():
            active, point, gradient, step, decrement = (
                array[~done] for array in (active, point, gradient, step, decrement)
            )
            pairs = [(s[~done], y[~done], rho[~done]) for s, y, rho in pairs]

        change = gradients(point + step, active) - gradient
        bend = np.vecdot(change, step)
        rho = np.divide(1, bend, out=np.zeros_like(bend), where=bend > 1e-6 * decrement)
        pairs = [*pairs[1 - _MEMORY :], (step, change, rho)]
        accepted = bend <= decrement * (1 + _OVERSHOOT * (decrement < trusted))
        point = point + step * accepted[:, None]
        gradient = gradient + change * accepted[:, None]
        shortened = step * np.clip(0.9 * decrement * rho, 0.1, 0.9)[:, None]
        step = np.where(accepted[:, None], -_inverse_hessian_times(gradient, pairs), shortened)
    return points, solved


def _inverse_hessian_times(gradient: Floats, pairs: list[_Pair]) -> Floats:
    direction = gradient.copy()
    shares = []
    for step, change, rho in reversed(pairs):
        shares.append(rho * np.vecdot(step, direction))
        direction -= shares[-1][:, None] * change
    _, change, rho = pairs[-1]
    scale = rho * np.vecdot(change, change)
    direction /= np.where(scale > 0, scale, 1)[:, None]
    for (step, change, rho), share in zip(pairs, reversed(shares), strict=True):
        direction += (share - rho * np.vecdot(change, direction))[:, None] * step
    return direction
