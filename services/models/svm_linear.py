"""A linear support vector machine: squared hinge loss, each class against the rest."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from featpick.services.fitting.linear import PENALTY_MEANING, LinearRidge, Penalty, design_of
from featpick.services.fitting.shrinkage import prefix_widths
from featpick.services.models.base import Classifier, Models
from featpick.services.models.linear import linear_terms
from featpick.services.models.platt import Sigmoid
from featpick.services.models.predictors.terms import SumOfTerms
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.losses import SquaredHinge
from featpick.services.numerics.linear.prefixes import Fits, fit_prefixes
from featpick.services.preparation.rows import Rows, Training

# The scores are about half the log-odds, and the loss curves twice as much in them.
_FROM_LOGISTIC = 8


class SvmLinear(Classifier):
    title = "a linear support vector machine"
    meaning = "A support vector machine with a straight boundary"
    citation = "Cortes C, Vapnik V. Support-vector networks. Mach Learn 1995;20:273-297."
    preference = 3

    penalty: Penalty = Field(default="auto", description=PENALTY_MEANING)

    def settings(self, training: Training, device: str) -> dict[str, Floats]:
        return LinearRidge(self.penalty).settings(training, device)

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        columns = training.layout.columns(order)
        fits, design = _one_against_rest(training, LinearRidge(self.penalty), order, sizes, device)
        sigmoid = Sigmoid.fit(fits.scores(design), training.classes.labels, training.weights)

        def score(rows: Rows) -> Floats:
            return sigmoid.scores(fits.scores(design_of(rows, columns, device)))

        def predictor() -> SumOfTerms:
            coefficients = fits.coefficients[-1].astype(float) * sigmoid.slopes[-1]
            coefficients[:, :1] += sigmoid.intercepts[-1]
            terms = linear_terms(training, columns, coefficients)
            return terms.model_copy(update={"one_against_rest": len(coefficients) > 1})

        return Models(score=score, predictor=predictor, approximations=fits.approximations)


def _one_against_rest(
    training: Training, ridge: LinearRidge, order: Ints, sizes: Ints, device: str
) -> tuple[Fits, Design]:
    """Each class is solved alone: one that is separable takes twenty times the others' passes."""
    columns = ridge.columns(training, order)
    logistic = ridge.problem(training, columns, len(order), device)
    penalties = logistic.penalties * (_FROM_LOGISTIC if ridge.penalty == "auto" else 1)
    strengths = ridge.strength(sizes, ridge.shrinkage(training, device).pool)
    widths, fits = prefix_widths(columns.widths, sizes), []
    for label in range(training.classes.count) if training.classes.count > 2 else [1]:
        members = (training.classes.labels == label).astype(np.intp)
        loss = SquaredHinge(members, 2, training.weights, device)
        problem = replace(logistic, loss=loss, penalties=penalties)
        fits.append(fit_prefixes(problem, widths, None, strengths / strengths[-1]))
    coefficients = np.concatenate([fit.coefficients for fit in fits], axis=1)
    return Fits(coefficients, widths, all(fit.converged for fit in fits)), logistic.design
