"""From scores to a ranking. Ties go to the higher ANOVA score, then to the earlier name."""

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.tails import f_with_log_tail, log_chi2_tail
from featpick.services.preparation.rows import Kind, Training, once_per_fold
from featpick.services.selectors.base import Ranking
from featpick.services.selectors.moments import by_candidate, class_sums

_TIE_BITS = 40  # twelve significant digits
_FLOAT32_NOISE = 1e-3  # how far rounding may part the scores of identical features


def ranked_by(training: Training, scores: Floats, then: Floats | None = None) -> Ranking:
    """Rank the candidates by descending score, NaN last; `then` settles ties ahead of the rule."""
    keys = [_levelled(training, key) for key in (then, scores) if key is not None]
    order = np.lexsort([precedence(training), *(-_rounded(key) for key in keys)])
    return Ranking(order=training.candidates[order], scores=keys[-1][order])


@once_per_fold
def precedence(training: Training) -> Ints:
    """Each candidate's place under the tie rule alone, from 0."""
    order = np.lexsort([_name_ranks(training), -_rounded(anova_scores(training))])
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
    """For each candidate, the position of the first by name that holds the same values."""
    # Twins have equal ANOVA scores, so only candidates that tie on it need comparing.
    _, tie, tie_sizes = np.unique(anova_scores(training), return_inverse=True, return_counts=True)
    tied = np.flatnonzero(tie_sizes[tie] > 1)
    twins = np.arange(len(tie))
    first: dict[bytes, int] = {}
    for position in tied[np.argsort(_name_ranks(training)[tied])].tolist():
        contents = _contents(training, int(training.candidates[position]))
        twins[position] = first.setdefault(contents, position)
    return twins


def _contents(training: Training, feature: int) -> bytes:
    start, stop = training.layout.starts[feature : feature + 2].tolist()
    if start >= training.n_dense:
        code, codes = start - training.n_dense, training.codes
        rows = np.sort(codes.indices[codes.indptr[code] : codes.indptr[code + 1]])
    elif training.layout.kinds[feature] == Kind.BINARY:
        rows = np.flatnonzero(training.dense[:, start] > 0)
    else:
        return training.dense[:, start:stop].tobytes("F")
    return rows.astype(np.int64).tobytes()


@once_per_fold
def _name_ranks(training: Training) -> Ints:
    names = [training.layout.names[feature] for feature in training.candidates.tolist()]
    return np.argsort(sorted(range(len(names)), key=names.__getitem__))


def _levelled(training: Training, scores: Floats) -> Floats:
    """Give identical features one score where only rounding parts them."""
    scores = np.asarray(scores, np.float64)
    firsts = scores[first_twins(training)]
    return np.where(np.isclose(scores, firsts, rtol=_FLOAT32_NOISE, atol=0), firsts, scores)


def _rounded(scores: Floats) -> Floats:
    mantissas, exponents = np.frexp(scores)
    rounded: Floats = np.ldexp(np.rint(np.ldexp(mantissas, _TIE_BITS)), exponents - _TIE_BITS)
    return rounded
