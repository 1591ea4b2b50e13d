"""Ridge regression on a smooth curve and a missing flag for each feature, and on any pairs."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from featpick.services.fitting.additive.basis import Basis
from featpick.services.fitting.additive.pairs import pair_settings, pairs_of
from featpick.services.fitting.additive.shrinkage import (
    additive_problem,
    shrinkage,
    shrinkage_settings,
)
from featpick.services.fitting.linear import prefix_widths
from featpick.services.models.base import Classifier, Models
from featpick.services.models.linear import linear_models
from featpick.services.models.predictors.terms import Product, Steps, SumOfTerms
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.prefixes import Anchor, fit_anchor, fit_prefixes
from featpick.services.preparation.rows import Training, once_per_fold
from featpick.services.spec.outcomes import EVERY_OUTCOME


class Additive(Classifier):
    title = "a penalised additive model"
    meaning = "A regression in which each feature's effect may curve"
    citation = "Hastie T, Tibshirani R. Generalized additive models. Stat Sci 1986;1:297-310."
    outcomes = EVERY_OUTCOME
    preference = 1
    sees_missingness: ClassVar[bool] = True

    missing_flags: bool = Field(
        default=True,
        description="Whether a gap gets a term of its own; if not, the model sees imputed "
        "values only.",
    )
    pairs: bool = Field(
        default=True,
        description="Whether to add the product of any interacting pair that the list holds.",
    )

    def settings(self, training: Training, device: str) -> dict[str, Floats]:
        found = pair_settings(training, self.missing_flags, device) if self.pairs else {}
        return shrinkage_settings(training, self.missing_flags, device) | found

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        pairs = pairs_of(training, self.missing_flags, device) if self.pairs else ()
        basis, anchor = Basis(training, order, self.missing_flags, pairs), None
        if not basis.pairs:  # a product's place depends on the order, so its fit is not shared
            ascending = np.sort(order)
            shared = Basis(training, ascending, self.missing_flags)
            anchor = _anchor(training, tuple(ascending.tolist()), self.missing_flags, device)
            anchor = anchor.of(np.append(0, shared.columns(np.searchsorted(ascending, order))))
        problem = additive_problem(training, basis, len(order), device)
        widths = prefix_widths(basis.widths, sizes)
        strengths = shrinkage(training, self.missing_flags, device).strength(sizes)
        fits = fit_prefixes(problem, widths, anchor, strengths / strengths[-1])
        return linear_models(
            fits, lambda rows: basis.design(rows, device), lambda fitted: _terms(basis, fitted)
        )


def _terms(basis: Basis, coefficients: Floats) -> SumOfTerms:
    terms = tuple(Steps.of(*table) for table in basis.tables(coefficients[:, 1:]))
    products = tuple(
        Product(first=Steps.of(*first), second=Steps.of(*second))
        for first, second in basis.pair_tables(coefficients[:, 1:])
    )
    return SumOfTerms(intercept=coefficients[:, 0].tolist(), terms=terms, products=products)


@once_per_fold
def _anchor(
    training: Training, features: tuple[int, ...], missing_flags: bool, device: str
) -> Anchor:
    """The widest model, fitted once for all the rankings that hold these features."""
    basis = Basis(training, np.array(features), missing_flags)
    problem = additive_problem(training, basis, len(features), device)
    shrunk = shrinkage(training, missing_flags, device)
    return fit_anchor(problem, shrunk.start(training, np.array(features), missing_flags))
