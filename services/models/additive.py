"""Ridge regression on a smooth curve and a missing flag for each feature, and on any pairs."""

from typing import ClassVar

from pydantic import Field

from featpick.services.fitting.additive.basis import Basis
from featpick.services.fitting.additive.model import AdditiveRidge
from featpick.services.fitting.additive.pairs import pair_settings, pairs_of
from featpick.services.models.base import Classifier, Models
from featpick.services.models.linear import linear_models
from featpick.services.models.predictors.terms import Product, Steps, SumOfTerms
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Training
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
        return AdditiveRidge(self.missing_flags).settings(training, device) | found

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        pairs = pairs_of(training, self.missing_flags, device) if self.pairs else ()
        ridge = AdditiveRidge(self.missing_flags)
        basis = Basis(training, order, self.missing_flags, pairs)
        # A product's place depends on the order, so a fit with one is not shared.
        anchor = None if basis.pairs else ridge.anchor(training, order, device)
        fits = ridge.fit(training, basis, sizes, anchor, device)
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
