"""The areas under ROC and precision-recall curves."""

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel

# A row is packed into one integer, as its score, its outcome and its number: NumPy sorts values
# several times faster than it sorts their positions.
SCORE_SHIFT, _EVENT_SHIFT = 32, 31
ROW_BITS = 2**31 - 1


def areas(scores: Floats, events: Bools, weights: Floats) -> Floats:
    """ROC AUC and average precision, (2, models, weightings).

    `scores` is (models, rows), compared as float32, and `weights` is (rows, weightings).
    """
    totals = np.zeros((2, len(scores), weights.shape[1]))
    passed, before = np.empty((2, 2, weights.shape[1]))
    _walk(by_falling_score(scores, events), weights, passed, before, totals)
    return totals


def by_falling_score(scores: Floats, events: Bools) -> Ints:
    """(models, rows): each model's packed rows, from the highest score down."""
    packed = np.empty(scores.shape, np.int64)
    _pack(np.ascontiguousarray(scores, np.float32).view(np.int32), events, packed)
    packed.sort(axis=1)
    return packed


@kernel
def _pack(score_bits: Ints, events: Bools, packed: Ints) -> None:
    """Into integers that ascend as the scores descend."""
    for model in range(len(packed)):
        for row in range(len(events)):
            bits = np.int64(score_bits[model, row])
            negated = bits & ROW_BITS if bits < 0 else -bits
            packed[model, row] = negated << SCORE_SHIFT | int(events[row]) << _EVENT_SHIFT | row


@kernel
def _walk(packed: Ints, weights: Floats, passed: Floats, before: Floats, totals: Floats) -> None:
    """Go down each model's runs of tied scores, in each of which the events come last.

    `passed` and `before` are room for the weight of the other rows so far, and of the events.
    """
    n_rows, width = weights.shape
    for model in range(len(packed)):
        keys = packed[model]
        for w in range(width):
            passed[0, w] = passed[1, w] = 0
        start = 0
        while start < n_rows:
            stop = start + 1
            while stop < n_rows and keys[stop] >> SCORE_SHIFT == keys[start] >> SCORE_SHIFT:
                stop += 1
            any_event = keys[stop - 1] >> _EVENT_SHIFT & 1
            if any_event:
                for w in range(width):
                    before[0, w], before[1, w] = passed[0, w], passed[1, w]
            for position in range(start, stop):
                key = keys[np.uintp(position)]
                row, side = np.uintp(key & ROW_BITS), np.uintp(key >> _EVENT_SHIFT & 1)
                for w in range(width):
                    passed[side, w] += weights[row, w]
            if any_event:
                for w in range(width):
                    gained, called = passed[1, w] - before[1, w], passed[0, w] + passed[1, w]
                    totals[0, model, w] += gained * (passed[0, w] + before[0, w]) / 2
                    totals[1, model, w] += gained * passed[1, w] / max(called, 1)
            start = stop
        for w in range(width):
            totals[0, model, w] = 1 - totals[0, model, w] / (passed[0, w] * passed[1, w])
            totals[1, model, w] /= passed[1, w]
