"""Ridge models of a fold, with penalties that are estimated from its training rows.

Each kind of column gets the penalty that best suits the model with all the features. A shorter list
takes a share of those penalties.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.curvature import Whitening
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.evidence import estimate_penalties
from featpick.services.numerics.linear.losses import Loss
from featpick.services.numerics.linear.prefixes import Anchor, Fits, fit_anchor, fit_prefixes
from featpick.services.numerics.linear.problem import Problem
from featpick.services.preparation.rows import Rows, Training, once_per_fold, spans

_MOST_ALLOWED_FOR_LUCK = 4  # or a few strong features among thousands would be flattened
# Values of `Problem.precision`. Finer ones would be lost in the error of an estimated penalty.
_FIT_PRECISION, _EVIDENCE_PRECISION = 1e-6, 1e-4
_MAX_ROWS = 20_000  # the size of effects belongs to the population, so a sample shows it


class Columns(Protocol):
    """What a model makes of some features, feature by feature."""

    widths: Ints  # (features,): how many columns each has
    terms: Ints  # (columns,): the kind of each

    def design(self, rows: Rows, device: str) -> Design: ...


@dataclass(frozen=True)
class Shrinkage:
    of_terms: Floats  # the penalty on each kind of column, in the model with all features
    pool: int  # the number of those features
    model: Anchor | None = None  # fitted on them all, by feature number, at penalties near these
    scores: Floats | None = None  # (outputs, rows): the model's, for the first training rows


class Ridge(ABC):
    """A family of penalised models. Instances are hashable, since a fold remembers their fits."""

    # Before the data speak, all the columns of each kind add this variance to the scores.
    guessed_variances: ClassVar[tuple[float, ...]]

    @property
    @abstractmethod
    def key(self) -> str:
        """Its entry in `Training.inherited`."""

    @abstractmethod
    def columns(self, training: Training, features: Ints) -> Columns: ...

    @property
    def finest_precision(self) -> float:
        """No fit is solved more exactly than this; see `Problem.precision`."""
        return _FIT_PRECISION

    def shrinkage(self, training: Training, device: str) -> Shrinkage:
        return _estimated(training, self, device)

    def settings(self, training: Training, device: str) -> dict[str, Floats]:
        """What lets a model of a few chosen features be shrunk as it was among all of them."""
        found = self.shrinkage(training, device)
        return {self.key: np.append(found.pool, found.of_terms)}

    def strength(self, size: int | Ints, pool: int) -> Floats:
        """The multiple of the all-features penalties that suits a list of each size.

        Fewer features share the same variance of risk, which alone would give their share of the
        features. But the best of many look stronger than they are, so the share's root is taken.
        """
        share = np.asarray(size) / pool
        strength: Floats = np.minimum(np.sqrt(share), _MOST_ALLOWED_FOR_LUCK * share)
        return strength

    def penalties(self, shrinkage: Shrinkage, terms: Ints, size: int) -> Floats:
        """For columns of these kinds in a model of `size` features, after 0 for the intercept."""
        return np.append(0.0, shrinkage.of_terms[terms] * self.strength(size, shrinkage.pool))

    def problem(self, training: Training, columns: Columns, size: int, device: str) -> Problem:
        """The model on these columns, shrunk as suits `size` features."""
        penalties = self.penalties(self.shrinkage(training, device), columns.terms, size)
        design, loss = columns.design(training, device), training_loss(training, device)
        return Problem(design, loss, penalties, self.finest_precision)

    def anchor(self, training: Training, features: Ints, device: str) -> Anchor:
        """The model on these features, fitted once whatever order they are asked for in."""
        ascending = np.sort(features)
        anchor, widths = _sorted_anchor(training, self, ascending.tobytes(), device)
        return anchor.of(positions(widths, ascending.searchsorted(features)))

    def fit(
        self, training: Training, columns: Columns, sizes: Ints, anchor: Anchor | None, device: str
    ) -> Fits:
        """A model on the leading features for each of `sizes`. `anchor` is the last, if known."""
        strengths = self.strength(sizes, self.shrinkage(training, device).pool)
        problem = self.problem(training, columns, int(sizes[-1]), device)
        widths = prefix_widths(columns.widths, sizes)
        return fit_prefixes(problem, widths, anchor, strengths / strengths[-1])


def prefix_widths(feature_widths: Ints, sizes: Ints) -> Ints:
    """The design's width, with its intercept, for each number of leading features."""
    widths: Ints = np.cumsum(np.append(1, feature_widths))[sizes]
    return widths


