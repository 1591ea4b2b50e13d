"""Ridge logistic regression on a smooth curve and a missing flag for each feature."""

from typing import ClassVar

from featpick.services.classifiers.base import Classifier, Models
from featpick.services.numerics.arrays import Ints
from featpick.services.numerics.linear.losses import log_loss
from featpick.services.numerics.linear.prefixes import Problem, fit_prefixes
from featpick.services.preparation.basis import Basis
from featpick.services.preparation.design import prefix_widths
from featpick.services.preparation.rows import Training
from featpick.services.preparation.shrinkage import shrinkage


class Additive(Classifier):
    sees_missingness: ClassVar[bool] = True

    missing_flags: bool = True

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        basis = Basis(training, order, self.missing_flags)
        shrunk = shrinkage(training, self.missing_flags, device)
        loss = log_loss(training.y, training.n_classes, training.weights, device)
        problem = Problem(basis.design(training, device), loss, shrunk.penalties(basis))
        widths = prefix_widths(basis.widths, sizes)
        coefficients = fit_prefixes(problem, widths, strengths=shrunk.strengths(sizes))
        return Models(score=lambda rows: basis.design(rows, device).scores(coefficients, widths))
