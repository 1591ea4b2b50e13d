"""A saved model of a continuous outcome."""

from typing import Any, Literal, Self

import numpy as np

from featpick.services.metrics.outcomes.continuous.link import Intervals, OwnScale
from featpick.services.metrics.predictions import Link, Predictions
from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.continuous import Continuous
from featpick.services.results.estimates import Metrics
from featpick.services.scoring.outcomes.base import LEAST_SLOPE, PREDICTION, BaseTarget, bounded_exp
from featpick.services.spec.fields import Spec


class ContinuousTarget(BaseTarget):
    """`prediction` is the expected value, and the other two columns its 95% interval.

    The score is that value or, if the outcome is `skewed`, its logarithm, cut at `ceiling`.
    """

    kind: Literal["continuous"] = "continuous"
    skewed: bool
    ceiling: float | None
    intervals: Intervals

    predicts_risks = False

    @classmethod
    def of(cls, outcome: Outcome, link: Link, spec: Spec) -> Self:
        assert isinstance(link, OwnScale)
        assert link.intervals
        slope, shifts = link.scaling()
        ceiling = None if link.ceilings is None else slope * link.ceilings.item() + shifts.item()
        return cls(skewed=link.skewed, ceiling=ceiling, intervals=link.intervals)

    @property
    def columns(self) -> list[str]:
        return [PREDICTION, f"{PREDICTION}_low", f"{PREDICTION}_high"]

    @property
    def outputs(self) -> list[str]:
        return ["value"]

    def predictions(self, scores: Floats) -> Floats:
        expected = np.exp(scores[0].clip(-600, self.ceiling)) if self.skewed else scores[0]
        return np.stack([expected, *self.intervals.around(expected)])

    def sql(self, scores: list[str]) -> list[str]:
        """Of `prediction` alone."""
        (score,) = scores
        if not self.skewed:
            return [score]
        return [
            bounded_exp(
                f"(CASE WHEN {score} > {self.ceiling!r} THEN {self.ceiling!r} ELSE {score} END)"
            )
        ]

    @property
    def decimals(self) -> int:
        width = max(self.intervals.above) + max(self.intervals.below)
        return super().decimals - (0 if self.skewed else int(np.floor(np.log10(width or 1))))

    def equation_fields(self) -> dict[str, Any]:
        ceiling = self.ceiling and round(self.ceiling, 2)
        return {"scale": "log_value" if self.skewed else "value", "ceiling": ceiling}

    def for_scorer(self, scores: Floats, threshold: float | None) -> Predictions:
        return Predictions.without_calls(self.predictions(scores)[None])

    def empty_outcome(self) -> Outcome:
        return Continuous(np.empty(0), self.skewed)

    def recalibration(
        self, scores: Floats, outcome: Outcome, metrics: Metrics
    ) -> tuple[float, list[float]] | None:
        """A shift, after which the mean prediction is the mean outcome."""
        if (metrics["calibration_slope"].mean or 0) <= LEAST_SLOPE:
            return None
        observed, expected = (
            Continuous.of(outcome).values.mean(),
            self.predictions(scores)[0].mean(),
        )
        if not self.skewed:
            return 1, [float(observed - expected)]
        return (1, [float(np.log(observed / expected))]) if observed > 0 else None

    def shifted(self, shifts: list[float]) -> Self:
        if self.ceiling is None:
            return self
        return self.model_copy(update={"ceiling": self.ceiling + shifts[0]})
