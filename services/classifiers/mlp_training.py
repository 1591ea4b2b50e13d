"""Gradient descent for the network: for a set number of epochs, or until held-out loss stalls."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from featpick.services.classifiers.mlp_network import Network
from featpick.services.classifiers.mlp_options import MlpOptions
from featpick.services.classifiers.outputs import as_outputs, row_weights
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.layers import tensor
from featpick.services.preparation.rows import Training

_MIN_STEPS = 100  # the group lasso needs these to undo the first fit to noise
_MAX_STEPS = 1500  # or one epoch, if that is more
_MIN_EPOCHS = 6  # the loss rests on a plateau once the linear effects are learned
_CHECK_GROWTH = 1.15
_PATIENCE = 75  # steps, beyond three quarters as many again as the best fit took
_AVERAGED = 0.25  # about the share of the steps so far that the running average remembers
_CHUNK_ROWS = 4096


@dataclass(frozen=True)
class Examples:
    training: Training
    x: Tensor  # its rows as the network takes them
    stops: Ints  # the number of inputs in each prefix

    @cached_property
    def weights(self) -> Floats:
        return row_weights(self.training)

    @cached_property
    def events(self) -> int:
        """The real rows of the rarest class."""
        y, synthetic = self.training.y, self.training.synthetic
        return int(np.unique_counts(y if synthetic is None else y[~synthetic]).counts.min())


@dataclass(frozen=True)
class Trained:
    network: Network
    steps: int
    loss: float  # on the held-out rows


@dataclass(frozen=True)
class _Batch:
    rows: Ints
    shares: Floats  # of the loss
    prefixes: Ints  # which one each row sees


def train_and_judge(options: MlpOptions, examples: Examples, kept: Ints, held: Ints) -> Trained:
    """Train on `kept`. Without `epochs`, stop where the loss on `held` is least."""
    judged = _whole(examples, held, np.random.default_rng(examples.training.seed))
    if options.epochs:
        network = train(options, examples, kept, steps=0)
        return Trained(network, 0, _loss(network, examples, judged))

    epoch = _steps_an_epoch(options, kept)
    last = max(_MAX_STEPS, epoch)
    best, next_check = None, _MIN_STEPS
    for step, network in enumerate(islice(_descend(options, examples, kept), last), start=1):
        if step < min(next_check, last):
            continue
        next_check = int(step * _CHECK_GROWTH) + 10
        loss = _loss(network, examples, judged)
        if best is None or loss < best.loss - 1e-4:
            best = Trained(network.copy(), step, loss)
        if step >= max(1.75 * best.steps + _PATIENCE, _MIN_EPOCHS * epoch):
            break
    assert best is not None
    return best


def train(options: MlpOptions, examples: Examples, rows: Ints, steps: int) -> Network:
    """Train for the options' `epochs` if given, else for `steps`."""
    if options.epochs:
        steps = options.epochs * _steps_an_epoch(options, rows)
    return next(islice(_descend(options, examples, rows), steps - 1, None))