def positions(feature_widths: Ints, at: Ints) -> Ints:
    """The design's columns for the intercept and the features `at`, given each one's width."""
    starts = 1 + feature_widths.cumsum() - feature_widths
    return np.append(0, spans(starts[at], feature_widths[at]))


@once_per_fold
def training_loss(training: Training, device: str) -> Loss:
    return training.outcome.loss(training.weights, device)


@once_per_fold
def all_features(training: Training) -> Ints:
    return np.union1d(training.fixed, training.candidates)


@once_per_fold
def _estimated(training: Training, ridge: Ridge, device: str) -> Shrinkage:
    if (inherited := training.inherited.get(ridge.key)) is not None:
        return Shrinkage(inherited[1:], int(inherited[0]))
    features = all_features(training)
    columns, count = ridge.columns(training, features), max(1, len(features))
    sample = slice(_MAX_ROWS)
    sampled = len(training) > _MAX_ROWS
    design = columns.design(training.part(sample) if sampled else training, device)
    weights = None if training.weights is None else training.weights[sample]
    loss = training.outcome.take(sample).loss(weights, device)
    guesses = count / np.array(ridge.guessed_variances)
    repeats = _design_effect(training, sample)
    problem = Problem(design, loss, np.zeros(design.width), _EVIDENCE_PRECISION)
    penalties, model, scores = estimate_penalties(problem, columns.terms, guesses, repeats)
    return Shrinkage(penalties, count, Anchor(model.coefficients) if sampled else model, scores)


def _design_effect(training: Training, rows: slice) -> float:
    """How much the likeness of a patient's rows inflates the variance of a mean (Kish, 1965).

    A measurement that is repeated a hundred times would otherwise pass for a hundred patients.
    """
    if training.patients is None:
        return 1
    residuals = training.outcome.take(rows).residuals()[0].astype(np.float64)
    by_patient = np.bincount(training.patients[rows], residuals)
    return max(1.0, float(by_patient @ by_patient) / (float(residuals @ residuals) or 1))


@once_per_fold
def _sorted_anchor(
    training: Training, ridge: Ridge, ascending: bytes, device: str
) -> tuple[Anchor, Ints]:
    """The model, and its features' widths."""
    features = np.frombuffer(ascending, np.intp)
    columns = ridge.columns(training, features)
    problem = ridge.problem(training, columns, len(features), device)
    return fit_anchor(problem, _start(training, ridge, features, problem)), columns.widths


def _start(training: Training, ridge: Ridge, features: Ints, problem: Problem) -> Anchor | None:
    """A guess at the model on some ascending features, from the model on them all."""
    shrinkage, pool = ridge.shrinkage(training, problem.design.device.name), all_features(training)
    model = shrinkage.model
    if model is None or np.array_equal(features, pool):
        return model
    if not (model.curvature and model.curvature.whole and np.isin(features, pool).all()):
        return None
    columns = ridge.columns(training, pool)
    kept = positions(columns.widths, pool.searchsorted(features))
    # Were the loss quadratic, its gradient at the origin would be minus this.
    pull = np.vecdot(model.curvature.head, model.coefficients[:, None])
    pull += ridge.penalties(shrinkage, columns.terms, len(pool)) * model.coefficients
    whitening = Whitening(model.curvature.of(kept), problem.penalties)
    return Anchor(whitening.coefficients(whitening.gradients(pull[None, :, kept]))[0])
