"""Every kind of predictor that a saved model can hold."""

from typing import Annotated

from pydantic import Field

from featpick.services.models.predictors.network import Perceptron
from featpick.services.models.predictors.points import SumOfPoints
from featpick.services.models.predictors.terms import SumOfTerms
from featpick.services.models.predictors.trees import SumOfTrees

Predictor = Annotated[
    SumOfTerms | SumOfPoints | SumOfTrees | Perceptron, Field(discriminator="kind")
]
