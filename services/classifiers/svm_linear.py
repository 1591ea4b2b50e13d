"""A linear support vector machine: squared hinge loss, each class against the rest."""

from featpick.services.classifiers.base import Classifier, Models
from featpick.services.classifiers.calibration import Sigmoid
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.losses import SquaredHinge
from featpick.services.numerics.linear.prefixes import Problem, fit_prefixes
from featpick.services.preparation.design import design_of, prefix_widths, unit_penalties
from featpick.services.preparation.rows import Rows, Training


class SvmLinear(Classifier):
    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        columns = training.layout.columns(order)
        widths = prefix_widths(training.layout.widths[order], sizes)
        design = design_of(training, columns, device)
        loss = SquaredHinge(training.y, training.n_classes, training.weights, device)
        fits = fit_prefixes(Problem(design, loss, unit_penalties(design)), widths)
        sigmoid = Sigmoid.fit(fits.scores(design), training.y, training.weights)

        def score(rows: Rows) -> Floats:
            return sigmoid.scores(fits.scores(design_of(rows, columns, device)))

        return Models(score=score, approximations=fits.approximations)
