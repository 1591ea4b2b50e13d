"""Who had the event by the horizon, with weights that make up for those censored before it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.outcomes.survival import CENSORED, Survival

_CASES_A_GROUP, _MOST_GROUPS = 25, 10


@dataclass(frozen=True)
class AtHorizon:
    """A row's weight is 1 over its chance of escaping censoring for as long as was needed.

    That chance is the Kaplan-Meier estimate from these same rows (Graf et al., 1999). A row that
    was censored before the horizon has weight 0. One with a competing event is a known non-case.
    """

    outcome: Survival

    @cached_property
    def cases(self) -> Bools:
        return self.outcome.events & (self.outcome.times <= self.outcome.horizon)

    @cached_property
    def weights(self) -> Floats:
        return _weights(np.zeros(len(self.outcome), np.intp), self._order, self._lost)

    @property
    def is_reached(self) -> bool:
        """Whether follow-up is long enough to say anything of the horizon."""
        return bool(len(self.outcome)) and not self._lost[self._order[-1]]

    def weights_by_risk(self, risks: Floats) -> Floats:
        """The weights, estimated within groups of like risk, as one model has them.

        So they stay right where patients at higher risk are followed for less long, or longer.
        """
        count = int(np.clip(self.cases.sum() // _CASES_A_GROUP, 1, _MOST_GROUPS))
        if count == 1 or not self._lost.any():
            return self.weights
        cuts = np.sort(risks)[np.arange(1, count) * len(risks) // count]
        return _weights((risks >= cuts[:, None]).sum(axis=0), self._order, self._lost)

    @cached_property
    def _lost(self) -> Bools:
        lost: Bools = (self.outcome.status == CENSORED) & (
            self.outcome.times < self.outcome.horizon
        )
        return lost

    @cached_property
    def _order(self) -> Ints:
        """By time; at one time, events come before censoring."""
        return np.lexsort((self._lost, self.outcome.times))


@kernel
def _weights(groups: Ints, order: Ints, lost: Bools) -> Floats:
    """Each censored row hands its weight on, in equal parts, to the rest of its group."""
    left, weights = np.bincount(groups), np.zeros(len(groups), np.float32)
    current = np.ones(len(left))
    for row in order:
        group = groups[row]
        left[group] -= 1
        if not lost[row]:
            weights[row] = current[group]
        elif left[group]:
            current[group] *= 1 + 1 / left[group]
    return weights
