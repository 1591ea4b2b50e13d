"""What every predictor is given, and what it returns."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from pydantic import NonNegativeInt

from featpick.services.common.records import Record
from featpick.services.numerics.arrays import Bools, Floats
from featpick.services.preparation.rows import Kind, Layout

T = TypeVar("T")
Scores = tuple[float, ...]
"""A number for each of a model's outputs."""


@dataclass(frozen=True)
class Inputs:
    """Some rows' features after preparation.

    A number is bounded and imputed but keeps its unit. A category is the number of its level's
    group, and a code is 0 or 1.
    """

    values: Floats  # (features, rows), float64, without gaps
    missing: Bools  # (features, rows): where a value was imputed

    def __len__(self) -> int:
        return int(self.values.shape[1])


@dataclass(frozen=True, eq=False)
class Derived(Generic[T]):
    """Arrays that a record caches. Bare ones would break comparing two records."""

    value: T


class Column(Record):
    """A feature's value or, with `group`, whether a category is in that group of levels."""

    feature: NonNegativeInt  # its position among the model's features
    group: NonNegativeInt | None = None

    @classmethod
    def of(cls, layout: Layout, column: int, **fields: object) -> Self:
        """One of a fold's encoded columns, before it is standardised."""
        feature = int(layout.owners[column])
        is_category = layout.kinds[feature] == Kind.CATEGORICAL
        group = int(column - layout.starts[feature]) if is_category else None
        return cls.model_validate({"feature": feature, "group": group, **fields})

    def values(self, inputs: Inputs) -> Floats:
        own: Floats = inputs.values[self.feature]
        return own if self.group is None else (own == self.group).astype(float)


class BasePredictor(Record):
    @abstractmethod
    def scores(self, inputs: Inputs) -> Floats:
        """(outputs, rows), as `Models.score` gives them for one model."""

    @abstractmethod
    def features(self) -> set[int]:
        """The positions of the features that it reads."""


class NotSaveableError(Exception):
    """A fitted model would hold what only a few patients share. The message tells the user why."""