def _steps_an_epoch(options: MlpOptions, rows: Ints) -> int:
    return -(-len(rows) // (options.batch_size or len(rows)))


def _descend(options: MlpOptions, examples: Examples, rows: Ints) -> Iterator[Network]:
    """The network after each step: under AdamW, a running average, which removes the jitter."""
    training, device = examples.training, str(examples.x.device)
    rng = np.random.default_rng(training.seed)
    totals = np.bincount(training.y[rows], examples.weights[rows], training.n_classes).clip(1e-9)
    prior = as_outputs(np.log(totals / totals.sum()))
    network = Network.drawn(examples.stops, [*options.hidden, len(prior)], rng, device)
    averaged = options.optimizer == "adamw"
    if averaged:
        network.biases[-1].data.copy_(tensor(prior, device))
    # Minibatches favour rare classes. Shifting the scores to match leaves the network calibrated.
    boosts = totals**-0.5 if options.batch_size else np.ones(len(totals))
    shift = tensor(as_outputs(np.log(boosts)), device)
    pulls = _pulls(options, examples, network)

    optimizer, shown = _optimizer(options, network, examples.events), network.copy()
    for step, batch in enumerate(_batches(examples, rows, options.batch_size, boosts, rng)):
        optimizer.zero_grad()
        first = network.weights[0].detach()
        network.weights[0].grad = first * (pulls / (first.norm(dim=1, keepdim=True) + 1e-4))
        for loss in _losses(network, examples, batch, shift, options.positive_weight):
            torch.autograd.backward(loss)
        optimizer.step()
        newest = 1 / (1 + _AVERAGED * step) if averaged else 1.0
        for mean, current in zip(shown.parameters, network.parameters, strict=True):
            mean.lerp_(current.detach(), newest)
        shown.biases[-1].sub_(newest * np.log(options.positive_weight))
        yield shown


def _pulls(options: MlpOptions, examples: Examples, network: Network) -> Tensor:
    """The group lasso's strength on each input: more, the fewer events there are for each."""
    crowding = min(1 + 25 * examples.stops[-1] / examples.events, 20)
    seen = network.visible.mean(dim=0)[:, None]
    return (seen / examples.events).sqrt() * float(options.sparsity * crowding)


def _optimizer(options: MlpOptions, network: Network, events: int) -> torch.optim.Optimizer:
    rate, momentum, decay = options.learning_rate, options.momentum, options.weight_decay
    if options.optimizer == "adamw":
        # A prior counts for more against fewer events; no step may take over a tenth of a weight.
        decay = min(decay * (1 + 2000 / events), 0.1 / rate)
    groups = [
        {"params": network.weights, "weight_decay": decay},
        {"params": network.parameters[len(network.weights) :], "weight_decay": 0.0},
    ]
    if options.optimizer == "sgd":
        return torch.optim.SGD(groups, rate, momentum, nesterov=momentum > 0)
    return torch.optim.AdamW(groups, rate, betas=(momentum, 0.999), fused=True)


def _whole(examples: Examples, rows: Ints, rng: np.random.Generator) -> _Batch:
    weights = examples.weights[rows]
    return _Batch(rows, weights / weights.sum(), rng.integers(len(examples.stops), size=len(rows)))


def _batches(
    examples: Examples, rows: Ints, size: int | None, boosts: Floats, rng: np.random.Generator
) -> Iterator[_Batch]:
    """Without end. A minibatch draws each row in proportion to its weight and its class's boost."""
    while size is None:
        yield _whole(examples, rows, rng)
    size = min(size, len(rows))
    odds = np.cumsum(examples.weights[rows] * boosts[examples.training.y[rows]])
    while True:
        drawn = rows[np.searchsorted(odds, odds[-1] * rng.random(size))]
        yield _Batch(drawn, np.full(size, 1 / size), rng.integers(len(examples.stops), size=size))


def _loss(network: Network, examples: Examples, batch: _Batch) -> float:
    """Infinite where training has diverged."""
    total = sum(map(float, _losses(network, examples, batch)))
    return total if np.isfinite(total) else np.inf


def _losses(
    network: Network,
    examples: Examples,
    batch: _Batch,
    shift: Tensor | float = 0.0,
    positive_weight: float = 1.0,
) -> Iterator[Tensor]:
    """The batch's log loss in parts, so that a full batch needs little memory."""
    device = examples.x.device
    for start in range(0, len(batch.rows), _CHUNK_ROWS):
        part = slice(start, start + _CHUNK_ROWS)
        x = examples.x.index_select(0, tensor(batch.rows[part], device))
        scores = network(x, tensor(batch.prefixes[part], device)) + shift
        y = examples.training.y[batch.rows[part]]
        if scores.shape[1] == 1:
            shares = tensor(batch.shares[part] * np.where(y, positive_weight, 1), device)
            targets = tensor(y == 1, device)
            yield binary_cross_entropy_with_logits(scores[:, 0], targets, shares, reduction="sum")
        else:
            each = cross_entropy(scores, tensor(y, device), reduction="none")
            yield each @ tensor(batch.shares[part], device)
