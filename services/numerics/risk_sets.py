"""Who is still at risk at each time of an event, and the hazards that follow from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel

# How far below the highest score a hazard can be told from zero.
_FLOAT32_RANGE, _FLOAT64_RANGE = 60.0, 600.0


@dataclass(frozen=True)
class RiskSets:
    """Follow-up reduced to an order, so that sums over risk sets need no sort.

    A row with an event at the k-th distinct event time, from 1, is in slot 2k. Any other row that
    was followed to that time and not to the next is in slot 2k + 1. So a row outlasted an event
    exactly when its slot is higher.
    """

    times: Floats  # (event times,), ascending
    slots: Ints  # (rows,), uint32
    ties: Ints  # (1 + event times,): the events at each time, after a leading 0

    @classmethod
    def of(cls, times: Floats, events: Bools) -> Self:
        distinct, ties = np.unique(times[events], return_counts=True)
        slots = 2 * np.searchsorted(distinct, times, "right") + ~events
        return cls(distinct, slots.astype(np.uint32), np.append(0, ties))

    @property
    def events(self) -> Bools:
        events: Bools = self.slots % 2 == 0
        return events

    @property
    def n_slots(self) -> int:
        return 2 * len(self.ties)

    def cumulative_hazards(self, hazards: Floats, at: Floats) -> Floats:
        """(models, times): the baseline by which (models, rows) relative `hazards` multiply.

        It is Breslow's estimate, with Efron's correction for ties.
        """
        slots = 2 * np.searchsorted(self.times, at, "right") + 1
        ones = np.ones(len(self.ties))
        return np.array([exposures(own, self.slots, self.ties, ones)[slots] for own in hazards])


def relative_hazards(scores: Floats) -> Floats:
    """Of (models, rows) log hazards, with each model's highest as 1. May overwrite `scores`.

    A model that all but orders the events spreads its scores too far for float32.
    """
    scores -= scores.max(axis=-1, keepdims=True)
    if scores.min() < -_FLOAT32_RANGE:
        scores = np.maximum(scores, -_FLOAT64_RANGE, dtype=np.float64)
    return np.exp(scores, out=scores)


@kernel
def exposures(hazards: Floats, slots: Ints, ties: Ints, event_weights: Floats) -> Floats:
    """For each slot, the events that a row in it is expected to have had, for each unit of hazard.

    Tied events leave the risk set in equal parts (Efron, 1977). `event_weights` is the mean weight
    of the events at each time.
    """
    sums = np.zeros(2 * len(ties))
    for row in range(len(slots)):
        sums[slots[row]] += hazards[row]
    at_risk = 0.0
    for k in range(len(ties) - 1, -1, -1):
        tied = sums[2 * k]
        at_risk += tied + sums[2 * k + 1]
        of_events = of_others = 0.0
        for earlier in range(ties[k]):
            gone = earlier / ties[k]
            step = event_weights[k] / (at_risk - gone * tied)
            of_events += (1 - gone) * step
            of_others += step
        sums[2 * k], sums[2 * k + 1] = of_events, of_others
    for k in range(1, len(ties)):
        sums[2 * k] += sums[2 * k - 1]
        sums[2 * k + 1] += sums[2 * k - 1]
    return sums
