"""Penalties estimated from the data, by maximising the model's evidence (MacKay, 1992)."""

from dataclasses import replace

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.prefixes import Anchor, fit_anchor
from featpick.services.numerics.linear.problem import Problem

_MAX_REFITS = 4
_UPDATES = 3  # on each fit's quadratic approximation
_SETTLED = 0.5  # in log penalty; risks barely feel a change this small
_GUESS_WEIGHT = 4.0  # in coefficients; a few hundred rows say little of a penalty


def estimate_penalties(
    problem: Problem, groups: Ints, guesses: Floats, design_effect: float = 1
) -> tuple[Floats, Anchor]:
    """One penalty for each group of columns, and a fit at penalties near those.

    A penalty is read as the precision of a normal prior on its group's coefficients. `groups` has
    one entry a column, the intercept aside. A group that the data say little of keeps its guess.
    So many rows as `design_effect` are taken to say as much as one independent row.
    """
    penalties, anchor = guesses * design_effect, None
    for _ in range(_MAX_REFITS):
        problem = replace(problem, penalties=np.append(0, penalties[groups]))
        anchor = fit_anchor(problem, anchor, fresh=False)
        before = penalties
        penalties = _updated(problem, anchor, groups, penalties, guesses, design_effect)
        if np.abs(np.log(penalties / before)).max() < _SETTLED:
            break
    assert anchor is not None
    return penalties, anchor


def _updated(
    problem: Problem,
    anchor: Anchor,
    groups: Ints,
    penalties: Floats,
    guesses: Floats,
    design_effect: float,
) -> Floats:
    assert anchor.curvature is not None
    outputs = len(anchor.coefficients)
    free_share = (outputs - problem.loss.shift_invariant) / outputs
    design = problem.design
    scores = None
    if problem.loss.has_dispersion:
        scores = design.scores(anchor.coefficients[None], np.array([design.width]), False)[0]
    for _ in range(_UPDATES):
        by_column = np.append(0, penalties[groups])
        whitening = anchor.curvature.whitening(by_column)
        pull = whitening.gradients((problem.penalties - by_column) * anchor.coefficients[None])
        coefficients = anchor.coefficients + whitening.coefficients(pull)[0]
        determined = free_share * (1 - by_column * whitening.variances()).sum(axis=0)
        counts = np.bincount(groups, determined[1:], len(guesses))
        squares = np.bincount(groups, (coefficients[:, 1:] ** 2).sum(axis=0), len(guesses))
        penalties = design_effect * (counts + _GUESS_WEIGHT) / (squares + _GUESS_WEIGHT / guesses)
        if scores is not None:
            penalties *= problem.loss.dispersion(scores, float(counts.sum()))
    return penalties
