"""An outcome that is the time to an event, which censoring or a competing event may cut short."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, quantiles, reportable
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.cox import Cox
from featpick.services.numerics.linear.losses import Loss
from featpick.services.numerics.risk_sets import RiskSets
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.results.patients import FollowUpSummary

CENSORED, EVENT, COMPETING = range(3)
_CATEGORIES = ("no event seen", "event")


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
    event: tuple[str, ...] = ("1",)  # as the table spells it
    competing: tuple[str, ...] = ()
    unit: str | None = None  # of the times, such as "days", if known
    follow_up: str | None = None  # the column of the times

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
        return _CATEGORIES if self.stratified else ("all",)

    @property
    def effective_size(self) -> int:
        return int(np.count_nonzero(self.events))

    @property
    def categories(self) -> Ints:
        return self.events.astype(np.intp)

    @property
    def category_names(self) -> tuple[str, ...]:
        return _CATEGORIES

    @property
    def event_category(self) -> int:
        return 1

    def as_classes(self) -> list[Outcome]:
        """Who had the event and, where events compete, who had any."""
        sides = [self.events, self.status != CENSORED][: 1 + bool(self.competing)]
        divisions = [Classes(side.astype(np.intp), ("censored", "event")) for side in sides]
        return [each for each in divisions if each.effective_size >= SMALLEST_REPORTED_COUNT]

    def settled(self) -> dict[str, Any]:
        named = {"follow_up": self.follow_up} if self.follow_up else {}
        return {"outcome": self.kind, "horizon": self.horizon, **named}

    def sentence(self, target: str) -> str:
        censored, events, competing = np.bincount(self.status, minlength=3)
        unit = f" {self.unit}" if self.unit else ""
        return (
            f"{target} is a time to an event: {events:,} rows have the event "
            f"({' or '.join(self.event)}), {competing:,} a competing one, and {censored:,} are "
            f"censored. The horizon is {self.horizon:g}{unit}."
        )

    def summary(self) -> dict[str, Any]:
        counts = np.bincount(self.status, minlength=3).tolist()
        events, others = reportable([counts[EVENT], len(self) - counts[EVENT]])
        censored, competing = reportable([counts[CENSORED], counts[COMPETING]])
        follow_up = FollowUpSummary(
            event=" or ".join(self.event),
            competing=list(self.competing),
            horizon=self.horizon,
            unit=self.unit,
            events=events,
            competing_events=competing if others is not None or not self.competing else None,
            censored=censored if others is not None else None,
            median_time=next(iter(quantiles(np.sort(self.times), [0.5])), None),
        )
        return {"follow_up": follow_up}

    def loss(self, weights: Floats | None, device: str) -> Loss:
        causes = (EVENT, COMPETING) if self.models_competing else (EVENT,)
        return Cox(self.times, [self.status == cause for cause in causes], weights)

    def for_ranking(self) -> Self:
        return replace(self, models_competing=False) if self.models_competing else self
