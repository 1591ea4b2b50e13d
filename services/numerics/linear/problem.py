"""A penalised linear model, stated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.losses import Loss


@dataclass(frozen=True)
class Problem:
    """Minimise the loss plus half the sum of each penalty times its squared coefficient."""

    design: Design
    loss: Loss
    penalties: Floats  # (columns,), 0 for the intercept
    finest_precision: float = 1e-10  # these two bound `precision`, and the first prevails
    coarsest_precision: float = 3e-6

    def leading(self, width: int, strength: float = 1) -> Self:
        penalties = strength * self.penalties[:width]
        return replace(self, design=self.design.leading(width), penalties=penalties)

    def gradients(
        self, coefficients: Floats, widths: Ints, strengths: Floats | float = 1
    ) -> Floats:
        """Of some prefixes' objectives, whose penalties are multiplied by `strengths`."""
        in_passes = (
            self.design.coupled_gradients if self.loss.couples_rows else self.design.gradients
        )
        gradients = in_passes(coefficients, widths, self.loss.slopes)
        gradients += np.reshape(strengths, (-1, 1, 1)) * self.penalties * coefficients
        return gradients

    @cached_property
    def precision(self) -> float:
        """The squared relative error allowed in the scores.

        With few events, one pair of patients changing places moves an AUC visibly.
        """
        return max(
            self.finest_precision, min(7e-14 * self.loss.effective_size**2, self.coarsest_precision)
        )
