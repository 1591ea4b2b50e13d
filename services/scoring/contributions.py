"""How far each feature moves a row's scores from those of the typical patient.

These are baseline Shapley values (Sundararajan M, Najmi A. The many Shapley values for model
explanation. Proc ICML 2020). They are exact for a sum of terms. For trees and networks they average
a fixed set of orders of the features, and still add up to the row's score less the typical one.
"""

from itertools import permutations

import numpy as np

from featpick.services.models.predictors.base import Inputs
from featpick.services.models.predictors.points import SumOfPoints
from featpick.services.models.predictors.terms import SumOfTerms
from featpick.services.numerics.arrays import Floats
from featpick.services.scoring.final_model import FinalModel

_ORDERS = 4  # each is also taken in reverse


def contributions(model: FinalModel, inputs: Inputs) -> Floats:
    """(features, outputs, rows), on the scale of the scores."""
    predictor, typical = model.predictor, model.typical
    found: Floats = np.zeros((len(inputs.values), len(model.calibration.shifts), len(inputs)))
    if isinstance(predictor, SumOfTerms) and not predictor.one_against_rest:
        for term in predictor.terms:
            found[term.feature] += term.values(inputs) - term.values(typical)
        for product in predictor.products:
            for own, other in permutations((product.first, product.second)):
                midway = (other.values(inputs) + other.values(typical)) / 2
                found[own.feature] += (own.values(inputs) - own.values(typical)) * midway
        found *= model.calibration.slope
        return found
    if isinstance(predictor, SumOfPoints):
        for band in predictor.terms:
            found[band.feature] += band.values(inputs) - band.values(typical)
        found *= np.array(predictor.lines)[:, 1:] * model.calibration.slope
        return found
    rng = np.random.default_rng(0)
    orders = [rng.permutation(sorted(predictor.features())) for _ in range(_ORDERS)]
    for order in [*orders, *(order[::-1] for order in orders)]:
        mixed = Inputs(typical.values.repeat(len(inputs), axis=1), np.zeros_like(inputs.missing))
        before = model.scores_of(typical)
        for feature in order:
            mixed.values[feature] = inputs.values[feature]
            mixed.missing[feature] = inputs.missing[feature]
            after = model.scores_of(mixed)
            found[feature] += (after - before) / (2 * _ORDERS)
            before = after
    return found
