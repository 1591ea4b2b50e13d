"""From scores to a ranking. Ties go to the higher ANOVA score, then to the earlier name."""

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.tails import f_with_log_tail, log_chi2_tail
from featpick.services.preparation.rows import Kind, Training, once_per_fold
from featpick.services.selectors.base import Ranking
from featpick.services.selectors.moments import by_candidate, class_sums

_TIE_BITS = 40  # twelve significant digits
# How far rounding may part the standardised values of twins, and the scores computed from them.
_FLOAT32_VALUES = 1e-5
_FLOAT32_SCORES = 1e-3


def ranked_by(training: Training, scores: Floats | Ints, then: Floats | None = None) -> Ranking:
    """Rank the candidates by descending score, NaN last; `then` settles ties ahead of the rule."""
    keys = [_levelled(training, key) for key in (then, scores) if key is not None]
    order = np.lexsort([precedence(training), *(-_rounded(key) for key in keys)])
    return Ranking(order=training.candidates[order], scores=keys[-1][order])


@once_per_fold
def precedence(training: Training) -> Ints:
    """Each candidate's place under the tie rule alone, from 0."""
    order = np.lexsort([name_ranks(training), -_rounded(anova_scores(training))])
    return np.argsort(order)


@once_per_fold
def anova_scores(training: Training) -> Floats:
    """Each candidate's one-way F; if categorical, the F with the p-value of its chi-square test."""
    stats, rows = class_sums(training), len(training)
    seen = stats.sizes > 0
    df_between, df_within = max(seen.sum() - 1, 1), max(rows - seen.sum(), 1)
    between = (stats.excess[:, seen] ** 2 / stats.sizes[seen]).sum(axis=1)
    within = np.maximum(stats.squares - between, 1e-12 * rows)
    scores = by_candidate(training, between / within * df_within / df_between)

    categorical = training.layout.kinds[training.candidates] == Kind.CATEGORICAL
    if categorical.any():
        counts = stats.sums.sum(axis=1)
        chi2 = by_candidate(training, between * rows / np.maximum(counts, 1))[categorical]
        levels = by_candidate(training, np.sign(counts))[categorical]
        log_p = log_chi2_tail(chi2, np.maximum(levels - 1, 1) * df_between)
        scores[categorical] = f_with_log_tail(log_p, df_between, df_within)
    return scores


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
    return twins


def _patterns(training: Training, columns: Ints) -> Ints:
    """A 64-bit hash of how each column splits the rows at its mean, whichever way up it is."""
    keys = np.random.default_rng(0).integers(2**64, size=len(training), dtype=np.uint64)
    above = _sum_keys(
        keys, columns, training.dense.T, training.codes.indptr, training.codes.indices
    )
    patterns: Ints = np.minimum(above, keys.sum() - above)
    return patterns


@kernel
def _sum_keys(keys: Ints, columns: Ints, dense: Floats, bounds: Ints, members: Ints) -> Ints:
    """Over the rows that are above each column's mean; the codes' rows are given in CSC form."""
    sums = np.zeros(len(columns), np.uint64)
    for j, column in enumerate(columns):
        if column < len(dense):
            for row in range(len(keys)):
                sums[j] += keys[row] if dense[column, row] > 0 else np.uint64(0)
        else:
            code = column - len(dense)
            for row in members[bounds[code] : bounds[code + 1]]:
                sums[j] += keys[np.uintp(row)]
    return sums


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


def _levelled(training: Training, scores: Floats | Ints) -> Floats:
    """Give twins one score where only rounding parts them. Whole numbers are exact."""
    own = scores.astype(np.float64)
    if scores.dtype.kind != "f":
        return own
    firsts = own[first_twins(training)]
    return np.where(np.isclose(own, firsts, rtol=_FLOAT32_SCORES, atol=0), firsts, own)


def _rounded(scores: Floats) -> Floats:
    mantissas, exponents = np.frexp(scores)
    rounded: Floats = np.ldexp(np.rint(np.ldexp(mantissas, _TIE_BITS)), exponents - _TIE_BITS)
    return rounded
