"""Autoencoders with one tanh layer and a linear decoder, trained side by side.

The squared error is expanded as |x|^2 - 2 h.(Dx) + h'DD'h, in which the rows appear only as
products with weights. So codes stay sparse, and no reconstruction is ever formed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from featpick.services.numerics.arrays import Floats, Ints, Sparse
from featpick.services.numerics.layers import one_torch_thread, parameter, tensor
from featpick.services.preparation.rows import Training

_BATCH_ROWS = 256
_LEARNING_RATE = 0.02
_DROPPED = 0.01  # a smaller norm is Adam's jitter around zero
_DECODER_PENALTY = 0.5  # without it, the decoder would grow to let the encoder vanish


@dataclass(frozen=True)
class _Inputs:
    """The candidates' standardised columns, dense ones first, in as many rows as training reads."""

    dense: Tensor
    codes: Sparse  # CSR, scaled but not centred
    centres: Tensor  # of the scaled codes

    @classmethod
    def of(cls, training: Training, columns: Ints, n_rows: int, device: str) -> Self:
        rows, layout = training.part(slice(n_rows)), training.layout
        coded = columns[columns >= rows.n_dense]
        codes = rows.codes[:, coded - rows.n_dense].multiply(1 / layout.scale[coded]).tocsr()
        dense = rows.take(columns[columns < rows.n_dense])
        centres = layout.centre[coded] / layout.scale[coded]
        return cls(tensor(dense, device), codes, tensor(centres, device))

    def times(self, rows: Ints, weights: Tensor) -> Tensor:
        device = weights.device
        of_dense, of_codes = weights.split([self.dense.shape[1], len(self.centres)])  # type: ignore[no-untyped-call]
        product: Tensor = self.dense[tensor(rows, device)] @ of_dense
        if not len(of_codes):
            return product
        codes = self.codes[rows]
        sums = embedding_bag(
            tensor(codes.indices, device),
            of_codes,
            tensor(codes.indptr[:-1], device),
            mode="sum",
            per_sample_weights=tensor(codes.data, device),
        )
        product += sums - self.centres @ of_codes
        return product


def input_norms(
    training: Training, shape: tuple[int, int], penalty: float, steps: int, device: str
) -> Floats:
    """(candidates, networks), for `shape` = (networks, hidden units)."""
    one_torch_thread()
    rng = np.random.default_rng(training.seed)
    widths = training.layout.widths[training.candidates]
    columns = training.layout.columns(training.candidates)
    inputs = _Inputs.of(training, columns, steps * _BATCH_ROWS, device)
    start = _start(training, columns, shape, rng)
    encoder, decoder = parameter(start, device), parameter(start.copy(), device)
    optimizer = torch.optim.Adam([encoder, decoder], _LEARNING_RATE, fused=True)
    lengths = tensor(widths, device)
    for step in range(steps):
        rows = np.arange(step * _BATCH_ROWS, (step + 1) * _BATCH_ROWS) % len(inputs.dense)
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / steps)
        optimizer.zero_grad()
        torch.autograd.backward(_loss(inputs, rows, encoder, decoder, lengths, penalty))
        optimizer.step()
    norms: Floats = _norms(encoder.detach(), lengths).cpu().numpy() / np.sqrt(widths)[:, None]
    return np.where(norms < _DROPPED, 0, norms)


def _start(
    training: Training, columns: Ints, shape: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """Weights dealt out in order of name, so that it does not matter how a feature is stored."""
    names = [training.layout.names[owner] for owner in training.layout.owners[columns]]
    places = np.argsort(sorted(range(len(names)), key=names.__getitem__))
    start: Floats = rng.normal(0, 0.1 / len(columns) ** 0.5, (len(columns), *shape))[places]
    return start


def _norms(encoder: Tensor, lengths: Tensor) -> Tensor:
    """(features, networks)."""
    squares = torch.segment_reduce(encoder.square().sum(dim=2), "sum", lengths=lengths)
    return (squares + 1e-12).sqrt()


def _loss(
    inputs: _Inputs, rows: Ints, encoder: Tensor, decoder: Tensor, lengths: Tensor, penalty: float
) -> Tensor:
    """Summed over the networks, less the constant |x|^2."""
    shape = (len(rows), *encoder.shape[1:])
    hidden = inputs.times(rows, encoder.flatten(1)).view(shape).tanh()
    matched = inputs.times(rows, decoder.flatten(1)).view(shape)
    overlaps = torch.einsum("cnh,cng->nhg", decoder, decoder)
    rebuilt = torch.einsum("rnh,nhg->rng", hidden, overlaps)
    error = (hidden * (rebuilt - 2 * matched)).sum() / len(rows)
    lasso = (_norms(encoder, lengths) * lengths.sqrt()[:, None]).sum()
    return error + penalty * lasso + _DECODER_PENALTY * torch.einsum("nhh->", overlaps)
