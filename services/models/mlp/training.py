"""Gradient descent for the network: for a set number of epochs, or until held-out loss stalls."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from torch import Tensor
from torch.linalg import vector_norm

from featpick.services.models.mlp.network import Network
from featpick.services.models.mlp.objectives import Objective
from featpick.services.models.mlp.options import MlpOptions
from featpick.services.models.outputs import row_weights
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.layers import Adam, Nesterov, tensor
from featpick.services.preparation.rows import Training

_MIN_STEPS = 100  # or 1 / learning rate; the group lasso needs these to undo a first fit to noise
_MAX_STEPS = 1500  # or one epoch, if that is more
_MIN_EPOCHS = 6  # the loss rests on a plateau once the linear effects are learned
_CHECK_GROWTH = 1.15
_OVERSHOOT, _PATIENCE = 1.4, 40  # it goes on to this multiple of the best fit's steps, and more
_LEAST_GAIN = 0.5  # in the held-out rows' summed loss: what one useless coefficient costs
_SMALL_COHORT = 2500  # training rows; on fewer, longer steps reach as good a fit sooner
_AVERAGED = 0.25  # about the share of the steps so far that the running average remembers
_CHUNK_ROWS = 4096


@dataclass(frozen=True)
class Examples:
    training: Training
    x: Tensor  # its rows as the network takes them
    stops: Ints  # the number of inputs in each prefix
    objective: Objective

    @cached_property
    def weights(self) -> Floats:
        return row_weights(self.training)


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

    def parts(self, examples: Examples) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """Inputs, rows, shares and prefixes, in parts that need little memory."""
        for start in range(0, len(self.rows), _CHUNK_ROWS):
            rows, shares, prefixes = (
                tensor(values[start : start + _CHUNK_ROWS], examples.x.device)
                for values in (self.rows, self.shares[:, None], self.prefixes)
            )
            yield examples.x.index_select(0, rows), rows, shares, prefixes


def train_and_judge(options: MlpOptions, examples: Examples, kept: Ints, held: Ints) -> Trained:
    """Train on `kept`. Without `epochs`, stop where the loss on `held` is least."""
    judged = _whole(examples, held, np.random.default_rng(examples.training.seed))
    if options.epochs:
        network = train(options, examples, kept, steps=0)
        return Trained(network, 0, _loss(network, examples, judged))

    epoch = _steps_an_epoch(options, kept)
    last = max(_MAX_STEPS, epoch)
    best, next_check = None, min(_MIN_STEPS, round(1 / _rate(options, examples)))
    for step, network in enumerate(islice(_descend(options, examples, kept), last), start=1):
        if step < min(next_check, last):
            continue
        next_check = int(step * _CHECK_GROWTH) + 10
        loss = _loss(network, examples, judged)
        if best is None or loss < best.loss - max(_LEAST_GAIN / len(held), 1e-4):
            best = Trained(network.copy(), step, loss)
        if step >= max(_OVERSHOOT * best.steps + _PATIENCE, _MIN_EPOCHS * epoch):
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
    prior = examples.objective.prior(rows)
    network = Network.drawn(examples.stops, [*options.hidden, len(prior)], rng, device)
    averaged = options.optimizer == "adamw"
    if averaged:
        network.biases[-1].copy_(tensor(prior, device))
    boosts, undoing = examples.objective.sampling(rows)
    shift = tensor(undoing * bool(options.batch_size), device)
    rate, pulls = _rate(options, examples), _pulls(options, examples, network)
    decay = _decay(options, rate, examples.objective.events)
    optimizer = (Adam if averaged else Nesterov)(network.parameters, options.momentum)

    gradient, shown, first = network.copy(), network.copy(), network.weights[0]
    for step, batch in enumerate(_batches(examples, rows, options.batch_size, boosts, rng)):
        gradient.parameters.zero_()
        norms = vector_norm(first, dim=1, keepdim=True).add_(1e-4)
        gradient.weights[0].addcmul_(first, pulls / norms)
        _add_gradient(network, examples, batch, shift, gradient)
        if averaged:
            network.all_weights.mul_(1 - rate * decay)
        else:
            gradient.all_weights.add_(network.all_weights, alpha=decay)
        optimizer.step(gradient.parameters, rate)
        newest = 1 / (1 + _AVERAGED * step) if averaged else 1.0
        shown.parameters.lerp_(network.parameters, newest)
        shown.biases[-1].sub_(newest * np.log(options.positive_weight))
        yield shown


def _pulls(options: MlpOptions, examples: Examples, network: Network) -> Tensor:
    """The group lasso's strength on each input: more, the fewer events there are for each."""
    crowding = min(1 + 25 * examples.stops[-1] / examples.objective.events, 20)
    seen = network.visible.mean(dim=0)[:, None]
    return (seen / examples.objective.events).sqrt() * float(options.sparsity * crowding)


def _rate(options: MlpOptions, examples: Examples) -> float:
    is_small = options.optimizer == "adamw" and len(examples.training) < _SMALL_COHORT
    return options.learning_rate or (0.02 if is_small else 0.01)


def _decay(options: MlpOptions, rate: float, events: int) -> float:
    if options.optimizer == "sgd":
        return options.weight_decay
    # A prior counts for more against fewer events; no step may take over a tenth of a weight.
    return min(options.weight_decay * (1 + 2000 / events), 0.1 / rate)


def _whole(examples: Examples, rows: Ints, rng: np.random.Generator) -> _Batch:
    weights = examples.weights[rows]
    return _Batch(rows, weights / weights.sum(), rng.integers(len(examples.stops), size=len(rows)))


def _batches(
    examples: Examples, rows: Ints, size: int | None, boosts: Floats, rng: np.random.Generator
) -> Iterator[_Batch]:
    """Without end. A minibatch draws each row in proportion to its weight and its boost."""
    while size is None:
        yield _whole(examples, rows, rng)
    size = min(size, len(rows))
    odds = np.cumsum(examples.weights[rows] * boosts)
    shares = np.full(size, 1 / size)
    while True:
        # Sorted draws are found several times faster.
        drawn = rows[np.searchsorted(odds, odds[-1] * np.sort(rng.random(size)))]
        yield _Batch(drawn, shares, rng.integers(len(examples.stops), size=size))


def _loss(network: Network, examples: Examples, batch: _Batch) -> float:
    """Infinite where training has diverged."""
    total = 0.0
    for x, rows, shares, prefixes in batch.parts(examples):
        losses = examples.objective.losses(network.layers(x, prefixes)[-1], rows, prefixes)
        total += float(losses @ shares.flatten())
    return total if np.isfinite(total) else np.inf


def _add_gradient(
    network: Network, examples: Examples, batch: _Batch, shift: Tensor, total: Network
) -> None:
    """With `shift` added to the scores."""
    for x, rows, shares, prefixes in batch.parts(examples):
        layers = network.layers(x, prefixes)
        slopes = examples.objective.slopes(layers[-1].add_(shift), rows, prefixes, shares)
        network.add_gradient(layers, prefixes, slopes, total)
