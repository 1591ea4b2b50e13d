"""The cumulative incidence of the event over time, overall and by predicted risk."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import expit, logit

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, is_small
from featpick.services.metrics.estimates import number
from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.survival import CENSORED, Survival
from featpick.services.results.diagnostics import Points, PredictionGroup
from featpick.services.results.estimates import Estimate

_QUARTERS = {
    (0, 1): "lowest quarter",
    (1, 2): "second quarter",
    (2, 3): "third quarter",
    (3, 4): "highest quarter",
    (0, 2): "lower half",
    (1, 3): "middle half",
    (2, 4): "upper half",
    (0, 3): "lower three quarters",
    (1, 4): "upper three quarters",
    (0, 4): "all patients",
}
_STEPS_TO_HORIZON, _HORIZONS = 20, 2


@dataclass(frozen=True)
class Incidence:
    """Aalen and Johansen's estimate (1978); without competing events, 1 less Kaplan-Meier's."""

    times: Floats  # at which any row's follow-up ends
    risks: Floats  # by then
    at_risk: Floats
    events: Floats
    exits: Floats  # events of any cause
    event_free: Floats  # the share without any event just before each time

    @classmethod
    def of(cls, outcome: Survival) -> Self:
        times, at, ending = np.unique(outcome.times, return_inverse=True, return_counts=True)
        events, exits = (
            np.bincount(at, own).astype(float)
            for own in (outcome.events, outcome.status != CENSORED)
        )
        at_risk = np.cumsum(ending[::-1], dtype=np.float64)[::-1]
        event_free = np.cumprod(np.append(1, 1 - exits / at_risk)[:-1])
        return cls(
            times, np.cumsum(event_free * events / at_risk), at_risk, events, exits, event_free
        )

    def by(self, time: float) -> float:
        return float(np.append(0, self.risks)[self.times.searchsorted(time, "right")])

    def estimate(self, time: float) -> Estimate:
        """With the delta method's interval, on the logit scale."""
        risk, past = self.by(time), self.times <= time
        if not 0 < risk < 1:
            return Estimate(mean=number(risk))
        to_come, at_risk = risk - self.risks[past], self.at_risk[past]
        events, exits, free = self.events[past], self.exits[past], self.event_free[past]
        variance = np.sum(
            to_come**2 * exits / (at_risk * np.maximum(at_risk - exits, 1))
            + free**2 * events * (at_risk - events) / at_risk**3
            - 2 * to_come * free * events / at_risk**2
        )
        half = 1.96 * np.sqrt(max(variance, 0)) / (risk * (1 - risk))
        low, high = (number(expit(logit(risk) + side * half)) for side in (-1, 1))
        return Estimate(mean=number(risk), low=low, high=high)


def risk_groups(risks: Floats, outcome: Survival) -> list[PredictionGroup]:
    """Quarters by predicted risk. Neighbours are merged until no count by the horizon is small."""
    cases = outcome.events & (outcome.times <= outcome.horizon)
    quarters = np.quantile(risks, [0.25, 0.5, 0.75]).searchsorted(risks)
    table = np.bincount(2 * quarters + cases, minlength=8).reshape(4, 2)
    bounds = [0]
    for end in (1, 2, 3):
        sides = np.array([table[bounds[-1] : end].sum(axis=0), table[end:].sum(axis=0)])
        if sides.any(axis=1).all() and not any(map(is_small, sides.ravel().tolist())):
            bounds.append(end)
    if any(map(is_small, table.sum(axis=0))):
        return []
    members = {(a, b): (a <= quarters) & (quarters < b) for a, b in pairwise([*bounds, 4])}
    return [_group(_QUARTERS[span], risks[own], outcome.take(own)) for span, own in members.items()]


def _group(label: str, risks: Floats, outcome: Survival) -> PredictionGroup:
    incidence = Incidence.of(outcome)
    is_reached = outcome.times.max() >= outcome.horizon
    return PredictionGroup(
        label=label,
        rows=len(outcome),
        predicted=round(float(risks.mean()), 4),
        observed=incidence.estimate(outcome.horizon) if is_reached else Estimate(mean=None),
        incidence=_curve(incidence, outcome),
    )


def _curve(incidence: Incidence, outcome: Survival) -> Points:
    """At round times, to twice the horizon. No step holds a few events, and none is a patient's."""
    steps = np.arange(1, _HORIZONS * _STEPS_TO_HORIZON + 1)
    times = outcome.horizon * (steps / _STEPS_TO_HORIZON)
    passed = np.sort(outcome.times[outcome.events]).searchsorted(times, "right")
    at_risk = len(outcome) - np.sort(outcome.times).searchsorted(times)
    points, shown = [(0.0, 0.0)], 0
    for time, events, left in zip(times.tolist(), passed, at_risk, strict=True):
        near_horizon = time < outcome.horizon and is_small(passed[_STEPS_TO_HORIZON - 1] - events)
        if left >= SMALLEST_REPORTED_COUNT and not (is_small(events - shown) or near_horizon):
            points.append((round(time, 6), round(incidence.by(time), 4)))
            shown = events
    return points
