"""From log hazards to the absolute risk of the event by the horizon."""

from typing import Self

import numpy as np

from featpick.services.common.stored_arrays import StoredArray
from featpick.services.metrics.predictions import Link, Predictions
from featpick.services.numerics.arrays import Floats
from featpick.services.numerics.risk_sets import RiskSets, relative_hazards
from featpick.services.outcomes.survival import CENSORED, COMPETING, EVENT, Survival

_PERIODS = 8
_LOG_RANGE = 200.0  # keeps a product of hazards within float64


class BaselineHazards(Link):
    """Each cause's hazard in each period up to the horizon, for a patient whose score is 0.

    Predictions have two outputs: the log of the event's cumulative hazard at the horizon, which
    orders the patients, and the log-odds of having had the event by then. With competing events
    that risk is the cumulative incidence of the two cause-specific models (Benichou and Gail,
    1990), taking each hazard as constant within a period.
    """

    outputs: int  # of the models; a cause that is too rare to model has none
    log_hazards: StoredArray  # (models, causes, periods); without competing events, one of each

    @classmethod
    def fit(cls, raw_scores: Floats, outcome: Survival, factor: float) -> Self:
        """From the training rows' (models, outputs, rows) scores."""
        causes, ends = [EVENT], np.array([outcome.horizon])
        within = outcome.times <= outcome.horizon
        if outcome.models_competing or np.any(outcome.status == COMPETING):
            ended = np.append(outcome.times[within & (outcome.status != CENSORED)], ends)
            ends = np.append(np.quantile(ended, np.arange(1, _PERIODS) / _PERIODS), ends)
            causes.append(COMPETING)
        by_cause = []
        for output, cause in enumerate(causes):
            scores = _of_cause(raw_scores, output) * np.float32(factor)
            sets = outcome.risk_sets
            if cause != EVENT:
                sets = RiskSets.of(outcome.times, outcome.status == cause)
            top = scores.max(axis=1, keepdims=True)
            steps = np.diff(sets.cumulative_hazards(relative_hazards(scores), ends), prepend=0)
            by_cause.append(
                np.clip(np.log(np.maximum(steps, 1e-30)) - top, -_LOG_RANGE, _LOG_RANGE)
            )
        return cls(
            factor=factor, outputs=raw_scores.shape[1], log_hazards=np.stack(by_cause, axis=1)
        )

    def scaling(self) -> tuple[float, Floats]:
        """After it, each output is the log of its cause's cumulative hazard at the horizon."""
        return self.factor, np.logaddexp.reduce(self.log_hazards[0, : self.outputs], axis=1)

    def predictions(self, raw_scores: Floats) -> Predictions:
        return survival_predictions(self.factor * raw_scores.astype(np.float64), self.log_hazards)


def survival_predictions(scores: Floats, log_hazards: Floats) -> Predictions:
    """From (models, outputs, rows) scores and (models, causes, periods) baselines."""
    log_hazard = scores[:, 0] + np.logaddexp.reduce(log_hazards[:, 0], axis=1)[:, None]
    risks = absolute_risks(scores, log_hazards).clip(1e-13, 1 - 1e-13)
    log_odds = np.log(risks / (1 - risks))
    return Predictions.without_calls(np.stack([log_hazard, log_odds], axis=1, dtype=np.float32))


def absolute_risks(scores: Floats, log_hazards: Floats) -> Floats:
    """(models, rows), with the arguments of `survival_predictions`."""
    own = _bounded_exp(scores[:, 0])
    if log_hazards.shape[1] == 1:
        total: Floats = own * np.exp(log_hazards[:, 0]).sum(axis=1, keepdims=True)
        return -np.expm1(-total)
    other = _bounded_exp(_of_cause(scores, 1))
    risks, event_free = np.zeros(own.shape), np.ones(own.shape)
    for of_event, of_others in np.exp(log_hazards).T[..., None]:
        hazard = own * of_event
        total = hazard + other * of_others
        leaving = event_free * -np.expm1(-total)
        risks += leaving * hazard / total
        event_free -= leaving
    return risks


def _of_cause(raw_scores: Floats, output: int) -> Floats:
    """A cause that is too rare to model has the same hazard for everyone."""
    if output < raw_scores.shape[1]:
        return raw_scores[:, output]
    return np.zeros_like(raw_scores[:, 0])


def _bounded_exp(logs: Floats) -> Floats:
    return np.exp(np.clip(logs, -_LOG_RANGE, _LOG_RANGE))
