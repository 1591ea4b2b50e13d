"""The rule that picks a procedure and a list's length from noisy scores.

The best of many noisy scores is mostly the luckiest. So the rule starts from a sound procedure and
a usual length, and leaves either only on evidence. docs/reference/methods.md describes the rule.
"""

from collections.abc import Sequence

import numpy as np

from featpick.services.metrics.intervals import Replicated
from featpick.services.numerics.arrays import Ints
from featpick.services.spec.fields import USUAL_K

# The standard errors by which a difference must clear its mark.
_TO_RESIZE, _TO_SWITCH = 1.5, 2.5


def _start(ks: Ints) -> int:
    """The position of the longest list up to the usual length, or else of the shortest."""
    return max(0, int(ks.searchsorted(USUAL_K, "right")) - 1)


def length(curve: Replicated, ks: Ints, margin: float) -> int:
    """The position of the k to recommend, given one procedure's (k, replicates) scores.

    The list grows while some longer one clearly gains more than `margin`. It is then cut to the
    shortest that is clearly within `margin` of it or, as one k may be lucky, of the long lists'
    mean.
    """

    def is_outdone(position: int) -> bool:
        return bool((curve[position + 1 :] - curve[position]).exceeds(margin, _TO_RESIZE).any())

    position = _start(ks[: len(curve.values)])
    while is_outdone(position):
        position += 1
    long_lists = Replicated(curve.values[position:].mean(axis=0), curve.folds)
    is_enough = (curve - curve[position]).exceeds(-margin, _TO_RESIZE)
    is_enough |= (curve - long_lists).exceeds(-margin, _TO_RESIZE)
    return next((at for at in range(position) if is_enough[at] and not is_outdone(at)), position)


def pick(curves: Sequence[Replicated], ks: Ints, margin: float) -> tuple[int, int]:
    """The positions of a procedure and of its k. The first of `curves` is the default.

    Another takes its place only if it is clearly better around its own k, and its list is not
    worse for its length. A limit on cost may cut some curves short.
    """
    default = curves[0]
    usual = length(default, ks, margin)
    picked, best_lead = (0, usual), 0.0
    for number, curve in enumerate(curves[1:], 1):
        ends = np.minimum(np.arange(len(curve.values)), len(default.values) - 1)
        if not (curve.mean > default.mean[ends]).any():
            continue
        own = length(curve, ks, margin)
        nearby = np.arange(max(own - 1, 0), min(own + 2, len(curve.values)))
        gaps = curve.values[nearby] - default.values[ends[nearby]]
        lead = Replicated(gaps.mean(axis=0), curve.folds)
        least_lead = float(lead.mean - _TO_SWITCH * lead.standard_error)
        gain = curve[own].mean - default[usual].mean
        if least_lead > best_lead and gain >= margin * np.sign(own - usual):
            picked, best_lead = (number, own), least_lead
    return picked
