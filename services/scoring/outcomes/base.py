"""What every kind of outcome tells the code that predicts, exports, validates and recalibrates."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

from featpick.services.common.records import Record
from featpick.services.metrics.predictions import Link, Predictions
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.outcomes.base import Outcome
from featpick.services.results.estimates import Metrics
from featpick.services.spec.fields import Spec

PREDICTION = "prediction"
_DECIMALS = 4
LEAST_SLOPE = 0.05  # with a lower calibration slope, the scores no longer rank the rows


class BaseTarget(Record):
    """What a model predicts, and the step from its (outputs, rows) scores to that."""

    predicts_risks: ClassVar[bool] = True
    scores_are_log_odds: ClassVar[bool] = False  # each of a class, so they are read together

    @classmethod
    @abstractmethod
    def of(cls, outcome: Outcome, link: Link, spec: Spec) -> Self:
        """For scores to which the lone model's `link.scaling()` has been applied."""

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The name of each row of `predictions`."""

    @property
    @abstractmethod
    def outputs(self) -> list[str]:
        """What each score is about."""

    @abstractmethod
    def predictions(self, scores: Floats) -> Floats:
        """(columns, rows)."""

    @abstractmethod
    def sql(self, scores: list[str]) -> list[str]:
        """The leading `predictions` in SQL, from the names of the columns that hold the scores."""

    @abstractmethod
    def for_scorer(self, scores: Floats, threshold: float | None) -> Predictions:
        """The predictions in the form that the outcome's `Scorer` measures."""

    @abstractmethod
    def empty_outcome(self) -> Outcome:
        """The training outcome without its rows, for new data to be read like it."""

    @abstractmethod
    def recalibration(
        self, scores: Floats, outcome: Outcome, metrics: Metrics
    ) -> tuple[float, list[float]] | None:
        """The slope and shifts that fit the scores to rows that gave `metrics`, if any do."""

    def shifted(self, shifts: list[float]) -> Self:
        """The target of a model whose scores have been moved by `shifts`."""
        return self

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


def bounded_exp(expression: str, limit: int = 600) -> str:
    """EXP in SQL. Postgres raises an error where it would overflow or underflow."""
    return (
        f"EXP(CASE WHEN {expression} > {limit} THEN {limit} "
        f"WHEN {expression} < -{limit} THEN -{limit} "
        f"ELSE {expression} END)"
    )
