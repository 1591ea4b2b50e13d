"""SMOTE: synthetic rows of the smaller classes, each between two real rows that are alike."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from imblearn.over_sampling import SMOTE
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestNeighbors

from featpick.services.common.notices import Notice
from featpick.services.numerics.arrays import Bools, Floats, Ints, Sparse
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.openmp import one_openmp_thread
from featpick.services.preparation.rows import Kind, Training

NEIGHBOURS = 5

_FEW_NEIGHBOURS = Notice(
    code="smote_few_neighbours",
    message=(
        f"A class is too small for SMOTE to find {NEIGHBOURS} neighbours within each inner fold. "
        "It used fewer, so the synthetic rows are close to copies; `balance: none` is safer."
    ),
)


@dataclass(frozen=True)
class _Blends:
    """Rows that each lie a `share`, at most a half, of the way from one real row to another."""

    near: Ints
    far: Ints
    share: Floats


def oversample(training: Training) -> tuple[Training, list[Notice]]:
    """Bring every class up to the largest, within each inner fold so that none sees another.

    Numbers are interpolated. Levels, codes and gaps are those of the nearer parent.
    """
    rng = np.random.default_rng(training.seed)
    folds = np.repeat(np.arange(len(training.inner_folds)), np.diff(training.inner_bounds))
    groups = folds * training.classes.count + training.classes.labels
    counts = np.bincount(groups, minlength=len(training.inner_folds) * training.classes.count)
    counts = counts.reshape(-1, training.classes.count)
    largest = counts.max(axis=1, keepdims=True)
    made = _synthesise(training, groups, ((largest - counts) * (counts > 0)).ravel(), rng)

    real = np.arange(len(training))
    near = np.append(real, made.near)
    order = np.concatenate(
        [rng.permutation(np.flatnonzero(folds[near] == fold)) for fold in range(len(counts))]
    )
    shares = np.concatenate([np.zeros(len(real)), made.share], dtype=np.float32)
    rows = _Blends(near[order], np.append(real, made.far)[order], shares[order])
    balanced = replace(
        training,
        dense=_interpolate(training, rows),
        codes=training.codes.tocsr()[rows.near].tocsc(),
        missing=training.missing.T.take(rows.near, axis=1).T,
        outcome=training.outcome.take(rows.near),
        inner_bounds=np.append(0, np.bincount(folds[near], minlength=len(counts)).cumsum()),
        weights=None,
        synthetic=order >= len(real),
    )
    few = ((counts <= NEIGHBOURS) & (counts < largest)).any()
    return balanced, [_FEW_NEIGHBOURS] if few else []


def _synthesise(
    training: Training, groups: Ints, wanted: Ints, rng: np.random.Generator
) -> _Blends:
    """`wanted[g]` rows for each group g, a class within an inner fold.

    SMOTE runs on the members' indicator vectors, so that each new row names its two parents.
    """
    members = np.flatnonzero(wanted[groups])
    if not len(members):
        return _Blends(members, members, np.zeros(0))
    totals = wanted + np.bincount(groups, minlength=len(wanted))
    sampler = SMOTE(
        sampling_strategy={group: totals[group] for group in np.flatnonzero(wanted)},
        k_neighbors=_NeighboursByIndicator(_points(training, members), NEIGHBOURS + 1),
        random_state=np.random.RandomState(rng.integers(2**31)),
    )
    # SMOTE insists on a second class: an empty last row plays it.
    indicators = sparse.eye_array(len(members) + 1, len(members), format="csr")
    with one_openmp_thread(), config_context(assume_finite=True, skip_parameter_validation=True):
        resampled, _ = sampler.fit_resample(indicators, np.append(groups[members], len(wanted)))
    mixing = resampled[len(members) + 1 :]
    first, last = mixing.indptr[:-1], mixing.indptr[1:] - 1
    first_is_nearer = mixing.data[first] >= mixing.data[last]
    near, far = np.where(first_is_nearer, (first, last), (last, first))
    return _Blends(
        members[mixing.indices[near]], members[mixing.indices[far]], 1 - mixing.data[near]
    )


class _NeighboursByIndicator(BaseEstimator):  # type: ignore[misc]
    """A neighbour search among rows of `points`, which its inputs name by indicator vectors.

    SMOTE asks for the neighbours of the very rows that it fitted, and drops the first of each.
    """

    def __init__(self, points: Floats | Sparse, n_neighbors: int) -> None:
        self.points = points
        self.n_neighbors = n_neighbors

    def fit(self, indicators: Sparse) -> Self:
        count = min(self.n_neighbors, indicators.shape[0])
        search = NearestNeighbors(n_neighbors=count, algorithm="brute")
        self.search_ = search.fit(self.points[indicators.indices])
        return self

    def kneighbors(self, indicators: Sparse, return_distance: bool) -> Any:
        if indicators.shape[0] == 1:  # a lone row is its own neighbour, and so is copied
            return np.zeros((1, 2), np.intp)
        points = self.points[indicators.indices]
        return self.search_.kneighbors(points, return_distance=return_distance)

    def kneighbors_graph(self, indicators: Sparse) -> Sparse:
        """Part of the interface that SMOTE demands of a neighbour search."""
        return self.search_.kneighbors_graph(self.points[indicators.indices])


def _dense_kinds(training: Training) -> Ints:
    return training.layout.kinds[training.layout.owners[: training.n_dense]]


def _points(training: Training, rows: Ints) -> Floats | Sparse:
    """Coordinates in which a differing level or code is as far as one standard deviation."""
    kinds, scale = _dense_kinds(training), training.layout.scale[: training.n_dense]
    stretch = np.select(
        [kinds == Kind.BINARY, kinds == Kind.CATEGORICAL], [scale, scale / 2**0.5], 1
    )
    dense = training.dense[rows] * stretch
    if not training.codes.shape[1]:
        return dense
    return sparse.hstack([sparse.csr_array(dense), training.codes[rows]], format="csr")


def _interpolate(training: Training, rows: _Blends) -> Floats:
    dense = np.empty((len(rows.near), training.n_dense), np.float32, order="F")
    numeric = _dense_kinds(training) == Kind.NUMERIC
    _blend(training.dense.T, numeric, rows.near, rows.far, rows.share, dense.T)
    return dense


@kernel
def _blend(
    columns: Floats, numeric: Bools, near: Ints, far: Ints, share: Floats, blended: Floats
) -> None:
    for j in range(len(columns)):
        for row in range(len(near)):
            value = columns[j, np.uintp(near[row])]
            if numeric[j]:
                value += share[row] * (columns[j, np.uintp(far[row])] - value)
            blended[j, row] = value
