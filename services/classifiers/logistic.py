"""Logistic regression with an L2 penalty; multinomial for three or more classes."""

from featpick.services.classifiers.base import Classifier, Models
from featpick.services.numerics.arrays import Ints
from featpick.services.preparation.design import design_of, logistic_fits
from featpick.services.preparation.rows import Training


class Logistic(Classifier):
    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        fits, columns = (
            logistic_fits(training, order, sizes, device),
            training.layout.columns(order),
        )
        return Models(
            score=lambda rows: fits.scores(design_of(rows, columns, device)),
            approximations=fits.approximations,
        )
