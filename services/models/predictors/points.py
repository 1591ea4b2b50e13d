"""A score card as a predictor: whole-number points, whose total gives the score."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from featpick.services.models.predictors.base import BasePredictor, Derived, Inputs
from featpick.services.models.predictors.terms import Steps, TermTable
from featpick.services.numerics.arrays import Floats


class SumOfPoints(BasePredictor):
    """The score is `intercept + per_point * total`.

    With competing events, their log hazard is a second score: `competing_per_point * total`.
    """

    kind: Literal["points"] = "points"
    intercept: float
    per_point: float
    competing_per_point: float | None = Field(None, exclude_if=lambda given: given is None)
    terms: tuple[Steps, ...]

    @model_validator(mode="after")
    def _points_are_whole(self) -> Self:
        for term in self.terms:
            for (points,) in (*term.scores, term.missing or (0.0,)):
                if not (points.is_integer() and 0 <= points <= 100):
                    raise ValueError("points are whole numbers from 0 to 100")
        return self

    def totals(self, inputs: Inputs) -> Floats:
        """(1, rows)."""
        return self._table.value.sums(inputs)

    @cached_property
    def _table(self) -> Derived[TermTable]:
        return Derived(TermTable.of(self.terms, 1))

    def scores(self, inputs: Inputs) -> Floats:
        return self.scores_of(self.totals(inputs))

    def scores_of(self, totals: Floats) -> Floats:
        """From (1, rows) totals to (outputs, rows)."""
        return np.vstack([intercept + slope * totals for intercept, slope in self.lines])

    @property
    def lines(self) -> list[tuple[float, float]]:
        """Each score's intercept and slope in the total."""
        competing = [] if self.competing_per_point is None else [(0.0, self.competing_per_point)]
        return [(self.intercept, self.per_point), *competing]

    def features(self) -> set[int]:
        return {term.feature for term in self.terms}
