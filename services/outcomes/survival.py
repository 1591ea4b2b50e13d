"""An outcome that is the time to an event, which censoring or a competing event may cut short."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.cox import Cox
from featpick.services.numerics.linear.losses import Loss
from featpick.services.numerics.risk_sets import RiskSets
from featpick.services.outcomes.base import Outcome

CENSORED, EVENT, COMPETING = range(3)


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """A model's first output is the event's log hazard. Any second is the competing events'."""

    kind = "survival"

    times: Floats  # (rows,), float64: to the event, or to the end of follow-up
    status: Ints  # (rows,): CENSORED, EVENT or COMPETING
    horizon: float  # the time by which risks are predicted
    # Whether competing events are common enough for their hazard to depend on the features.
    models_competing: bool = False
    stratified: bool = True  # by event; false where nearly every row has one

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, times=self.times[rows], status=self.status[rows])

    @property
    def events(self) -> Bools:
        events: Bools = self.status == EVENT
        return events

    @cached_property
    def risk_sets(self) -> RiskSets:
        """Of the event. A competing event ends a row's time at risk, as censoring does."""
        return RiskSets.of(self.times, self.events)

    @property
    def strata(self) -> Ints:
        return (self.events & self.stratified).astype(np.intp)

    @property
    def stratum_names(self) -> tuple[str, ...]:
        return ("no event", "event") if self.stratified else ("all",)

    @property
    def effective_size(self) -> int:
        return int(np.count_nonzero(self.events))

    def loss(self, weights: Floats | None, device: str) -> Loss:
        causes = (EVENT, COMPETING) if self.models_competing else (EVENT,)
        return Cox(self.times, [self.status == cause for cause in causes], weights)

    def for_ranking(self) -> Self:
        return replace(self, models_competing=False) if self.models_competing else self
