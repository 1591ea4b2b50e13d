"""A model that adds up one term for each feature: linear, additive and naive Bayes models."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from featpick.services.common.records import Record
from featpick.services.models.predictors.base import BasePredictor, Derived, Inputs, Scores
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Kind, Layout


class Polynomial(Record):
    """`linear * (x - centre) + square * (x - centre) ** 2`."""

    kind: Literal["polynomial"] = "polynomial"
    feature: NonNegativeInt
    centre: float = 0
    linear: Scores
    square: Scores | None = None

    def values(self, inputs: Inputs) -> Floats:
        x = inputs.values[self.feature] - self.centre
        slopes = np.array(self.linear)[:, None]
        found: Floats = x * (slopes + np.array(self.square)[:, None] * x if self.square else slopes)
        return found


class Steps(Record):
    """A score for each band. A value on a cut is in the band above it."""

    kind: Literal["steps"] = "steps"
    feature: NonNegativeInt
    cuts: tuple[float, ...]
    scores: tuple[Scores, ...]
    missing: Scores | None = None  # None: a gap scores as the value that is imputed

    @classmethod
    def by_group(cls, feature: int, scores: Floats, missing: Floats | None = None) -> Self:
        """A category's term, from (outputs, groups) `scores`."""
        return cls.of(feature, np.arange(1, scores.shape[1]) - 0.5, scores, missing)

    @classmethod
    def of(cls, feature: int, cuts: Floats, scores: Floats, missing: Floats | None = None) -> Self:
        """From (outputs, bands) `scores`."""
        return cls(
            feature=feature,
            cuts=cuts.tolist(),
            scores=scores.T.tolist(),
            missing=None if missing is None else missing.tolist(),
        )

    @model_validator(mode="after")
    def _has_a_score_for_each_band(self) -> Self:
        if len(self.scores) != len(self.cuts) + 1 or list(self.cuts) != sorted(self.cuts):
            raise ValueError("the cuts must rise, and each band needs its scores")
        return self

    def values(self, inputs: Inputs) -> Floats:
        cuts, table = self._arrays.value
        bands = cuts.searchsorted(inputs.values[self.feature], "right")
        if self.missing:
            bands[inputs.missing[self.feature]] = len(self.scores)
        return table.take(bands, axis=1)

    @cached_property
    def _arrays(self) -> Derived[tuple[Floats, Floats]]:
        table = np.array([*self.scores, self.missing or self.scores[0]])
        return Derived((np.array(self.cuts), table.T.copy()))


Term = Annotated[Polynomial | Steps, Field(discriminator="kind")]


class Product(Record):
    """The term of two features whose effects depend on each other."""

    first: Steps
    second: Steps

    def values(self, inputs: Inputs) -> Floats:
        product: Floats = self.first.values(inputs) * self.second.values(inputs)
        return product


class SumOfTerms(BasePredictor):
    kind: Literal["terms"] = "terms"
    intercept: Scores
    terms: tuple[Term, ...] = ()
    products: tuple[Product, ...] = Field((), exclude_if=lambda products: not products)
    # Each sum is one class's log-odds against the rest, and the score is the log of that risk.
    one_against_rest: bool = False

    @classmethod
    def linear(cls, layout: Layout, columns: Ints, intercept: Floats, slopes: Floats) -> Self:
        """From the (outputs, columns) `slopes` of a fold's standardised `columns`."""
        slopes, centres = slopes / layout.scale[columns], layout.centre[columns]
        owners = layout.owners[columns]
        is_number = layout.kinds[owners] == Kind.NUMERIC
        intercept = intercept - slopes[:, ~is_number] @ centres[~is_number]
        terms: list[Term] = []
        for feature in dict.fromkeys(owners.tolist()):
            own = np.flatnonzero(owners == feature)
            if layout.kinds[feature] == Kind.CATEGORICAL:
                terms.append(Steps.by_group(feature, slopes[:, own]))
            else:
                centre, linear = centres[own[0]] * is_number[own[0]], slopes[:, own[0]].tolist()
                terms.append(Polynomial(feature=feature, centre=centre, linear=linear))
        return cls(intercept=intercept.tolist(), terms=tuple(terms))

    def scores(self, inputs: Inputs) -> Floats:
        total = np.tile(np.array(self.intercept)[:, None], len(inputs))
        for term in self.terms:
            total += term.values(inputs)
        for product in self.products:
            total += product.values(inputs)
        return -np.logaddexp(0, -total) if self.one_against_rest else total

    def features(self) -> set[int]:
        paired = {term.feature for each in self.products for term in (each.first, each.second)}
        return {term.feature for term in self.terms} | paired
