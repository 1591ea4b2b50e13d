"""A fitted `Recipe` as a record: how a saved model bounds, groups and imputes its features."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.common.records import Record
from featpick.services.models.predictors.base import Inputs
from featpick.services.models.predictors.terms import SumOfTerms
from featpick.services.numerics.arrays import Bools, Floats
from featpick.services.preparation.recipe import Recipe


class NumberRule(Record):
    """A value is kept from `low` to `high`, and a gap takes `fill`."""

    kind: Literal["number"] = "number"
    low: float
    high: float
    fill: float

    def apply(self, column: Floats, gaps: Bools) -> Floats:
        return np.where(gaps, self.fill, column.clip(self.low, self.high))


class CategoryRule(Record):
    """Each level belongs to a group; the rare ones share one."""

    kind: Literal["category"] = "category"
    groups: tuple[NonNegativeInt, ...]  # by level
    other: NonNegativeInt  # the group of a level that the model does not name
    fill: NonNegativeInt  # the group of a gap

    def apply(self, column: Floats, gaps: Bools) -> Floats:
        table = np.array([*self.groups, self.fill, self.other], float)
        return table.take(np.where(gaps, -2, column).astype(np.intp))


Rule = Annotated[NumberRule | CategoryRule, Field(discriminator="kind")]


class Imputation(Record):
    """Replaces the fill of some numbers with a regression on the other features."""

    features: tuple[NonNegativeInt, ...]
    regression: SumOfTerms  # with an output for each of `features`


class Preparation(Record):
    rules: tuple[Rule, ...]  # by feature
    imputations: tuple[Imputation, ...] = ()  # in the order that they are applied

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        encoding, numeric = recipe.encoding, recipe.encoding.numeric
        rules: list[Rule] = [NumberRule(low=0, high=1, fill=0)] * len(encoding.layout.names)
        for at, feature in enumerate(numeric.features.tolist()):
            low, high, fill = numeric.low[at], numeric.high[at], numeric.fill[at]
            rules[feature] = NumberRule(low=low, high=high, fill=fill)
        for feature, rule in encoding.categorical.items():
            *groups, other = rule.slots.tolist()
            rules[feature] = CategoryRule(groups=groups, other=other, fill=rule.usual)
        return cls(rules=tuple(rules), imputations=tuple(_imputations(recipe)))

    def apply(self, matrix: FeatureMatrix, rows: slice) -> Inputs:
        table = matrix.values[rows].T
        values = np.empty((len(self.rules), table.shape[1]))
        missing = np.zeros(values.shape, bool)
        for feature, (column, rule) in enumerate(zip(table, self.rules, strict=False)):
            values[feature] = rule.apply(column, np.isnan(column, out=missing[feature]))
        if len(table) < len(values):
            values[len(table) :] = matrix.codes[rows].T.toarray()
        inputs = Inputs(values, missing)
        for imputation in self.imputations:
            guesses = imputation.regression.scores(inputs)
            for feature, guess in zip(imputation.features, guesses, strict=True):
                gaps = missing[feature]
                values[feature, gaps] = self.rules[feature].apply(guess[gaps], ~gaps[gaps])
        return inputs


def _imputations(recipe: Recipe) -> list[Imputation]:
    """The chained equations, moved from standardised columns to the features' own units."""
    if not recipe.refill:
        return []
    layout = recipe.encoding.layout
    columns = np.arange(len(recipe.refill.shift))[recipe.refill.columns]
    found = []
    for equation in recipe.refill.imputer.equations:
        targets = columns[equation.targets]
        coefficients = equation.coefficients * layout.scale[targets]
        intercept = coefficients[-1] + layout.centre[targets]
        regression = SumOfTerms.linear(layout, columns, intercept, coefficients[:-1].T)
        found.append(Imputation(features=layout.owners[targets].tolist(), regression=regression))
    return found
