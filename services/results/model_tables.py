"""The final model in tables that people read: its effects, equation and score card."""

from typing import Literal

from pydantic import Field

from featpick.services.common.records import Record
from featpick.services.results.optional_fields import if_given

NOT_RECORDED = "not recorded"
CODE_LEVELS = ("absent", "present")


class Effect(Record):
    """How the score differs between two patients who differ in one feature, with its 95% interval.

    The score is a log-odds, a log-hazard, or a continuous outcome's value or its logarithm.
    """

    feature: str
    label: str  # a value, a level, or "not recorded"
    reference: str  # what it is compared with
    outcome: str | None = None  # of three or more classes, the one compared with the first
    mean: float
    low: float
    high: float


class Band(Record):
    """A number from `at_least` to just under `below`, or some of a category's `levels`."""

    label: str
    points: int
    at_least: float | None = None
    below: float | None = None
    levels: list[str] = Field(default_factory=list)
    other_levels: bool = False  # whether it also holds any level that no band names


class CardFeature(Record):
    feature: str
    unit: str | None = None
    bands: list[Band]
    not_recorded: int | None  # the points for a gap; null for a code, which is absent instead


class CardTotal(Record):
    total: int
    risk: float


class ScoreCard(Record):
    outcome: str  # the class whose risk it gives, or the event whose risk by the horizon
    features: list[CardFeature]
    risks: list[CardTotal]  # for every total from 0
    positive_from: int | None  # the lowest total that reaches the model's threshold


class EffectPoint(Record):
    """The model's score, against the average patient, at a value or level of one feature."""

    label: str
    value: float | None  # null for a level or "not recorded"
    # By class; only the positive class if there are two.
    log_odds: dict[str, float] = Field(default_factory=dict, exclude_if=lambda given: not given)
    # For other outcomes: the log hazard ratio, the difference in the expected value or, if the
    # outcome is skewed, the log of its ratio.
    change: float | None = if_given()

    @property
    def size(self) -> float:
        return max(map(abs, [self.change or 0, *self.log_odds.values()]))


Scores = list[float]  # one for each of an equation's outcomes


class Term(Record):
    """What one feature adds to the score: a number by its `knots`, anything else by its `levels`.

    Between two knots the score is interpolated, and beyond the last it stays the same.
    """

    feature: str
    knots: list[tuple[float, Scores]]
    levels: dict[str, Scores]
    other: Scores | None  # of a value that no knot or level covers
    not_recorded: Scores | None  # null for a code, which is absent instead


class Equation(Record):
    """The final model, preparation included, as an intercept and a term for each feature.

    Their sum is a score on `scale`, for each of `outcomes`:

    - log_odds: of the one class; with several, the sums' softmax gives the risks.
    - log_hazard: the log of the cumulative hazard at the horizon, so the risk is
      1 - exp(-exp(sum)). With competing events, see `baseline`.
    - value: the expected value.
    - log_value: its logarithm, which is cut at `ceiling`.
    """

    scale: Literal["log_odds", "log_hazard", "value", "log_value"] = "log_odds"
    # For each period up to the horizon, the hazards of the event and of the competing events,
    # which exp(sum) multiplies. docs/reference/outcomes.md gives the risk that follows.
    baseline: list[list[float]] | None = if_given()
    ceiling: float | None = if_given()
    outcomes: list[str]
    intercept: Scores
    terms: list[Term]
    risk_error: float  # the mean absolute difference from the fitted model's predictions
