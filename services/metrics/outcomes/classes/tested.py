"""What the metrics of classes are computed from."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from featpick.services.metrics.outcomes.classes.calibration import calibration
from featpick.services.metrics.risks import memberships, one_versus_rest, sigmoid
from featpick.services.metrics.tested import TestedRows
from featpick.services.numerics.areas import areas
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes


class Calls(NamedTuple):
    """Counts of rows, as (models, classes, weightings), for the classes that have any."""

    hits: Floats  # of the class, and called so
    actual: Floats
    called: Floats
    total: Floats  # (models, 1, weightings)


class Tested(TestedRows):
    """With several classes, each is set against the rest. One with no row here is left out."""

    @cached_property
    def log_odds(self) -> Floats:
        """(models, outputs, rows)."""
        return one_versus_rest(self.predictions.scores)

    @cached_property
    def risks(self) -> Floats:
        return sigmoid(self.log_odds)

    @cached_property
    def members(self) -> Bools:
        return members_of(self.outcome)

    @cached_property
    def areas(self) -> Floats:
        """The areas under the ROC and the precision-recall curves, averaged over the classes."""
        each = [areas(*own, self.weights) for own in each_class(self.log_odds, self.members)]
        means: Floats = np.mean(each, axis=0)
        return means

    @cached_property
    def calibration(self) -> Floats:
        """The slope and the intercept, averaged over the classes."""
        if not self.is_bootstrapped:
            return np.full(2, np.nan)
        sizes = np.ones((1, len(self.outcome)), np.float32)
        # All the classes go at once, since reading the weights takes longest.
        log_odds, events = zip(*each_class(self.log_odds, self.members), strict=True)
        by_model = np.stack(log_odds, axis=1)
        found = calibration(
            by_model.reshape(-1, sizes.size),
            sizes * np.tile(events, (len(by_model), 1)),
            sizes,
            self.weights,
        )
        means: Floats = np.reshape(found, (2, *by_model.shape[:2], -1)).mean(axis=2)
        return means

    @cached_property
    def calls(self) -> Calls:
        classes = Classes.of(self.outcome)
        calls, weights = self.predictions.calls, self.weights
        confusion = np.zeros((len(calls), classes.count, classes.count, weights.shape[1]))
        _count_calls(calls, classes.labels, weights, confusion)
        present = np.flatnonzero(classes.sizes)
        return Calls(
            hits=confusion[:, present, present],
            actual=confusion.sum(axis=2)[:, present],
            called=confusion.sum(axis=1)[:, present],
            total=confusion.sum(axis=(1, 2))[:, None],
        )

    def over_classes(self, rates: Floats) -> Floats:
        """Of rates made from `calls`: the positive class's or, with several, their mean."""
        means: Floats = (rates[:, 1:] if len(self.members) == 1 else rates).mean(axis=1)
        return means


def members_of(outcome: Outcome) -> Bools:
    """(outputs, rows): whether the row is of the output's class."""
    classes = Classes.of(outcome)
    return memberships(classes.labels, classes.count)


def each_class(log_odds: Floats, members: Bools) -> Iterator[tuple[Floats, Bools]]:
    """The (models, rows) log-odds and the members of each class that has rows on both sides."""
    for output in np.flatnonzero(members.any(axis=1) & ~members.all(axis=1)):
        yield log_odds[:, output], members[output]


@kernel
def _count_calls(calls: Ints, y: Ints, weights: Floats, confusion: Floats) -> None:
    """Into (models, actual class, called class, weightings)."""
    for model in range(len(calls)):
        for row in range(len(y)):
            actual, called = np.uintp(y[row]), np.uintp(calls[model, row])
            for w in range(weights.shape[1]):
                confusion[model, actual, called, w] += weights[row, w]
