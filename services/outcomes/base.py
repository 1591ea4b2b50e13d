"""What every kind of outcome tells the code that splits rows and fits models."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.losses import Loss

OutcomeKind = Literal["classes", "continuous", "survival"]


class Outcome(ABC):
    """The outcome of each of some rows."""

    kind: ClassVar[OutcomeKind]

    @classmethod
    def of(cls, outcome: "Outcome") -> Self:
        """For code that serves one kind alone. Other kinds are refused before it is reached."""
        assert isinstance(outcome, cls)
        return outcome

    def __len__(self) -> int:
        return len(self.strata)

    @abstractmethod
    def take(self, rows: Ints | Bools | slice) -> Self:
        """The outcome of some of the rows."""

    @property
    @abstractmethod
    def strata(self) -> Ints:
        """Each row's stratum, from 0. Every split and resample must hold every stratum."""

    @property
    @abstractmethod
    def stratum_names(self) -> tuple[str, ...]:
        """What a message calls each stratum."""

    @property
    def sizes(self) -> Ints:
        """The number of rows in each stratum."""
        return np.bincount(self.strata, minlength=len(self.stratum_names))

    @property
    @abstractmethod
    def effective_size(self) -> int:
        """The count that limits what can be learned, such as the rows of the rarest class."""

    @abstractmethod
    def loss(self, weights: Floats | None, device: str) -> Loss:
        """The negative log-likelihood that linear and additive models minimise."""

    def for_ranking(self) -> Self:
        """What selectors rank features against: the outcome less any part that is a nuisance."""
        return self

    def residuals(self) -> Floats:
        """(outputs, rows), float32: observed less expected under a model without features.

        A feature that has no bearing on the outcome is uncorrelated with them.
        """
        loss = self.loss(None, "cpu")
        null = np.repeat(loss.intercepts()[:, None], len(self), axis=1).astype(np.float32)
        slopes: Floats = loss.slopes(null[None])[0]
        residuals: Floats = slopes.mean(axis=1, keepdims=True) - slopes
        return residuals
