"""Autoencoders with one tanh layer and a linear decoder, trained side by side.

The squared error is expanded as |x|^2 - 2 h.(Dx) + h'DD'h, in whose gradient the rows appear
only in products. So codes stay sparse, and no reconstruction is ever formed.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from featpick.services.fitting.ties import name_ranks
from featpick.services.numerics.arrays import Floats, Ints, Sparse
from featpick.services.numerics.layers import Adam, one_torch_thread, tensor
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

    def batch(self, rows: Ints) -> Self:
        dense = self.dense.index_select(0, tensor(rows, self.dense.device))
        return replace(self, dense=dense, codes=self.codes[rows] if len(self.centres) else None)

    def times(self, weights: Tensor) -> Tensor:
        """From (columns, m) to (rows, m)."""
        split = self.dense.shape[1]
        product = self.dense @ weights[:split]
        if len(self.centres):
            product += _sparse_times(self.codes, weights[split:]) - self.centres @ weights[split:]
        return product

    def correlate(self, values: Tensor) -> Tensor:
        """From (rows, m) to (columns, m)."""
        of_dense = self.dense.T @ values
        if not len(self.centres):
            return of_dense
        of_codes = _sparse_times(self.codes.T.tocsr(), values)
        return torch.cat([of_dense, of_codes.addr_(self.centres, values.sum(dim=0), alpha=-1)])


def _sparse_times(matrix: Sparse, values: Tensor) -> Tensor:
    indices, starts, entries = (
        tensor(part, values.device) for part in (matrix.indices, matrix.indptr[:-1], matrix.data)
    )
    return embedding_bag(indices, values, starts, mode="sum", per_sample_weights=entries)


def input_norms(
    training: Training, shape: tuple[int, int], penalty: float, steps: int, device: str
) -> Floats:
    """(candidates, networks), for `shape` = (networks, hidden units)."""
    one_torch_thread()
    rng = np.random.default_rng(training.seed)
    widths = training.layout.widths[training.candidates]
    columns = training.layout.columns(training.candidates)
    inputs = _Inputs.of(training, columns, steps * _BATCH_ROWS, device)
    start = _start(training, shape, rng)
    weights = tensor(np.stack([start, start], axis=1), device)
    optimizer, lengths = Adam(weights), tensor(widths, device)
    for step in range(steps):
        rows = np.arange(step * _BATCH_ROWS, (step + 1) * _BATCH_ROWS) % len(inputs.dense)
        gradient = _gradient(inputs.batch(rows), weights, lengths, penalty)
        optimizer.step(gradient, _LEARNING_RATE * (1 - step / steps))
    norms: Floats = _norms(weights[:, 0], lengths).cpu().numpy() / np.sqrt(widths)[:, None]
    return np.where(norms < _DROPPED, 0, norms)


def _start(training: Training, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
    """Weights dealt out in order of name, so that it does not matter how a feature is stored."""
    ranks = np.repeat(name_ranks(training), training.layout.widths[training.candidates])
    places = np.argsort(np.argsort(ranks, kind="stable"))
    start: Floats = rng.normal(0, 0.1 / len(places) ** 0.5, (len(places), *shape))[places]
    return start


def _norms(encoder: Tensor, lengths: Tensor) -> Tensor:
    """(features, networks)."""
    squares = torch.segment_reduce(encoder.square().sum(dim=2), "sum", lengths=lengths)
    return (squares + 1e-12).sqrt()


def _gradient(batch: _Inputs, weights: Tensor, lengths: Tensor, penalty: float) -> Tensor:
    """Of the mean squared error and the penalties, in the shape of `weights`.

    That is (columns, 2, networks, hidden units), with the encoder before the decoder.
    """
    size, encoder = len(batch.dense), weights[:, 0]
    products = batch.times(weights.flatten(1)).view(size, *weights.shape[1:])
    # From here on, the networks come first.
    inner, matched = products.permute(1, 2, 0, 3)
    hidden, decoder = inner.contiguous().tanh_(), weights[:, 1].transpose(0, 1).contiguous()
    errors = torch.baddbmm(matched, hidden, decoder.mT @ decoder, beta=-2 / size, alpha=2 / size)
    inner.copy_(errors.addcmul_(errors * hidden, hidden, value=-1))
    matched.copy_(hidden * (-2 / size))
    gradient = batch.correlate(products.flatten(1)).view_as(weights)

    spread = hidden.mT @ hidden
    of_decoder = torch.baddbmm(decoder, decoder, spread, beta=2 * _DECODER_PENALTY, alpha=2 / size)
    gradient[:, 1].add_(of_decoder.transpose(0, 1))
    pulls = (lengths.sqrt()[:, None] / _norms(encoder, lengths)).repeat_interleave(lengths, dim=0)
    gradient[:, 0].addcmul_(encoder, pulls[..., None], value=penalty)
    return gradient
