"""What a saved model predicts, and the step from its scores to `prediction`, by outcome kind."""

from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.special import expit, softmax

from featpick.services.common.records import Record
from featpick.services.metrics.continuous.link import Intervals, OwnScale
from featpick.services.metrics.predictions import Link
from featpick.services.metrics.survival.link import BaselineHazards, absolute_risks
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.outcomes.survival import Survival
from featpick.services.spec.fields import Spec

PREDICTION = "prediction"
_DECIMALS = 4


class _Target(Record):
    @property
    def decimals(self) -> int:
        """The decimal places that a score is worth."""
        return _DECIMALS

    def equation_fields(self) -> dict[str, Any]:
        """What an `Equation` needs to turn its scores into predictions."""
        return {}

    def calls(
        self, predictions: Floats, threshold: float | None
    ) -> tuple[Ints, tuple[str, ...]] | None:
        """The class that each row is called, as a number, and the classes' names, if any."""
        return None


class ClassTarget(_Target):
    """With two classes the one score is the second's log-odds; with more, softmax gives risks."""

    kind: Literal["classes"] = "classes"
    classes: tuple[str, ...] = Field(min_length=2)

    @property
    def columns(self) -> list[str]:
        """The name of each prediction, of which there is one for each score."""
        if len(self.classes) == 2:
            return [PREDICTION]
        return [f"{PREDICTION}_{name}" for name in self.classes]

    @property
    def outputs(self) -> list[str]:
        """What each score is about."""
        return list(self.classes[1:] if len(self.classes) == 2 else self.classes)

    def predictions(self, scores: Floats) -> Floats:
        """From (outputs, rows) scores, in the same shape."""
        risks: Floats = expit(scores) if len(scores) == 1 else softmax(scores, axis=0)
        return risks

    def sql(self, scores: list[str]) -> list[str]:
        """`predictions` in SQL, from the names of the columns that hold the scores."""
        others = [["0"]] if len(scores) == 1 else [[s for s in scores if s != x] for x in scores]
        return [
            f"1 / (1 + {' + '.join(bounded_exp(f'{other} - {own}') for other in rest)})"
            for own, rest in zip(scores, others, strict=True)
        ]

    def calls(self, predictions: Floats, threshold: float | None) -> tuple[Ints, tuple[str, ...]]:
        if len(predictions) > 1:
            return predictions.argmax(axis=0), self.classes
        return (predictions[0] >= (threshold or 0)).astype(np.intp), self.classes


class SurvivalTarget(_Target):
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


class ContinuousTarget(_Target):
    """`prediction` is the expected value, and the other two columns its 95% interval.

    The score is that value or, if the outcome is `skewed`, its logarithm, cut at `ceiling`.
    """

    kind: Literal["continuous"] = "continuous"
    skewed: bool
    ceiling: float | None
    intervals: Intervals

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
        return _DECIMALS - (0 if self.skewed else int(np.floor(np.log10(width or 1))))

    def equation_fields(self) -> dict[str, Any]:
        ceiling = self.ceiling and round(self.ceiling, 2)
        return {"scale": "log_value" if self.skewed else "value", "ceiling": ceiling}


Target = Annotated[ClassTarget | SurvivalTarget | ContinuousTarget, Field(discriminator="kind")]


def target_of(outcome: Outcome, link: Link, spec: Spec) -> Target:
    """For scores to which the lone model's `link.scaling()` has been applied."""
    slope, shifts = link.scaling()
    if isinstance(link, BaselineHazards):
        survival, log_hazards = Survival.of(outcome), link.log_hazards[0].copy()
        log_hazards[: link.outputs] -= shifts[:, None]
        return SurvivalTarget(
            follow_up=str(spec.follow_up),
            event=survival.event,
            competing=survival.competing,
            horizon=survival.horizon,
            unit=survival.unit,
            models_competing=survival.models_competing,
            baseline=np.exp(log_hazards).T.tolist(),
        )
    if isinstance(link, OwnScale):
        assert link.intervals
        ceiling = None if link.ceilings is None else slope * link.ceilings.item() + shifts.item()
        return ContinuousTarget(skewed=link.skewed, ceiling=ceiling, intervals=link.intervals)
    return ClassTarget(classes=Classes.of(outcome).names)


def bounded_exp(expression: str, limit: int = 600) -> str:
    """EXP in SQL. Postgres raises an error where it would overflow or underflow."""
    return (
        f"EXP(CASE WHEN {expression} > {limit} THEN {limit} "
        f"WHEN {expression} < -{limit} THEN -{limit} "
        f"ELSE {expression} END)"
    )
