"""Logistic regression with an L2 penalty; multinomial for three or more classes."""

from featpick.services.classifiers.base import Classifier, Models
from featpick.services.numerics.arrays import Ints
from featpick.services.preparation.design import logistic_prefixes
from featpick.services.preparation.rows import Training


class Logistic(Classifier):
    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        return Models(score=logistic_prefixes(training, order, sizes, device))
