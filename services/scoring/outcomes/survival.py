"""A saved model of a time to an event."""

from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat

from featpick.services.metrics.outcomes.survival.link import (
    BaselineHazards,
    absolute_risks,
    survival_predictions,
)
from featpick.services.metrics.predictions import Link, Predictions
from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.survival import Survival
from featpick.services.results.estimates import Metrics
from featpick.services.scoring.outcomes.base import (
    LEAST_SLOPE,
    PREDICTION,
    BaseTarget,
    bounded_exp,
)
from featpick.services.spec.fields import Spec

_OF_THE_OUTCOME = ("event", "competing", "horizon", "unit", "models_competing")
_FARTHEST_SHIFT = 10  # in log hazard


class SurvivalTarget(BaseTarget):
    """`prediction` is the risk of the event by the horizon, allowing for competing events.

    Each score is the log of a cause's cumulative hazard by then: the event's, and the competing
    events' if they were modelled.
    """

    kind: Literal["survival"] = "survival"
    follow_up: str
    event: tuple[str, ...] = Field(min_length=1)
    competing: tuple[str, ...]
    horizon: float = Field(gt=0)
    unit: str | None
    models_competing: bool
    # For each period up to the horizon, each cause's hazard for a score of 0.
    baseline: list[list[PositiveFloat]] = Field(min_length=1, max_length=64)

    @classmethod
    def of(cls, outcome: Outcome, link: Link, spec: Spec) -> Self:
        assert isinstance(link, BaselineHazards)
        survival, log_hazards = Survival.of(outcome), link.log_hazards[0].copy()
        log_hazards[: link.outputs] -= link.scaling()[1][:, None]
        return cls(
            follow_up=str(spec.follow_up),
            baseline=np.exp(log_hazards).T.tolist(),
            **{name: getattr(survival, name) for name in _OF_THE_OUTCOME},
        )

    @property
    def columns(self) -> list[str]:
        return [PREDICTION]

    @property
    def outputs(self) -> list[str]:
        return [" or ".join(self.event), "competing"][: 1 + self.models_competing]

    @property
    def log_hazards(self) -> Floats:
        return np.log(self.baseline).T[None]

    def predictions(self, scores: Floats) -> Floats:
        return absolute_risks(scores[None], self.log_hazards)

    def sql(self, scores: list[str]) -> list[str]:
        own, other = (*(bounded_exp(score, 200) for score in scores), "1")[:2]
        if len(self.baseline[0]) == 1:
            return [f"1 - {bounded_exp(f'-{own}')}"]
        ends = np.cumsum([[0, 0], *self.baseline], axis=0).tolist()
        free = [bounded_exp(f"-({a!r} * {own} + {b!r} * {other})") for a, b in ends]
        periods = zip(self.baseline, pairwise(free), strict=True)
        return [
            " + ".join(
                f"({before} - {after}) / (1 + {b / a!r} * {other} / {own})"
                for (a, b), (before, after) in periods
            )
        ]

    def equation_fields(self) -> dict[str, Any]:
        periods = [[float(f"{hazard:.4g}") for hazard in period] for period in self.baseline]
        return {"scale": "log_hazard", "baseline": periods if len(periods) > 1 else None}

    def for_scorer(self, scores: Floats, threshold: float | None) -> Predictions:
        return survival_predictions(scores[None], self.log_hazards)

    def empty_outcome(self) -> Outcome:
        settled = {name: getattr(self, name) for name in _OF_THE_OUTCOME}
        return Survival(np.empty(0), np.empty(0, np.intp), **settled)

    def recalibration(
        self, scores: Floats, outcome: Outcome, metrics: Metrics
    ) -> tuple[float, list[float]] | None:
        """A shift of the event's own hazard, after which the mean risk is the one observed."""
        from scipy.optimize import brentq  # slow to import

        if (metrics["calibration_slope"].mean or 0) <= LEAST_SLOPE:
            return None
        observed = (metrics["observed_expected"].mean or 0) * self.predictions(scores).mean()
        own = np.eye(len(scores), 1)

        def excess(shift: float) -> float:
            return float(self.predictions(scores + shift * own).mean() - observed)

        if not excess(-_FARTHEST_SHIFT) < 0 < excess(_FARTHEST_SHIFT):
            return None
        shift = float(brentq(excess, -_FARTHEST_SHIFT, _FARTHEST_SHIFT, xtol=1e-6))
        return 1, [shift, 0][: len(scores)]
