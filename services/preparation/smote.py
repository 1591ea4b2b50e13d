"""SMOTE: synthetic rows of the smaller classes, each between two real rows that are alike.

Chawla NV, Bowyer KW, Hall LO, Kegelmeyer WP. SMOTE: synthetic minority over-sampling technique.
J Artif Intell Res 2002;16:321-357.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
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
        patients=None if training.patients is None else training.patients[rows.near],
        synthetic=order >= len(real),
    )
    few = ((counts <= NEIGHBOURS) & (counts < largest)).any()
    return balanced, [_FEW_NEIGHBOURS] if few else []


def _synthesise(
    training: Training, groups: Ints, wanted: Ints, rng: np.random.Generator
) -> _Blends:
    """`wanted[g]` rows for each group g, a class within an inner fold.

    Each lies between a random member and one of its nearest neighbours. The draws are those of
    imbalanced-learn, which does not return the parents that levels, codes and gaps come from.
    """
    draws = np.random.RandomState(rng.integers(2**31))
    parents, shares = [np.zeros((2, 0), np.intp)], [np.zeros(0)]
    for group in np.flatnonzero(wanted):
        members = np.flatnonzero(groups == group)
        neighbours = _neighbours(_points(training, members))
        picks = draws.randint(neighbours.size, size=wanted[group])
        parents.append(members[np.stack([picks // neighbours.shape[1], neighbours.flat[picks]])])
        shares.append(draws.uniform(size=wanted[group]))
    pairs, share = np.hstack(parents), np.concatenate(shares)
    near, far = np.where(share <= 0.5, pairs, pairs[::-1])
    return _Blends(near, far, np.minimum(share, 1 - share))


def _neighbours(points: Floats | Sparse) -> Ints:
    """(points, neighbours). A lone point is its own neighbour, and so is copied."""
    if points.shape[0] == 1:
        return np.zeros((1, 1), np.intp)
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, points.shape[0]), algorithm="brute")
    with one_openmp_thread():
        nearest: Ints = search.fit(points).kneighbors(points, return_distance=False)
    return nearest[:, 1:]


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
