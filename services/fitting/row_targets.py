"""A continuous or survival outcome as a target for each row, for trees and networks to fit."""

from dataclasses import dataclass

import numpy as np

from featpick.services.fitting.linear import LinearRidge, design_of
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Training

_EVENTS_A_COLUMN = 10
_FIXED_BASELINE = (
    "For a time to an event, boosting and mlp fit the Poisson form of Cox's likelihood, with the "
    "shape of the baseline hazard taken from a linear Cox model of the same features."
)


@dataclass(frozen=True)
class RowTargets:
    """Without `exposures`, the loss is half the squared error.

    With them it is Poisson's: a row's expected target is its exposure times exp(score).
    """

    values: Floats  # (outputs, rows)
    exposures: Floats | None  # (prefixes, outputs, rows)
    approximations: tuple[str, ...] = ()


def row_targets(training: Training, order: Ints, sizes: Ints) -> RowTargets:
    """For models on `order[:size]`, for each of `sizes`."""
    loss = training.outcome.loss(None, "cpu")
    scores = np.zeros((len(sizes), loss.n_outputs, len(training)), np.float32)
    if loss.couples_rows:
        scores = _linear_scores(training, order, sizes)
    values, exposures = loss.by_row(scores)
    return RowTargets(values, exposures, (_FIXED_BASELINE,) if loss.couples_rows else ())


def _linear_scores(training: Training, order: Ints, sizes: Ints) -> Floats:
    """Of each prefix, cut to as many features as the events can bear."""
    columns = training.layout.widths[order].cumsum()
    most = max(1, int(np.sum(columns * _EVENTS_A_COLUMN <= training.outcome.effective_size)))
    fitted, of_size = np.unique(np.minimum(sizes, most), return_inverse=True)
    order = order[: fitted[-1]]
    design = design_of(training, training.layout.columns(order), "cpu")
    scores = LinearRidge(1).prefixes(training, order, fitted, "cpu").scores(design, keep_ties=False)
    return scores.take(of_size, axis=0)
