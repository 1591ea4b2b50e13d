"""A model's Hessian, and the coordinates in which it is the identity."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf, dtrtri

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.grams import gram, gram_diagonal, gram_rows
from featpick.services.numerics.linear.losses import Loss

_MAX_FACTORED = 1500
_ALWAYS_FACTORED = 400  # columns; the penalty makes up for fewer rows, and iterating costs more
_WIDE_HEAD = 8
_ROUNDING = 1e-5  # of the diagonal: covers float32's error where columns are collinear
_COUPLED_ROUNDING = 1e-5  # likewise, of the diagonal before the couplings take most of it away
_LEAST_WEIGHT = 1e-6
_SAMPLE_SHARE, _SAMPLE_PER_COLUMN = 0.08, 3
_LEAST_SEEN = 0.25  # of a column's curvature, as a sample estimates it


def row_weights(coefficients: Floats, design: Design, loss: Loss) -> Floats:
    """Each row's curvature under one model, (outputs, rows); never zero."""
    scores = design.scores(coefficients[None], np.array([design.width]), keep_ties=False)
    return weights_at(scores[0], loss)


def weights_at(scores: Floats, loss: Loss) -> Floats:
    """`row_weights`, given the model's (outputs, rows) scores."""
    return loss.curvatures(scores) + _LEAST_WEIGHT


def is_factorable(design: Design) -> bool:
    return design.width <= min(_MAX_FACTORED, max(design.n_rows, _ALWAYS_FACTORED))


@dataclass(frozen=True)
class Curvature:
    """The loss's Hessian for each output. Of a wide design, only its first columns and diagonal."""

    head: Floats  # (outputs, columns, head columns)
    diagonal: Floats  # (outputs, columns)
    _latest: dict[bytes, "Whitening"] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def at(cls, coefficients: Floats, design: Design, loss: Loss, rough: bool = False) -> Self:
        """If `rough`, a sample of the rows may stand for them all."""
        width = design.width
        weights = row_weights(coefficients, design, loss)
        if is_factorable(design):
            whole = (_sampled_gram if rough else gram)(design, weights)
            if loss.couples_rows and not rough:
                scores = design.scores(coefficients[None], np.array([width]), keep_ties=False)
                for own, (signs, vectors) in zip(whole, loss.couplings(scores[0]), strict=True):
                    rounding = _COUPLED_ROUNDING * own.diagonal()
                    products = design.products(vectors)
                    own += (products.T * signs) @ products + np.diag(rounding)
            return cls(whole, whole.diagonal(axis1=1, axis2=2))
        # A rare column whose rows are all fitted well has almost no curvature, until a step goes
        # too far. Without the floor such columns keep every step short.
        weights += loss.curvature_floor()[:, None]
        head = gram_rows(design, weights, np.arange(min(width, _WIDE_HEAD)))
        return cls(head.mT, gram_diagonal(design, weights))

    @property
    def whole(self) -> bool:
        return bool(self.head.shape[1] == self.head.shape[2])

    def whitening(self, penalties: Floats) -> "Whitening":
        """Factored once for callers that ask in turn with the same penalties."""
        if (key := penalties.tobytes()) not in self._latest:
            self._latest.clear()
            self._latest[key] = Whitening(self, penalties)
        return self._latest[key]

    def of(self, columns: Ints) -> Self:
        """A whole Hessian, for some of its columns in another order."""
        return type(self)(self.head.take(columns, 1).take(columns, 2), self.diagonal[:, columns])


def _sampled_gram(design: Design, weights: Floats) -> Floats:
    rows = max(_SAMPLE_SHARE * design.n_rows, _SAMPLE_PER_COLUMN * design.width)
    sample = design.first_blocks(math.ceil(rows / design.blocks[0].rows.stop))
    if 2 * sample.n_rows > design.n_rows:
        return gram(design, weights)
    estimate = gram(sample, weights[:, : sample.n_rows]) * (design.n_rows / sample.n_rows)
    # A sample may lack a rare column's rows. Raising its diagonal would be no cure: steps would
    # then stray along the directions in which one-hot columns cancel.
    seen = estimate.diagonal(axis1=1, axis2=2) >= _LEAST_SEEN * gram_diagonal(design, weights)
    return estimate if seen.all() else gram(design, weights)


