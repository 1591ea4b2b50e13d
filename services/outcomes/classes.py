"""An outcome that is one of two or more classes."""

from dataclasses import dataclass, replace
from typing import Any, Self

from featpick.services.common.small_counts import reportable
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

    @property
    def event_category(self) -> int:
        """The positive class, or the rarest of several."""
        return 1 if self.count == 2 else int(self.sizes.argmin())

    def as_classes(self) -> list[Outcome]:
        return [self]

    def sentence(self, target: str) -> str:
        sizes = [f"{name} ({size:,})" for name, size in zip(self.names, self.sizes, strict=True)]
        positive = f"; the positive one is {self.names[1]}" if self.count == 2 else ""
        return f"The classes of {target} are {', '.join(sizes)}{positive}."

    def summary(self) -> dict[str, Any]:
        return {
            "classes": dict(zip(self.names, reportable(self.sizes.tolist()), strict=True)),
            "positive": self.names[1] if self.count == 2 else None,
        }

    def loss(self, weights: Floats | None, device: str) -> Loss:
        family = Binomial if self.count == 2 else Multinomial
        return family(self.labels, self.count, weights, device)
