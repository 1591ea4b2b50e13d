"""Principal components of the standardised candidates, and features ranked by their loadings."""

import numpy as np

from featpick.services.fitting.moments import by_candidate, class_sums, gram, inner_grams, is_narrow
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Kind, Training, once_per_fold
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by

MAX_COMPONENTS = 1000
_COMPONENTS_SCORED = 10
_ROUNDING = 1e-6  # of the largest variance: a smaller component is noise from collinear columns


class Pca(Selector):
    title = "principal component analysis"
    meaning = "Blends all the features into components, so every one must be measured"
    citation = "Jolliffe IT. Principal Component Analysis, 2nd ed. Springer, 2002."
    uses_outcome = False
    outcomes = EVERY_OUTCOME
    score_type = "share of variance"
    ranks_components = True

    def rank(self, training: Training, request: Request) -> Ranking:
        variances, loadings = _components(training, min(request.depth, MAX_COMPONENTS))
        shares = variances / _variances(training).sum()
        capped = f"PCA computed only its first {MAX_COMPONENTS:,} components."
        return Ranking(
            order=np.arange(len(shares)),
            scores=shares,
            loadings=loadings,
            approximations=(capped,) if request.depth > MAX_COMPONENTS else (),
        )


class PcaLoadings(Selector):
    title = "principal component loadings"
    meaning = "The features that weigh most in the leading components"
    citation = "Jolliffe IT. Principal Component Analysis, 2nd ed. Springer, 2002."
    uses_outcome = False
    outcomes = EVERY_OUTCOME
    score_type = "share of the feature's variance in the leading components"

    def rank(self, training: Training, request: Request) -> Ranking:
        count = int(np.clip(len(training.candidates) // 2, 1, _COMPONENTS_SCORED))
        variances, loadings = _components(training, count)
        explained = by_candidate(training, loadings[:, :count] ** 2 @ variances[:count])
        return ranked_by(training, explained / training.layout.widths[training.candidates])


def _variances(training: Training) -> Floats:
    """Of each candidate's standardised columns, summed. SMOTE's rows move them away from 1."""
    layout = training.layout
    units = np.where(layout.kinds[layout.owners] == Kind.NUMERIC, 1, layout.scale)
    return by_candidate(training, class_sums(training).squares / units**2) / len(training)


@once_per_fold
def _components(training: Training, wanted: int) -> tuple[Floats, Floats]:
    """Descending variances and (columns, components) loadings; all of them where that is cheap."""
    columns = training.layout.columns(training.candidates)
    if is_narrow(training) or len(columns) <= 4 * wanted:
        variances, vectors = np.linalg.eigh(_covariance(training, columns))
    else:
        variances, vectors = _leading_eigenpairs(training, columns, min(wanted, len(training)))
    kept = np.argsort(-variances)[: np.count_nonzero(variances > _ROUNDING * variances.max())]
    vectors = vectors[:, kept[:MAX_COMPONENTS]]
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=0)[None], axis=0)
    loadings = np.zeros((training.layout.starts[-1], vectors.shape[1]))
    loadings[columns] = vectors * np.sign(largest)
    return variances[kept[:MAX_COMPONENTS]], loadings


def _covariance(training: Training, columns: Ints) -> Floats:
    if is_narrow(training):
        kept = np.append(0, 1 + columns)
        products = inner_grams(training, False).sum(axis=0)[np.ix_(kept, kept)]
    else:
        products = gram(training, columns)
    moments = products / len(training)
    covariance: Floats = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
    return covariance


def _leading_eigenpairs(training: Training, columns: Ints, count: int) -> tuple[Floats, Floats]:
    """Lanczos iteration, which needs only products with the rows and so leaves codes sparse."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    def times_covariance(vector: Floats) -> Floats:
        coefficients = np.zeros((training.layout.starts[-1], 1))
        coefficients[columns, 0] = vector
        projected = training.dot(coefficients)
        products: Floats = training.correlate(projected - projected.mean())[columns, 0]
        return products / len(training)

    size = len(columns)
    covariance = LinearOperator((size, size), times_covariance, dtype=np.float64)
    variances, vectors = eigsh(covariance, count, which="LA", tol=1e-6, rng=training.seed)
    return variances, vectors
