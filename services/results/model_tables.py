"""The final model in tables that people read: its effects, and its score card."""

from pydantic import Field

from featpick.services.common.records import Record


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
