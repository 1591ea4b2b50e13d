"""Logistic regression with an L2 penalty; multinomial for three or more classes."""

from pydantic import Field

from featpick.services.fitting.linear import PENALTY_MEANING, LinearRidge, Penalty, design_of
from featpick.services.models.base import Classifier, Models
from featpick.services.models.linear import linear_models, linear_terms
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Training


class Logistic(Classifier):
    title = "L2-penalised logistic regression"
    meaning = "Logistic regression"
    citation = (
        "le Cessie S, van Houwelingen JC. Ridge estimators in logistic regression. Appl Stat "
        "1992;41:191-201."
    )
    preference = 2

    penalty: Penalty = Field(default="auto", description=PENALTY_MEANING)

    def settings(self, training: Training, device: str) -> dict[str, Floats]:
        return LinearRidge(self.penalty).settings(training, device)

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        fits = LinearRidge(self.penalty).prefixes(training, order, sizes, device)
        columns = training.layout.columns(order)
        return linear_models(
            fits,
            lambda rows: design_of(rows, columns, device),
            lambda coefficients: linear_terms(training, columns, coefficients),
        )
