"""SMOTE: synthetic rows of the smaller classes, each between two real rows that are alike."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from imblearn.over_sampling import SMOTE
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestNeighbors

from featpick.services.numerics.arrays import Floats, Ints, Sparse
from featpick.services.numerics.openmp import one_openmp_thread
from featpick.services.preparation.rows import Kind, Training
from featpick.services.results import Notice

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
    folds = [_balance(training, fold, rng) for fold in training.inner_folds]
    sizes = [sum(len(part.near) for part in parts) for parts in folds]
    bounds = np.append(0, np.cumsum(sizes))
    shuffled = np.concatenate([bounds[i] + rng.permutation(size) for i, size in enumerate(sizes)])
    parts = [part for parts in folds for part in parts]
    rows = _Blends(
        near=np.concatenate([part.near for part in parts])[shuffled],
        far=np.concatenate([part.far for part in parts])[shuffled],
        share=np.concatenate([part.share for part in parts], dtype=np.float32)[shuffled],
    )
    synthetic = np.concatenate(
        [
            np.arange(size) >= real
            for size, real in zip(sizes, np.diff(training.inner_bounds), strict=True)
        ]
    )
    balanced = replace(
        training,
        dense=_interpolate(training, rows),
        codes=training.codes.tocsr()[rows.near].tocsc(),
        missing=training.missing.T.take(rows.near, axis=1).T,
        y=training.y[rows.near],
        inner_bounds=bounds,
        weights=None,
        synthetic=synthetic[shuffled],
    )
    return balanced, [_FEW_NEIGHBOURS] if _lacks_neighbours(training) else []


def _lacks_neighbours(training: Training) -> bool:
    tallies = (
        np.bincount(training.y[f], minlength=training.n_classes) for f in training.inner_folds
    )
    return any(counts.min() <= NEIGHBOURS and counts.min() < counts.max() for counts in tallies)


def _balance(training: Training, fold: slice, rng: np.random.Generator) -> list[_Blends]:
    """An inner fold's real rows, then the synthetic rows of each class that is short."""
    rows = np.arange(fold.start, fold.stop)
    counts = np.bincount(training.y[fold], minlength=training.n_classes)
    parts = [_Blends(rows, rows, np.zeros(len(rows)))]
    for label in np.flatnonzero((counts > 0) & (counts < counts.max())):
        members = rows[training.y[fold] == label]
        wanted = int(counts.max() - counts[label])
        parts.append(_synthesise(training, members, wanted, int(rng.integers(2**31))))
    return parts


def _synthesise(training: Training, members: Ints, wanted: int, seed: int) -> _Blends:
    """Run SMOTE on the members' indicator vectors, so that each new row names its two parents."""
    size = len(members)
    if size == 1:
        copies = np.repeat(members, wanted)
        return _Blends(copies, copies, np.zeros(wanted))
    search = _NeighboursByIndicator(_points(training, members), min(NEIGHBOURS + 1, size))
    sampler = SMOTE(sampling_strategy={1: size + wanted}, k_neighbors=search, random_state=seed)
    # SMOTE insists on a second class: an empty last row plays it.
    indicators = sparse.eye_array(size + 1, size, format="csr")
    resampled, _ = sampler.fit_resample(indicators, np.append(np.ones(size, int), 0))
    mixing = resampled[size + 1 :]
    first, last = mixing.indptr[:-1], mixing.indptr[1:] - 1
    first_is_nearer = mixing.data[first] >= mixing.data[last]
    near, far = np.where(first_is_nearer, (first, last), (last, first))
    return _Blends(
        members[mixing.indices[near]], members[mixing.indices[far]], 1 - mixing.data[near]
    )


class _NeighboursByIndicator(BaseEstimator):  # type: ignore[misc]
    """A neighbour search whose inputs are indicator vectors that stand for rows of `points`."""

    def __init__(self, points: Floats | Sparse, n_neighbors: int) -> None:
        self.points = points
        self.n_neighbors = n_neighbors

    def fit(self, indicators: Sparse) -> Self:
        search = NearestNeighbors(n_neighbors=self.n_neighbors, algorithm="brute")
        self.search_ = search.fit(indicators @ self.points)
        return self

    def kneighbors(self, indicators: Sparse, return_distance: bool) -> Any:
        with one_openmp_thread():
            return self.search_.kneighbors(
                indicators @ self.points, return_distance=return_distance
            )

    def kneighbors_graph(self, indicators: Sparse) -> Sparse:
        """Part of the interface that SMOTE demands of a neighbour search."""
        return self.search_.kneighbors_graph(indicators @ self.points)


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
    """Column by column, so that nothing as large as the result is held beside it."""
    dense = np.empty((len(rows.near), training.n_dense), np.float32, order="F")
    for real, blended, kind in zip(training.dense.T, dense.T, _dense_kinds(training), strict=True):
        blended[:] = real.take(rows.near)
        if kind == Kind.NUMERIC:
            blended += rows.share * (real.take(rows.far) - blended)
    return dense
