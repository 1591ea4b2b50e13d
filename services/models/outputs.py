"""From a number for each class to the scores that `Models` promises."""

import numpy as np

from featpick.services.numerics.arrays import Floats
from featpick.services.preparation.rows import Training


def as_outputs(log_risks: Floats) -> Floats:
    """From log-risks, up to a constant, with classes on the first axis."""
    return log_risks[1:] - log_risks[:1] if len(log_risks) == 2 else log_risks


def stacked(scores: list[Floats]) -> Floats:
    """From each model's (outputs, rows)."""
    return np.array(scores, np.float32, order="C")


def row_weights(training: Training) -> Floats:
    return np.ones(len(training)) if training.weights is None else training.weights.astype(float)