class Whitening:
    """Coordinates u = L'b, where LL' is the penalised Hessian and L is lower triangular.

    L's leading block factors the Hessian of the leading columns, so one L serves every prefix:
    a prefix is zero from the same position on in b and in u, and zeroing the end of an optimum's
    u gives the prefix's optimum under the quadratic approximation.

    Arrays have shape (models, outputs, columns).
    """

    def __init__(self, curvature: Curvature, penalties: Floats) -> None:
        split = self._split = curvature.head.shape[2]
        added = penalties + _ROUNDING * curvature.diagonal
        self._factor = curvature.head[:, :split].copy()
        self._factor.reshape(len(added), -1)[:, :: split + 1] += added[:, :split]
        for factor in self._factor:
            # LAPACK is column-major, so it works in place on the transpose.
            if dpotrf(factor.T, overwrite_a=True)[1]:
                raise np.linalg.LinAlgError("a Hessian is not positive definite")
        self.mass = float(curvature.diagonal[:, 0].sum())  # the rows' total curvature
        self._wide: tuple[Floats, Floats] | None = None  # L's rows past the head, and diagonal
        if not curvature.whole:
            cross = self._solved(curvature.head[:, split:].swapaxes(0, 1), True).swapaxes(0, 1)
            unexplained = curvature.diagonal[:, split:] - np.vecdot(cross, cross)
            self._wide = cross, np.sqrt(unexplained.clip(0) + added[:, split:])

    def whiten(self, coefficients: Floats) -> Floats:
        if not self._wide:
            return _times(coefficients, self._factor)
        (head, tail), (cross, roots) = self._parts(coefficients), self._wide
        whitened = _times(head, self._factor) + _times(tail, cross)
        return np.concatenate([whitened, tail * roots], axis=2)

    def coefficients(self, whitened: Floats) -> Floats:
        if not self._wide:
            return self._solved(whitened, False)
        (head, tail), (cross, roots) = self._parts(whitened), self._wide
        tail = tail / roots
        return np.concatenate([self._solved(head - _times(tail, cross), False), tail], axis=2)

    def gradients(self, of_coefficients: Floats) -> Floats:
        """Gradients with respect to u, from those with respect to b."""
        if not self._wide:
            return self._solved(of_coefficients, True)
        (head, tail), (cross, roots) = self._parts(of_coefficients), self._wide
        head = self._solved(head, True)
        return np.concatenate([head, (tail - _times(head, cross.mT)) / roots], axis=2)

    def covariance(self) -> Floats:
        """The inverse of a whole Hessian, (outputs, columns, columns)."""
        inverse = self._inverse()
        covariance: Floats = inverse.mT @ inverse
        return covariance

    def variances(self) -> Floats:
        """The diagonal of the inverse Hessian, (outputs, columns); approximate when wide."""
        inverse = self._inverse()
        head: Floats = np.einsum("oij,oij->oj", inverse, inverse)
        return np.concatenate([head, self._wide[1] ** -2], axis=1) if self._wide else head

    def _inverse(self) -> Floats:
        return np.array([dtrtri(factor.T)[0].T for factor in self._factor])

    def _solved(self, vectors: Floats, is_transposed: bool) -> Floats:
        """Each output's vectors times the inverse of its factor, or of the factor's transpose."""
        solved = np.empty(vectors.shape)
        for output, factor in enumerate(self._factor):
            solved[:, output] = dtrsm(1, factor.T, vectors[:, output].T, trans_a=is_transposed).T
        return solved

    def _parts(self, array: Floats) -> tuple[Floats, Floats]:
        return array[:, :, : self._split], array[:, :, self._split :]


def _times(vectors: Floats, matrices: Floats) -> Floats:
    """Each output's vectors times that output's matrix."""
    return (vectors.swapaxes(0, 1) @ matrices).swapaxes(0, 1)
