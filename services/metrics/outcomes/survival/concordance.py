"""Harrell's C-index (1982), in O(n log n) for each model."""

import numpy as np

from featpick.services.numerics.areas import ROW_BITS, SCORE_SHIFT, by_falling_score
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.risk_sets import RiskSets


def concordance(scores: Floats, sets: RiskSets, weights: Floats) -> Floats:
    """(models, weightings), of (models, rows) scores that are higher for an earlier event.

    A pair counts if one row had the event and the other outlasted it, or was censored at that very
    time. Tied scores count half. NaN without a pair. A bootstrap sample gets the first-order
    change in the index (its Hájek projection), which needs no sort of its own.
    """
    slots, events = sets.slots, sets.events
    counts = np.bincount(slots, minlength=sets.n_slots)
    outlasting = np.where(events, len(slots) - counts.cumsum()[slots], 0)
    if not (pairs := outlasting.sum()):
        return np.full((len(scores), weights.shape[1]), np.nan)
    falling = by_falling_score(scores, events)
    # For each row, the events that it outlasted and that have a higher score.
    as_later = _count_passed(falling, slots, sets.n_slots, events, np.ones_like(events))
    index: Floats = as_later.sum(axis=1, keepdims=True, dtype=np.float64) / pairs
    if weights.shape[1] == 1:
        return index
    rising, reverse = np.ascontiguousarray(falling[:, ::-1]), sets.n_slots - 1 - slots
    as_earlier = _count_passed(rising, reverse, sets.n_slots, np.ones_like(events), events)
    counts[1::2] = 0
    outlasted = (counts.cumsum() - counts)[slots]
    influence = (as_later + as_earlier - index * (outlasting + outlasted)) / pairs
    resampled: Floats = index + influence.astype(np.float32) @ (weights - 1)
    return resampled


@kernel
def _count_passed(packed: Ints, slots: Ints, n_slots: int, counted: Bools, asking: Bools) -> Floats:
    """For each `asking` row, the `counted` rows in lower slots that come before it in `packed`.

    Those with the same score count half. A Fenwick tree holds the rows passed so far, by slot.
    """
    found = np.zeros(packed.shape, np.float32)
    for model in range(len(packed)):
        keys, own, tree = packed[model], found[model], np.zeros(n_slots + 1, np.int32)
        start = 0
        while start < len(keys):
            stop = start + 1
            while stop < len(keys) and keys[stop] >> SCORE_SHIFT == keys[start] >> SCORE_SHIFT:
                stop += 1
            for position in range(start, stop):
                row = keys[position] & ROW_BITS
                if asking[row]:
                    own[row] = _below(tree, slots[row])
            for position in range(start, stop):
                row = keys[position] & ROW_BITS
                node = np.int64(slots[row]) + 1 if counted[row] else n_slots + 1
                while node <= n_slots:
                    tree[node] += 1
                    node += node & -node
            for position in range(start, stop if stop > start + 1 else start):
                row = keys[position] & ROW_BITS
                if asking[row]:
                    own[row] = (own[row] + _below(tree, slots[row])) / 2
            start = stop
    return found


@kernel
def _below(tree: Ints, slot: int) -> int:
    total, node = 0, np.int64(slot)
    while node:
        total += tree[node]
        node &= node - 1
    return total
