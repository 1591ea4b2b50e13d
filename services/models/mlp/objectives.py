"""What the network minimises, for classes and for the other kinds of outcome."""

from abc import ABC, abstractmethod

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from featpick.services.fitting.row_targets import RowTargets, row_targets
from featpick.services.models.outputs import as_outputs, row_weights
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.layers import tensor
from featpick.services.outcomes.classes import Classes
from featpick.services.preparation.rows import Training

_LARGEST_LOG = 10.0  # bounds a Poisson slope, so that one bad step cannot overflow


class Objective(ABC):
    """`rows` index the training rows, and `prefixes` say which prefix each of them sees."""

    events: int  # the count that limits what can be learned
    approximations: tuple[str, ...] = ()

    @abstractmethod
    def prior(self, rows: Ints) -> Floats:
        """The outputs of a model without features."""

    def sampling(self, rows: Ints) -> tuple[Floats, Floats]:
        """How much minibatches favour each row, and the shift in the outputs that undoes it."""
        return np.ones(len(rows)), np.zeros(1)

    @abstractmethod
    def losses(self, scores: Tensor, rows: Tensor, prefixes: Tensor) -> Tensor:
        """(rows,), from (rows, outputs) scores."""

    @abstractmethod
    def slopes(self, scores: Tensor, rows: Tensor, prefixes: Tensor, shares: Tensor) -> Tensor:
        """The derivatives of the losses times their (rows, 1) `shares`. May overwrite `scores`."""


def objective_of(
    training: Training, order: Ints, sizes: Ints, positive_weight: float, device: str
) -> Objective:
    if isinstance(training.outcome, Classes):
        return _LogLoss(training, positive_weight, device)
    return _Regression(training, row_targets(training, order, sizes), device)


class _LogLoss(Objective):
    def __init__(self, training: Training, positive_weight: float, device: str) -> None:
        self._classes, self._weights = training.classes, row_weights(training)
        self._positive_weight = positive_weight
        y, count, synthetic = self._classes.labels, self._classes.count, training.synthetic
        self._targets = tensor(y[:, None] == (np.arange(count) if count > 2 else 1), device)
        self.events = int(np.unique_counts(y if synthetic is None else y[~synthetic]).counts.min())

    def prior(self, rows: Ints) -> Floats:
        totals = self._totals(rows)
        return as_outputs(np.log(totals / totals.sum()))

    def sampling(self, rows: Ints) -> tuple[Floats, Floats]:
        """Rare classes are favoured."""
        boosts = self._totals(rows) ** -0.5
        return boosts[self._classes.labels[rows]], as_outputs(np.log(boosts))

    def losses(self, scores: Tensor, rows: Tensor, prefixes: Tensor) -> Tensor:
        loss = binary_cross_entropy_with_logits if scores.shape[1] == 1 else cross_entropy
        return loss(scores, self._targets.index_select(0, rows), reduction="none").flatten()

    def slopes(self, scores: Tensor, rows: Tensor, prefixes: Tensor, shares: Tensor) -> Tensor:
        targets = self._targets.index_select(0, rows)
        risks = scores.sigmoid_() if scores.shape[1] == 1 else scores.softmax(dim=1)
        weighted = shares.addcmul(shares, targets, value=self._positive_weight - 1)
        return risks.sub_(targets).mul_(weighted)

    def _totals(self, rows: Ints) -> Floats:
        labels = self._classes.labels[rows]
        return np.bincount(labels, self._weights[rows], self._classes.count).clip(1e-9)


class _Regression(Objective):
    def __init__(self, training: Training, targets: RowTargets, device: str) -> None:
        self._given, self._targets = targets, tensor(targets.values.T, device)
        self._exposures = (
            None if targets.exposures is None else tensor(targets.exposures.mT, device)
        )
        self.events, self.approximations = training.outcome.effective_size, targets.approximations

    def prior(self, rows: Ints) -> Floats:
        means: Floats = self._given.values[:, rows].mean(axis=1)
        if self._given.exposures is None:
            return means
        rates: Floats = (means + 1e-9) / (self._given.exposures[-1][:, rows].mean(axis=1) + 1e-9)
        return np.log(rates)

    def losses(self, scores: Tensor, rows: Tensor, prefixes: Tensor) -> Tensor:
        targets = self._targets.index_select(0, rows)
        if self._exposures is None:
            return (scores - targets).square_().sum(dim=1) / 2
        return (self._expected(scores, rows, prefixes) - targets * scores).sum(dim=1)

    def slopes(self, scores: Tensor, rows: Tensor, prefixes: Tensor, shares: Tensor) -> Tensor:
        expected = self._expected(scores, rows, prefixes)
        return expected.sub_(self._targets.index_select(0, rows)).mul_(shares)

    def _expected(self, scores: Tensor, rows: Tensor, prefixes: Tensor) -> Tensor:
        if self._exposures is None:
            return scores
        return scores.clamp(max=_LARGEST_LOG).exp_().mul_(self._exposures[prefixes, rows])
