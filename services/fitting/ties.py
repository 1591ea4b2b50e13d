"""What settles ties between features: their names, and being twins (the same but for units)."""

from collections.abc import Iterator

import numpy as np

from featpick.services.fitting.univariate import anova_scores
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Kind, Training, once_per_fold

_SAMPLED_ROWS, _FEWEST_MOVES = 200, 16
_FLOAT32_VALUES = 1e-5  # how far rounding may part the standardised values of twins


@once_per_fold
def first_twins(training: Training) -> Ints:
    """For each candidate, the position of the first by name that is the same but for its units."""
    # Twins have the same ANOVA score, so only candidates that all but tie on it are compared.
    roots = np.sqrt(anova_scores(training))
    order = np.argsort(roots)
    close = np.diff(roots[order]) <= _FLOAT32_VALUES * (1 + roots[order[1:]])
    suspects = order[np.append(close, False) | np.append(False, close)]
    suspects = suspects[np.argsort(name_ranks(training)[suspects])]

    twins, features = np.arange(len(roots)), training.candidates
    patterns = _patterns(training, training.layout.starts[features[suspects]])
    _, same, counts = np.unique(patterns, return_inverse=True, return_counts=True)
    suspects, patterns = suspects[counts[same] > 1], patterns[counts[same] > 1]
    by_pattern: dict[int, list[int]] = {}
    for position, pattern in zip(suspects.tolist(), patterns.tolist(), strict=True):
        alike = by_pattern.setdefault(pattern, [])
        for earlier in alike:
            if _same_sizes(training, features[earlier], features[position]):
                twins[position] = earlier
                break
        else:
            alike.append(position)
    for earlier, later in _in_other_units(training):
        twins[twins == later] = twins[earlier]
    return twins


def _in_other_units(training: Training) -> Iterator[tuple[int, int]]:
    """Positions of numbers that are the same but for their bounds and their filled gaps.

    Those are rounded in each feature's own unit, so such twins differ slightly in a few rows. Only
    features that rise and fall together over the first rows are compared.
    """
    if len(training) <= _FEWEST_MOVES:
        return
    layout, by_name = training.layout, np.argsort(name_ranks(training))
    numbers = by_name[layout.kinds[training.candidates[by_name]] == Kind.NUMERIC]
    features = training.candidates[numbers]
    head = training.dense[:_SAMPLED_ROWS, layout.starts[features]]
    gaps = training.missing[:_SAMPLED_ROWS, features]
    moves = (np.sign(np.diff(head, axis=0)) * ~(gaps[1:] | gaps[:-1])).astype(np.int8).T
    moves *= np.take_along_axis(moves, np.abs(moves).argmax(axis=1)[:, None], axis=1)
    by_moves: dict[bytes, list[int]] = {}
    for at in np.flatnonzero(np.count_nonzero(moves, axis=1) >= _FEWEST_MOVES).tolist():
        alike = by_moves.setdefault(moves[at].tobytes(), [])
        same = (each for each in alike if _on_one_line(training, features[[each, at]]))
        if (earlier := next(same, None)) is None:
            alike.append(at)
        else:
            yield numbers[earlier], numbers[at]


def _on_one_line(training: Training, pair: Ints) -> bool:
    """Whether two numbers have the same gaps, and lie on a line wherever neither is at a bound."""
    values, gaps = training.take(training.layout.starts[pair]).T, training.missing[:, pair].T
    inside = (values > values.min(axis=1)[:, None]) & (values < values.max(axis=1)[:, None])
    kept = values[:, (inside & ~gaps).all(axis=0)]
    if not np.array_equal(*gaps) or min(len(np.unique(own)) for own in kept) < 3:
        return False
    within, overall = (np.abs(np.corrcoef(each)).min() for each in (kept, values))
    return bool(within > 1 - 1e-11 and overall > 0.999)


def _patterns(training: Training, columns: Ints) -> Ints:
    """A 64-bit hash of how each column splits the rows at its mean, whichever way up it is."""
    keys = np.random.default_rng(0).integers(2**64, size=len(training), dtype=np.uint64)
    above, codes = np.zeros(len(columns), np.uint64), training.codes
    _sum_keys(keys, columns, training.dense.T, codes.indptr, codes.indices, above)
    patterns: Ints = np.minimum(above, keys.sum() - above)
    return patterns


@kernel
def _sum_keys(
    keys: Ints, columns: Ints, dense: Floats, bounds: Ints, members: Ints, sums: Ints
) -> None:
    """Over the rows that are above each column's mean; the codes' rows are given in CSC form."""
    for j in range(len(columns)):
        column = columns[j]
        if column < len(dense):
            for row in range(len(keys)):
                sums[j] += keys[row] if dense[column, row] > 0 else np.uint64(0)
        else:
            code = column - len(dense)
            for row in members[bounds[code] : bounds[code + 1]]:
                sums[j] += keys[np.uintp(row)]


def _same_sizes(training: Training, first: int, second: int) -> bool:
    """Whether two features with one pattern are also equally far from their means in every row."""
    layout = training.layout
    if layout.kinds[first] == layout.kinds[second] == Kind.BINARY:
        return True
    ours, theirs = (np.abs(training.take(layout.columns(np.array([j])))) for j in (first, second))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, atol=_FLOAT32_VALUES)


@once_per_fold
def name_ranks(training: Training) -> Ints:
    """Each candidate's place in order of name, from 0."""
    names = [training.layout.names[feature] for feature in training.candidates.tolist()]
    return np.argsort(sorted(range(len(names)), key=names.__getitem__))
