"""Logarithms of p-values, which stay accurate where the p-values themselves underflow."""

import numpy as np
from scipy import special

from featpick.services.numerics.arrays import Floats

# Below this, the first term of the tail's continued fraction is right to five digits or more.
_UNDERFLOWING = 1e-290
_BISECTION = 20 * 0.5 ** np.arange(45)  # steps in log F: they reach e**40, to 12 digits


def log_chi2_tail(statistic: Floats, freedom: Floats) -> Floats:
    a, z = freedom / 2, statistic / 2
    tail = special.gammaincc(a, z)
    with np.errstate(divide="ignore", invalid="ignore"):
        far = a * np.log(z) - z - special.gammaln(a) - np.log(z + 1 - a)
        log_tail: Floats = np.where(tail > _UNDERFLOWING, np.log(tail), far)
    return log_tail


def log_f_tail(statistic: Floats, between: float | Floats, within: float | Floats) -> Floats:
    """`between` and `within` are the degrees of freedom."""
    a, b = within / 2, between / 2
    x = within / (within + between * statistic)
    tail = special.fdtrc(between, within, statistic)
    with np.errstate(divide="ignore", invalid="ignore"):
        far = a * np.log(x) + b * np.log1p(-x) - special.betaln(a, b)
        far -= np.log(a * (1 - x * (a + b) / (a + 1)))
        log_tail: Floats = np.where(tail > _UNDERFLOWING, np.log(tail), far)
    return log_tail


def f_with_log_tail(log_tail: Floats, between: float, within: float) -> Floats:
    """The inverse of `log_f_tail`, by bisection on the statistic's logarithm."""
    log_f = np.zeros_like(log_tail)
    for step in _BISECTION:
        log_f += np.where(log_f_tail(np.exp(log_f), between, within) > log_tail, step, -step)
    return np.exp(log_f)
