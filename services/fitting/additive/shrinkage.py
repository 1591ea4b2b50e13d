"""How far the additive model shrinks each kind of term, estimated from a fold's training rows."""

from dataclasses import dataclass

import numpy as np

from featpick.services.fitting.additive.basis import Basis, Term
from featpick.services.fitting.linear import training_loss
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.curvature import Whitening
from featpick.services.numerics.linear.evidence import estimate_penalties
from featpick.services.numerics.linear.prefixes import Anchor
from featpick.services.numerics.linear.problem import Problem
from featpick.services.preparation.rows import Training, once_per_fold

# Before the data speak, all the features' terms of one kind add this variance to the log-odds.
_GUESSED_VARIANCE = {
    Term.TREND: 1.0,
    Term.BEND: 0.25,
    Term.WIGGLE: 0.0625,
    Term.LEVEL: 1.0,
    Term.MISSING: 0.25,
    Term.FLAG: 1.0,
}
_PAIR_PENALTY = 4.0  # a prior with standard deviation 0.5; the pair has passed a strict test
_MOST_FOR_SELECTION = 4  # or a few strong features among thousands would be flattened
_MAX_ROWS = 20_000  # the size of effects belongs to the population, so a sample shows it


@dataclass(frozen=True)
class Shrinkage:
    of_terms: Floats  # the penalty on each kind of term, in the model with all features
    pool: int  # the number of those features
    features: Ints  # ascending
    model: Anchor | None = None  # on `features`, at penalties near these
    scores: Floats | None = None  # (outputs, rows): the model's, for the first training rows

    def penalties(self, basis: Basis, size: int) -> Floats:
        """For a model of `size` features, with 0 for the intercept."""
        of_terms = np.append(self.of_terms * self.strength(size), _PAIR_PENALTY)
        return np.append(0.0, of_terms[basis.terms])

    def strength(self, size: int | Ints) -> Floats:
        """The multiple of the all-features penalties that suits a list of each size.

        Fewer features share the same variance of risk, which alone would give their share of the
        features. But the best of many look stronger than they are, so the share's root is taken.
        """
        share = np.asarray(size) / self.pool
        strength: Floats = np.minimum(np.sqrt(share), _MOST_FOR_SELECTION * share)
        return strength

    def start(self, training: Training, features: Ints, missing_flags: bool) -> Anchor | None:
        """A guess at the model on some ascending features, from the model on them all."""
        if self.model is None or np.array_equal(features, self.features):
            return self.model
        curvature = self.model.curvature
        if not (curvature and curvature.whole and np.isin(features, self.features).all()):
            return None
        basis = Basis(training, self.features, missing_flags)
        kept = np.append(0, basis.columns(np.searchsorted(self.features, features)))
        # Were the loss quadratic, its gradient at the origin would be minus this.
        pull = np.vecdot(curvature.head, self.model.coefficients[:, None])
        pull += self.penalties(basis, len(self.features)) * self.model.coefficients
        whitening = Whitening(curvature.of(kept), self.penalties(basis, len(features))[kept])
        return Anchor(whitening.coefficients(whitening.gradients(pull[None, :, kept]))[0])


def additive_problem(training: Training, basis: Basis, size: int, device: str) -> Problem:
    """The additive model on a basis, shrunk as suits `size` features."""
    return Problem(
        basis.design(training, device),
        training_loss(training, device),
        shrinkage(training, basis.missing_flags, device).penalties(basis, size),
    )


def shrinkage_settings(training: Training, missing_flags: bool, device: str) -> dict[str, Floats]:
    """What lets a model of a few chosen features be shrunk as it was among all of them."""
    found = shrinkage(training, missing_flags, device)
    return {_key(missing_flags): np.append(found.pool, found.of_terms)}


def _key(missing_flags: bool) -> str:
    return "additive" if missing_flags else "additive without flags"


@once_per_fold
def shrinkage(training: Training, missing_flags: bool, device: str) -> Shrinkage:
    features = np.union1d(training.fixed, training.candidates)
    if (inherited := training.inherited.get(_key(missing_flags))) is not None:
        return Shrinkage(inherited[1:], int(inherited[0]), features)
    count = max(1, len(features))
    basis = Basis(training, features, missing_flags)
    sample = slice(_MAX_ROWS)
    sampled = len(training) > _MAX_ROWS
    design = basis.design(training.part(sample) if sampled else training, device)
    weights = None if training.weights is None else training.weights[sample]
    loss = training.outcome.take(sample).loss(weights, device)
    guesses = np.array([count / variance for variance in _GUESSED_VARIANCE.values()])
    repeats = _design_effect(training, sample) if loss.has_dispersion else 1
    problem = Problem(design, loss, np.zeros(design.width))
    penalties, model = estimate_penalties(problem, basis.terms, guesses, repeats)
    scores = design.scores(model.coefficients[None], np.array([design.width]), keep_ties=False)[0]
    anchor = Anchor(model.coefficients) if sampled else model
    return Shrinkage(penalties, count, features, anchor, scores)


def _design_effect(training: Training, rows: slice) -> float:
    """How much the likeness of a patient's rows inflates the variance of a mean (Kish, 1965).

    A measurement that is repeated a hundred times would otherwise pass for a hundred patients.
    """
    if training.patients is None:
        return 1
    residuals = training.outcome.take(rows).residuals()[0].astype(np.float64)
    by_patient = np.bincount(training.patients[rows], residuals)
    return max(1.0, float(by_patient @ by_patient) / (float(residuals @ residuals) or 1))
