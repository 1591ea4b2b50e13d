"""Logistic regression with an L2 penalty; multinomial for three or more classes."""

from featpick.services.classifiers.base import Classifier, Models
from featpick.services.numerics.arrays import Ints
from featpick.services.numerics.linear.prefixes import fit_prefixes
from featpick.services.preparation.design import (
    design_of,
    logistic_anchor,
    logistic_problem,
    prefix_widths,
)
from featpick.services.preparation.rows import Training


class Logistic(Classifier):
    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        columns = training.layout.columns(order)
        widths = prefix_widths(training.layout.widths[order], sizes)
        anchor = logistic_anchor(training, columns, device)
        coefficients = fit_prefixes(logistic_problem(training, columns, device), widths, anchor)
        return Models(
            score=lambda rows: design_of(rows, columns, device).scores(coefficients, widths)
        )
