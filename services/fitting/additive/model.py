"""The additive model as a family of ridge models."""

from dataclasses import dataclass

import numpy as np

from featpick.services.fitting.additive.basis import Basis, Term
from featpick.services.fitting.shrinkage import Ridge, Shrinkage
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Training

_GUESSED_VARIANCE = {
    Term.TREND: 1.0,
    Term.BEND: 0.25,
    Term.WIGGLE: 0.0625,
    Term.LEVEL: 1.0,
    Term.MISSING: 0.25,
    Term.FLAG: 1.0,
}
_PAIR_PENALTY = 4.0  # a prior with standard deviation 0.5; the pair has passed a strict test


@dataclass(frozen=True)
class AdditiveRidge(Ridge):
    missing_flags: bool = True

    guessed_variances = tuple(_GUESSED_VARIANCE.values())

    @property
    def key(self) -> str:
        return "additive" if self.missing_flags else "additive without flags"

    def columns(self, training: Training, features: Ints) -> Basis:
        return Basis(training, features, self.missing_flags)

    def penalties(self, shrinkage: Shrinkage, terms: Ints, size: int) -> Floats:
        of_terms = shrinkage.of_terms * self.strength(size, shrinkage.pool)
        return np.append(0.0, np.append(of_terms, _PAIR_PENALTY)[terms])
