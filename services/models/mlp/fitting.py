"""From prepared rows to a fitted network: tune, stop early on an inner fold, then refit."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from featpick.services.common.errors import InputError
from featpick.services.models.base import HeldOut
from featpick.services.models.held_out import REFIT_BELOW, first_split
from featpick.services.models.inputs import FARTHEST, bounded, column_counts, screened_columns
from featpick.services.models.mlp.network import Network
from featpick.services.models.mlp.objectives import objective_of
from featpick.services.models.mlp.options import MlpOptions
from featpick.services.models.mlp.training import Examples, train, train_and_judge
from featpick.services.models.predictors.network import Perceptron, Standardised
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.layers import one_torch_thread, tensor
from featpick.services.preparation.rows import Layout, Rows, Training

_MAX_HELD = 12_000


@dataclass(frozen=True)
class _Inputs:
    columns: Ints
    factors: Floats
    clip: float
    device: str

    def of(self, rows: Rows) -> Tensor:
        values = bounded(rows, self.columns)
        values *= self.factors
        return tensor(values.clip(-self.clip, self.clip, out=values), self.device)


@dataclass(frozen=True)
class Fitted:
    inputs: _Inputs
    network: Network
    held_out: HeldOut
    approximations: tuple[str, ...]

    def score(self, rows: Rows) -> Floats:
        one_torch_thread()
        return _finite(self.network.sweep(self.inputs.of(rows)))

    def saved(self, layout: Layout) -> Perceptron:
        columns = tuple(
            Standardised.of(
                layout,
                column,
                centre=layout.centre[column],
                scale=layout.scale[column] / factor,
                limit=min(self.inputs.clip, FARTHEST * factor),
            )
            for column, factor in zip(
                self.inputs.columns, self.inputs.factors.tolist(), strict=True
            )
        )
        return Perceptron(columns=columns, layers=self.network.saved_layers())


def fit_network(
    options: MlpOptions, training: Training, order: Ints, sizes: Ints, device: str
) -> Fitted:
    """One network for all of `sizes`."""
    one_torch_thread()
    columns = screened_columns(training, order)
    stops = np.append(column_counts(training, order, sizes[:-1]), len(columns))
    # Principal components arrive unscaled, and clipping would flatten the largest.
    spreads = np.array([bounded(training, column).std() for column in columns[:, None]])
    inputs = _Inputs(columns, 1 / spreads.clip(1), options.clip or np.inf, device)
    objective = objective_of(training, order, sizes, options.positive_weight, device)
    examples = Examples(training, inputs.of(training), stops, objective)

    split = first_split(training)
    kept, held = split.kept, split.held[:_MAX_HELD]
    if options.epochs:  # this first fit serves only to score the held-out rows
        kept = kept[:REFIT_BELOW]
    if options.tune:
        from featpick.services.models.mlp.tuning import tuned

        options = tuned(options, examples, kept, held)
    trained = train_and_judge(options, examples, kept, held)
    network = trained.network
    held_out = HeldOut(held, _finite(network.sweep(examples.x[tensor(held, device)])))
    if options.epochs or len(training) < REFIT_BELOW:
        network = train(options, examples, np.arange(len(training)), trained.steps)
    return Fitted(inputs, network, held_out, objective.approximations)


def _finite(scores: Floats) -> Floats:
    if not np.isfinite(scores).all():
        raise InputError("spec.classifiers.mlp: training diverged. Lower its learning_rate.")
    return scores
