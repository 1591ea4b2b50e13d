"""A fitted `Recipe` as a record: how a saved model bounds, groups and imputes its features."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.common.records import Record
from featpick.services.models.predictors.base import Derived, Inputs
from featpick.services.models.predictors.terms import SumOfTerms
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.recipe import Recipe


class NumberRule(Record):
    """A value is kept from `low` to `high`, and a gap takes `fill`."""

    kind: Literal["number"] = "number"
    low: float
    high: float
    fill: float


class CategoryRule(Record):
    """Each level belongs to a group; the rare ones share one."""

    kind: Literal["category"] = "category"
    groups: tuple[NonNegativeInt, ...]  # by level
    other: NonNegativeInt  # the group of a level that the model does not name
    fill: NonNegativeInt  # the group of a gap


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
        start, stop, _ = rows.indices(matrix.n_rows)
        table, (bounds, starts, groups) = np.ascontiguousarray(matrix.values.T), self._arrays.value
        values = np.empty((len(self.rules), stop - start))
        missing = np.zeros(values.shape, bool)
        _prepare(table, start, bounds, starts, groups, values, missing)
        if len(table) < len(values):
            values[len(table) :] = matrix.codes[rows].T.toarray()
        inputs = Inputs(values, missing)
        for imputation in self.imputations:
            if any(missing[feature].any() for feature in imputation.features):
                guesses = imputation.regression.scores(inputs)
                for feature, guess in zip(imputation.features, guesses, strict=True):
                    values[feature, missing[feature]] = guess[missing[feature]].clip(
                        *bounds[feature, :2]
                    )
        return inputs

    @cached_property
    def _arrays(self) -> Derived[tuple[Floats, Ints, Floats]]:
        """Each feature's low, high and fill; and the categories' groups, each after its `other`."""
        bounds, starts, groups = np.zeros((len(self.rules), 3)), [0], list[int]()
        for own, rule in zip(bounds, self.rules, strict=True):
            if isinstance(rule, CategoryRule):
                own[:] = -1, len(rule.groups) - 1, rule.fill
                groups += [rule.other, *rule.groups]
            else:
                own[:] = rule.low, rule.high, rule.fill
            starts.append(len(groups))
        return Derived((bounds, np.array(starts), np.array(groups, float)))


@kernel
def _prepare(
    table: Floats,
    first: int,
    bounds: Floats,
    starts: Ints,
    groups: Floats,
    values: Floats,
    missing: Bools,
) -> None:
    """Fill `values` and `missing` from the (features, rows) `table`, from its row `first` on."""
    for feature in range(len(table)):
        (low, high, fill), column, own = bounds[feature], table[feature, first:], values[feature]
        for row in range(len(own)):
            missing[feature, row] = np.isnan(column[row])
            own[row] = fill if np.isnan(column[row]) else min(max(column[row], low), high)
        if starts[feature] < starts[feature + 1]:
            for row in range(len(own)):
                if not missing[feature, row]:
                    own[row] = groups[starts[feature] + 1 + int(own[row])]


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
