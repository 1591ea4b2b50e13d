"""SELU layers that can be shown any of several prefixes of their inputs.

Gradients are written out: on layers this small, recording a graph costs more than the arithmetic.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import prod
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import selu

from featpick.services.models.predictors.network import SELU, Layer
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.layers import tensor

_CACHED_ROWS = 2048
_GPU_ROWS = 65_536


@dataclass(frozen=True)
class Network:
    stops: list[int]  # the number of inputs in each prefix
    shapes: list[tuple[int, int]]  # each layer's inputs and outputs
    parameters: Tensor  # flat; `weights`, `biases` and `cues` are views of it
    visible: Tensor  # (prefixes, inputs), zeros and ones
    cued: Tensor  # (prefixes, prefixes - 1), the share of each cue in each prefix

    @classmethod
    def drawn(cls, stops: Ints, widths: list[int], rng: np.random.Generator, device: str) -> Self:
        """`widths` are the hidden layers' and the output's. The start is `torch.nn.Linear`'s."""
        shapes = list(pairwise([int(stops[-1]), *widths]))
        count = len(stops)
        weights = [rng.uniform(-1, 1, n * m) / n**0.5 for n, m in shapes]
        biases = [rng.uniform(-1, 1, m) / n**0.5 for n, m in shapes]
        cues = np.zeros((count - 1) * widths[0])
        return cls(
            stops=stops.tolist(),
            shapes=shapes,
            parameters=tensor(np.concatenate([*weights, *biases, cues]), device),
            visible=tensor(np.arange(stops[-1]) < stops[:, None], device),
            cued=tensor(np.tri(count, count - 1, -1) / count**0.5, device),
        )

    @cached_property
    def weights(self) -> list[Tensor]:
        return self._views[: len(self.shapes)]

    @cached_property
    def biases(self) -> list[Tensor]:
        return self._views[len(self.shapes) : -1]

    @property
    def cues(self) -> Tensor:
        """(prefixes - 1, first layer): summed, they tell the network which prefix it sees."""
        return self._views[-1]

    @cached_property
    def all_weights(self) -> Tensor:
        """A flat view of every layer's weights."""
        return self.parameters[: sum(map(prod, self.shapes))]

    def copy(self) -> Self:
        return replace(self, parameters=self.parameters.clone())

    def layers(self, x: Tensor, prefixes: Tensor) -> list[Tensor]:
        """Every layer from the inputs to the scores, each row seeing only its own prefix of `x`."""
        biases = self.biases[0]
        if len(self.stops) > 1:
            x = x * self.visible.index_select(0, prefixes)
            biases = self._first_biases().index_select(0, prefixes)
        return [x, *self._head(torch.addmm(biases, x, self.weights[0]))]

    def add_gradient(
        self, layers: list[Tensor], prefixes: Tensor, slopes: Tensor, total: Self
    ) -> None:
        """Add to `total` the gradient of a loss that has these `slopes` in the scores."""
        for depth in reversed(range(len(self.shapes))):
            total.weights[depth].addmm_(layers[depth].T, slopes)
            total.biases[depth].add_(slopes.sum(dim=0))
            if depth:
                slopes = slopes @ self.weights[depth].T
                slopes = torch.ops.aten.elu_backward(slopes, *SELU, 1, True, layers[depth])
        if len(self.stops) > 1:
            total.cues.addmm_(self.cued.index_select(0, prefixes).T, slopes)

    def sweep(self, x: Tensor) -> Floats:
        """(prefixes, outputs, rows). The first layer is a running sum over the prefixes."""
        scores = torch.empty((len(self.stops), len(self.biases[-1]), len(x)), device=x.device)
        height = _GPU_ROWS if x.is_cuda else _CACHED_ROWS
        biases = self._first_biases()
        for first in range(0, len(x), height):
            block = x[first : first + height]
            running = block.new_zeros((len(block), biases.shape[1]))
            for prefix, (start, stop) in enumerate(pairwise([0, *self.stops])):
                running.addmm_(block[:, start:stop], self.weights[0][start:stop])
                *_, last = self._head(running + biases[prefix])
                scores[prefix, :, first : first + height] = last.T
        return scores.cpu().numpy()

    def saved_layers(self) -> tuple[Layer, ...]:
        """The network as its longest prefix sees it."""
        biases = [self._first_biases()[-1], *self.biases[1:]]
        return tuple(
            Layer(weights=weights.T.tolist(), biases=bias.tolist())
            for weights, bias in zip(self.weights, biases, strict=True)
        )

    @cached_property
    def _views(self) -> list[Tensor]:
        cues = len(self.stops) - 1, self.shapes[0][1]
        shapes = [*self.shapes, *((outputs,) for _, outputs in self.shapes), cues]
        parts = self.parameters.split_with_sizes([prod(shape) for shape in shapes])
        return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]

    def _first_biases(self) -> Tensor:
        """(prefixes, first layer)."""
        return torch.addmm(self.biases[0], self.cued, self.cues)

    def _head(self, first: Tensor) -> list[Tensor]:
        """The hidden layers and the scores, from the first layer before its activation."""
        layers = [first]
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            layers.append(torch.addmm(bias, selu(layers[-1], inplace=True), weights))
        return layers
