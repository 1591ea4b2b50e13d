"""From a classifier's scores to log-odds, risks and their histograms."""

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel


def sigmoid(log_odds: Floats) -> Floats:
    risks: Floats = np.tanh(0.5 * log_odds)
    risks *= 0.5
    risks += 0.5
    return risks


def one_versus_rest(scores: Floats) -> Floats:
    """Each output's log-odds against all other classes, in the scores' shape."""
    if scores.shape[1] == 1:
        return scores
    log_odds = np.empty_like(scores)
    for output in range(scores.shape[1]):
        others = np.delete(scores, output, axis=1)
        top = others.max(axis=1)
        rest = np.exp(np.maximum(others - top[:, None], -40)).sum(axis=1)
        log_odds[:, output] = scores[:, output] - top - np.log(rest)
    return log_odds


def memberships(y: Ints, n_classes: int) -> Bools:
    """(outputs, rows): whether the row is of the output's class."""
    members: Bools = y == np.arange(n_classes == 2, n_classes)[:, None]
    return members


@kernel
def histogram(log_odds: Floats, members: Bools, low: float, high: float, bins: int) -> Floats:
    """(2, bins) counts of the other rows and of the members; the end bins take what is beyond."""
    counts = np.zeros((2, bins))
    per_unit = bins / (high - low)
    for i in range(len(log_odds)):
        position = min(max((log_odds[i] - low) * per_unit, 0.0), bins - 1.0)
        counts[np.uintp(members[i]), np.uintp(position)] += 1
    return counts
