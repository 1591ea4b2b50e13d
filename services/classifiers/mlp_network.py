"""SELU layers that can be shown any of several prefixes of their inputs."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, selu

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.layers import parameter, tensor

_CACHED_ROWS = 2048
_GPU_ROWS = 65_536


@dataclass(frozen=True)
class Network:
    stops: list[int]  # the number of inputs in each prefix
    weights: list[Tensor]  # each (inputs, outputs)
    biases: list[Tensor]
    cues: Tensor  # (prefixes - 1, first layer): summed, they tell the network which prefix it sees
    visible: Tensor  # (prefixes, inputs), zeros and ones
    cued: Tensor  # (prefixes, prefixes - 1), the share of each cue in each prefix

    @classmethod
    def drawn(cls, stops: Ints, widths: list[int], rng: np.random.Generator, device: str) -> Self:
        """`widths` are the hidden layers' and the output's. The start is `torch.nn.Linear`'s."""
        shapes = list(pairwise([int(stops[-1]), *widths]))
        count = len(stops)
        return cls(
            stops=stops.tolist(),
            weights=[parameter(rng.uniform(-1, 1, (n, m)) / n**0.5, device) for n, m in shapes],
            biases=[parameter(rng.uniform(-1, 1, m) / n**0.5, device) for n, m in shapes],
            cues=parameter(np.zeros((count - 1, widths[0])), device),
            visible=tensor(np.arange(stops[-1]) < stops[:, None], device),
            cued=tensor(np.tri(count, count - 1, -1) / count**0.5, device),
        )

    @property
    def parameters(self) -> list[Tensor]:
        return [*self.weights, *self.biases, *([self.cues] if len(self.cues) else [])]

    def copy(self) -> Self:
        """A copy that takes no gradients."""
        return replace(
            self,
            weights=[weights.detach().clone() for weights in self.weights],
            biases=[bias.detach().clone() for bias in self.biases],
            cues=self.cues.detach().clone(),
        )

    def __call__(self, x: Tensor, prefixes: Tensor) -> Tensor:
        """(rows, outputs), each row seeing only its own prefix of `x`."""
        if len(self.stops) == 1:
            return self._head(torch.addmm(self.biases[0], x, self.weights[0]))
        shown = x * self.visible.index_select(0, prefixes)
        return self._head(
            torch.addmm(embedding(prefixes, self._first_biases()), shown, self.weights[0])
        )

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
                scores[prefix, :, first : first + height] = self._head(running + biases[prefix]).T
        return scores.cpu().numpy()

    def _first_biases(self) -> Tensor:
        """(prefixes, first layer)."""
        return torch.addmm(self.biases[0], self.cued, self.cues)

    def _head(self, layer: Tensor) -> Tensor:
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            layer = torch.addmm(bias, selu(layer, inplace=True), weights)
        return layer
