"""The dual of a squared-hinge kernel machine, by sequential minimal optimisation.

Pairs are chosen as in Fan, Chen and Lin (JMLR 2005). Every pass over the rows vectorises, and one
float32 kernel matrix serves any subset of its rows without being copied.
"""

import numpy as np

from featpick.services.numerics.arrays import Floats
from featpick.services.numerics.jit import kernel

_TOLERANCE = np.float32(1e-3)  # on the margins
_LEAST_CURVATURE = np.float32(1e-7)  # rounding can leave the kernel slightly indefinite
_BARRED = np.float32(-1)


@kernel
def solve_dual(
    matrix: Floats, signs: Floats, ridges: Floats, max_steps: int
) -> tuple[Floats, float, bool]:
    """The rows' coefficients, the intercept, and whether they converged. Inputs are float32.

    This is a hard margin on the kernel `matrix` with `ridges` added to its diagonal. Coefficients
    sum to 0, and each has its row's sign; a row whose sign is 0 is left out. Both signs must occur.
    """
    size = len(signs)
    coefficients, scores = np.zeros(size), np.empty(size, np.float32)
    residuals, diagonal = signs.copy(), ridges.copy()
    for row in range(size):
        diagonal[row] += matrix[row, row]
    can_rise, can_fall = signs > 0, signs < 0
    level = np.float32(0)  # at most the largest residual of a row that can rise
    for _ in range(max_steps):
        for row in range(size):
            excess = residuals[row] - level
            scores[row] = abs(excess) if can_rise[row] & (excess >= 0) else _BARRED
        up = _argmax(scores)
        top, own, near_up = residuals[up], diagonal[up], matrix[up]
        for row in range(size):
            gap = top - residuals[row]
            curvature = max(own + diagonal[row] - near_up[row] - near_up[row], _LEAST_CURVATURE)
            gain = gap * gap / curvature
            scores[row] = gain if can_fall[row] & (gap > _TOLERANCE) else _BARRED
        down = _argmax(scores)
        if scores[down] < 0:
            return coefficients, float(top), True

        step = float(scores[down] / (top - residuals[down]))
        if signs[up] < 0:
            step = min(step, -coefficients[up])
        if signs[down] > 0:
            step = min(step, coefficients[down])
        near_down, rounded = matrix[down], np.float32(step)
        for row in range(size):
            residuals[row] -= rounded * (near_up[row] - near_down[row])
        for row, change in ((up, step), (down, -step)):
            coefficients[row] += change
            residuals[row] -= change * ridges[row]
            can_rise[row] = signs[row] > 0 or coefficients[row] < 0
            can_fall[row] = signs[row] < 0 or coefficients[row] > 0
        level = residuals[down]
    return coefficients, float(level), False


@kernel
def _argmax(scores: Floats) -> int:
    """Among float32 scores that are not negative. These sort as their bits do, which vectorises."""
    bits = scores.view(np.int32)
    largest = bits[0]
    for row in range(len(bits)):
        largest = max(largest, bits[row])
    first = size = np.int32(len(bits))
    for row in range(len(bits)):
        first = min(first, np.int32(np.int32(row) if bits[row] == largest else size))
    return int(first)
