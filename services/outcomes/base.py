"""What every kind of outcome tells the code that splits rows and fits models."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.losses import Loss
from featpick.services.spec.outcomes import OutcomeKind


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

    @property
    def categories(self) -> Ints:
        """What each row counts as in a table of the patients, from 0."""
        return self.strata

    @property
    def category_names(self) -> tuple[str, ...]:
        return self.stratum_names

    @property
    def event_category(self) -> int | None:
        """The category whose rows are counted as events, if there is one."""
        return None

    @abstractmethod
    def sentence(self, target: str) -> str:
        """How the column `target` was read, for whoever holds the table."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The fields of a `DatasetSummary` that describe this kind, without small counts."""

    @abstractmethod
    def loss(self, weights: Floats | None, device: str) -> Loss:
        """The negative log-likelihood that linear and additive models minimise."""

    def as_classes(self) -> "list[Outcome]":
        """Divisions of the rows that no feature should be able to repeat, for the leak screen."""
        return []

    def as_number(self) -> Floats | None:
        """Likewise, a number that no feature should repeat."""
        return None

    def settled(self) -> dict[str, Any]:
        """The spec's fields that reading this outcome has decided."""
        return {}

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
