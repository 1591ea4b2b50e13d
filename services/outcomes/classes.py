"""An outcome that is one of two or more classes."""

from dataclasses import dataclass, replace
from typing import Self

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.losses import Binomial, Loss, Multinomial
from featpick.services.outcomes.base import Outcome


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """A model of two classes has one output, the positive one's log-odds; of more, one each."""

    kind = "classes"

    labels: Ints  # (rows,), indexes `names`
    names: tuple[str, ...]  # of two, the positive one is second

    @classmethod
    def numbered(cls, labels: Ints) -> Self:
        """Classes that are named by their numbers."""
        return cls(labels, tuple(map(str, range(labels.max() + 1))))

    @property
    def count(self) -> int:
        return len(self.names)

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, labels=self.labels[rows])

    @property
    def strata(self) -> Ints:
        return self.labels

    @property
    def stratum_names(self) -> tuple[str, ...]:
        return self.names

    @property
    def effective_size(self) -> int:
        return int(self.sizes.min())

    def loss(self, weights: Floats | None, device: str) -> Loss:
        family = Binomial if self.count == 2 else Multinomial
        return family(self.labels, self.count, weights, device)
