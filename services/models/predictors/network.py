"""A fitted multilayer perceptron, which NumPy alone can run."""

from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from featpick.services.common.records import Record
from featpick.services.models.predictors.base import BasePredictor, Column, Derived, Inputs
from featpick.services.numerics.arrays import Floats

SELU = 1.6732632423543772, 1.0507009873554805  # its alpha and scale
_CACHED_ROWS = 1024


class Standardised(Column):
    """`(x - centre) / scale`, kept within `limit` of 0."""

    centre: float
    scale: PositiveFloat
    limit: PositiveFloat


class Layer(Record):
    weights: tuple[tuple[float, ...], ...]  # (outputs, inputs)
    biases: tuple[float, ...]


class Perceptron(BasePredictor):
    """Dense layers with SELU between them."""

    kind: Literal["network"] = "network"
    columns: tuple[Standardised, ...]
    layers: tuple[Layer, ...] = Field(min_length=1)

    def scores(self, inputs: Inputs) -> Floats:
        x = np.array(
            [
                ((each.values(inputs) - each.centre) / each.scale).clip(-each.limit, each.limit)
                for each in self.columns
            ]
        )
        starts = range(0, len(inputs), _CACHED_ROWS)
        return np.hstack([self._forward(x[:, start : start + _CACHED_ROWS]) for start in starts])

    def features(self) -> set[int]:
        return {column.feature for column in self.columns}

    def _forward(self, x: Floats) -> Floats:
        alpha, scale = SELU
        for depth, (weights, biases) in enumerate(self._arrays.value):
            if depth:
                x = scale * (np.maximum(x, 0) + alpha * (np.exp(np.minimum(x, 0)) - 1))
            x = weights @ x + biases
        return x

    @cached_property
    def _arrays(self) -> Derived[list[tuple[Floats, Floats]]]:
        return Derived(
            [(np.array(each.weights), np.array(each.biases)[:, None]) for each in self.layers]
        )
