"""An outcome that is a number, such as a dose, a cost or a length of stay."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from featpick.services.common.small_counts import quantiles
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.continuous_losses import QuasiPoisson, Squared
from featpick.services.numerics.linear.losses import Loss
from featpick.services.outcomes.base import Outcome
from featpick.services.results.patients import ValueSummary


@dataclass(frozen=True, eq=False)
class Continuous(Outcome):
    """A model has one output: the expected `standardised` value or, if `skewed`, its logarithm."""

    kind = "continuous"

    values: Floats  # (rows,), float64, on the outcome's own scale
    skewed: bool = False  # seldom negative, with a long upper tail, so that effects multiply

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, values=self.values[rows])

    @property
    def strata(self) -> Ints:
        return np.zeros(len(self), np.intp)

    @property
    def stratum_names(self) -> tuple[str, ...]:
        return ("all",)

    @property
    def effective_size(self) -> int:
        return len(self)

    @cached_property
    def scale(self) -> tuple[float, float]:
        """What `standardised` subtracts and then divides by, taken from these rows alone."""
        if self.skewed:
            return 0.0, float(self.values.clip(0).mean()) or 1.0
        return float(self.values.mean()), float(self.values.std()) or 1.0

    @property
    def standardised(self) -> Floats:
        """With mean 0 and variance 1 or, if `skewed`, with mean 1 and a refund as 0."""
        centre, unit = self.scale
        return ((self.values.clip(0) if self.skewed else self.values) - centre) / unit

    def as_number(self) -> Floats:
        return self.values

    def settled(self) -> dict[str, Any]:
        return {"outcome": self.kind, "skewed": self.skewed}

    def sentence(self, target: str) -> str:
        skew = ", and skewed, so effects on it will multiply" if self.skewed else ""
        return f"{target} is continuous, with a mean of {self.values.mean():.4g}{skew}."

    def summary(self) -> dict[str, Any]:
        quartiles = quantiles(np.sort(self.values), (0.25, 0.5, 0.75))
        values = ValueSummary(
            mean=float(f"{self.values.mean():.5g}"),
            standard_deviation=float(f"{self.values.std():.5g}"),
            quartiles=tuple(quartiles) or None,
            skewed=self.skewed,
        )
        return {"values": values}

    def loss(self, weights: Floats | None, device: str) -> Loss:
        return (QuasiPoisson if self.skewed else Squared)(self.standardised, weights, device)
