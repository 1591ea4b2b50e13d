"""From scores to a ranking. Ties go to the higher ANOVA score, then to the earlier name."""

import numpy as np

from featpick.services.fitting.ties import first_twins, name_ranks
from featpick.services.fitting.univariate import anova_scores
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Training, once_per_fold
from featpick.services.selectors.base import Ranking

_TIE_BITS = 40  # twelve significant digits
_FLOAT32_SCORES = 1e-3  # how far rounding may move the scores of identical features apart


def ranked_by(training: Training, scores: Floats | Ints, then: Floats | None = None) -> Ranking:
    """Rank the candidates by descending score, NaN last; `then` settles ties ahead of the rule."""
    keys = [_equal_for_twins(training, key) for key in (then, scores) if key is not None]
    order = np.lexsort([precedence(training), *(-_rounded(key) for key in keys)])
    return Ranking(order=training.candidates[order], scores=keys[-1][order])


def leaders(training: Training, scores: Floats, count: int) -> Ints:
    """The positions of up to `count` candidates that have a score, best first."""
    near = np.flatnonzero(~np.isnan(scores))
    if len(near) > count:
        near = near[scores[near] >= np.partition(scores[near], -count)[-count]]
    return near[np.lexsort([precedence(training)[near], -_rounded(scores[near])])][:count]


@once_per_fold
def precedence(training: Training) -> Ints:
    """Each candidate's place under the tie rule alone, from 0."""
    order = np.lexsort([name_ranks(training), -_rounded(anova_scores(training))])
    return np.argsort(order)


def _equal_for_twins(training: Training, scores: Floats | Ints) -> Floats:
    """Give identical features one score where only rounding makes theirs differ."""
    own = scores.astype(np.float64)
    if scores.dtype.kind != "f":
        return own
    firsts = own[first_twins(training)]
    return np.where(np.isclose(own, firsts, rtol=_FLOAT32_SCORES, atol=0), firsts, own)


def _rounded(scores: Floats) -> Floats:
    mantissas, exponents = np.frexp(scores)
    rounded: Floats = np.ldexp(np.rint(np.ldexp(mantissas, _TIE_BITS)), exponents - _TIE_BITS)
    return rounded
