"""A model that adds up one term for each feature: linear, additive and naive Bayes models."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from featpick.services.common.records import Record
from featpick.services.models.predictors.base import BasePredictor, Derived, Inputs, Scores
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Kind, Layout


class Polynomial(Record):
    """`linear * (x - centre) + square * (x - centre) ** 2`."""

    kind: Literal["polynomial"] = "polynomial"
    feature: NonNegativeInt
    centre: float = 0
    linear: Scores
    square: Scores | None = None

    def values(self, inputs: Inputs) -> Floats:
        return TermTable.of([self], len(self.linear)).sums(inputs)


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
        return TermTable.of([self], len(self.scores[0])).sums(inputs)


Term = Annotated[Polynomial | Steps, Field(discriminator="kind")]


class TermTable(NamedTuple):
    """Terms as arrays, so that one compiled loop adds them up, for one row or a million."""

    features: Ints
    starts: (
        Ints  # term j has bands starts[j] to starts[j + 1], the last for gaps; a polynomial none
    )
    scores_gaps: Bools
    cuts: Floats  # by band: where it begins
    scores: Floats  # (outputs, bands)
    polynomials: Floats  # (terms, 3, outputs): the centre, and the linear and square coefficients

    @classmethod
    def of(cls, terms: Sequence[Polynomial | Steps], outputs: int) -> "TermTable":
        """Raises ValueError unless every term has a score for each output."""
        polynomials, scores_gaps = np.zeros((len(terms), 3, outputs)), np.zeros(len(terms), bool)
        starts, cuts, scores = [0], list[float](), list[Scores]()
        for at, term in enumerate(terms):
            if isinstance(term, Steps):
                cuts += [-np.inf, *term.cuts, np.inf]
                scores += [*term.scores, term.missing or term.scores[0]]
                scores_gaps[at] = bool(term.missing)
            else:
                polynomials[at] = (
                    (term.centre,) * outputs,
                    term.linear,
                    term.square or (0,) * outputs,
                )
            starts.append(len(cuts))
        features = np.array([term.feature for term in terms], np.intp)
        table = np.array(scores, float).reshape(len(cuts), outputs).T.copy()
        return cls(
            features, np.array(starts), scores_gaps, np.array(cuts, float), table, polynomials
        )

    def sums(self, inputs: Inputs) -> Floats:
        """(outputs, rows)."""
        total = np.zeros((len(self.scores), len(inputs)))
        _add_terms(*self, inputs.values, inputs.missing, total)
        return total


@kernel
def _add_terms(
    features: Ints,
    starts: Ints,
    scores_gaps: Bools,
    cuts: Floats,
    scores: Floats,
    polynomials: Floats,
    values: Floats,
    missing: Bools,
    total: Floats,
) -> None:
    bands = np.empty(total.shape[1], np.intp)
    for term in range(len(features)):
        if features[term] >= len(values):
            raise IndexError("a term is of a feature that the inputs lack")
        x, gaps, last = values[features[term]], missing[features[term]], starts[term + 1] - 1
        if last < starts[term]:
            for output in range(len(total)):
                centre, linear, square = polynomials[term, :, output]
                for row in range(len(x)):
                    total[output, row] += (x[row] - centre) * (linear + square * (x[row] - centre))
            continue
        # A binary search, taken a step at a time over all rows so that the steps overlap.
        bands[:], count = starts[term], last - starts[term]
        while count > 1:
            half = count // 2
            for row in range(len(x)):
                bands[row] += half * (x[row] >= cuts[np.uintp(bands[row] + half)])
            count -= half
        for output in range(len(total)):
            for row in range(len(x)):
                band = last if gaps[row] & scores_gaps[term] else bands[row]
                total[output, row] += scores[output, np.uintp(band)]


class Product(Record):
    """The term of two features whose effects depend on each other."""

    first: Steps
    second: Steps

    def values(self, inputs: Inputs) -> Floats:
        first, second = self._tables.value
        product: Floats = first.sums(inputs) * second.sums(inputs)
        return product

    @cached_property
    def _tables(self) -> Derived[list[TermTable]]:
        return Derived(
            [TermTable.of([each], len(each.scores[0])) for each in (self.first, self.second)]
        )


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
        table, intercept = self._arrays.value
        total = table.sums(inputs) + intercept
        for product in self.products:
            total += product.values(inputs)
        return -np.logaddexp(0, -total) if self.one_against_rest else total

    def features(self) -> set[int]:
        paired = {term.feature for each in self.products for term in (each.first, each.second)}
        return {term.feature for term in self.terms} | paired

    @cached_property
    def _arrays(self) -> Derived[tuple[TermTable, Floats]]:
        table = TermTable.of(self.terms, len(self.intercept))
        return Derived((table, np.array(self.intercept)[:, None]))
