"""Penalties estimated from the data, by maximising the model's evidence (MacKay, 1992)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.linalg

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.curvature import weights_at
from featpick.services.numerics.linear.losses import Loss
from featpick.services.numerics.linear.prefixes import Anchor, fit_anchor
from featpick.services.numerics.linear.problem import Problem
from featpick.services.numerics.linear.row_space import has_few_rows, row_kernels

_MAX_REFITS = 4
_UPDATES = 3  # on each fit's quadratic approximation
_SETTLED = 0.5  # in log penalty; risks barely feel a change this small
# How many coefficients the guesses count for: each group's, and their common scale.
_GUESS_WEIGHT, _SCALE_WEIGHT = 4.0, 1.0

_Measure = Callable[[Floats], tuple[Floats, Floats]]
"""From each group's penalty: how many of its coefficients the data determine, and their sum of
squares, under one fit's quadratic approximation."""


def estimate_penalties(
    problem: Problem, groups: Ints, guesses: Floats, design_effect: float = 1
) -> tuple[Floats, Anchor, Floats]:
    """One penalty for each group of columns, a fit at penalties near those, and its scores.

    A penalty is read as the precision of a normal prior on its group's coefficients. `groups` has
    one entry a column, the intercept aside. A group that the data say little of keeps its guess.
    `design_effect` rows count as one independent row.
    """
    penalties, anchor = guesses * design_effect, None
    design, loss = problem.design, problem.loss
    kernels = row_kernels(design, groups, len(guesses)) if has_few_rows(design) else None
    free_share = 1 - loss.shift_invariant / loss.n_outputs
    for _ in range(_MAX_REFITS):
        problem = replace(problem, penalties=np.append(0, penalties[groups]))
        anchor, before = fit_anchor(problem, anchor, fresh=False), penalties
        scores = design.scores(anchor.coefficients[None], np.array([design.width]), False)[0]
        if kernels is None:
            measure = _measure_by_hessian(problem, anchor, groups, len(guesses))
        else:
            measure = _measure_by_kernels(kernels, loss, scores)
        for _ in range(_UPDATES):
            counts, squares = measure(penalties)
            counts *= free_share
            # The guesses say more of how the groups compare than of how strong all effects are.
            scaled = guesses * (counts.sum() + _SCALE_WEIGHT) / (squares @ guesses + _SCALE_WEIGHT)
            penalties = (counts + _GUESS_WEIGHT) / (squares + _GUESS_WEIGHT / scaled)
            penalties *= design_effect * loss.dispersion(
                scores, design_effect * float(counts.sum())
            )
        if np.abs(np.log(penalties / before)).max() < _SETTLED:
            break
    assert anchor is not None
    return penalties, anchor, scores


def _measure_by_hessian(problem: Problem, anchor: Anchor, groups: Ints, count: int) -> _Measure:
    """For a wide design only the diagonal is known, which overstates how much is determined."""

    def measure(penalties: Floats) -> tuple[Floats, Floats]:
        assert anchor.curvature is not None
        by_column = np.append(0, penalties[groups])
        whitening = anchor.curvature.whitening(by_column)
        pull = whitening.gradients((problem.penalties - by_column) * anchor.coefficients[None])
        coefficients = anchor.coefficients + whitening.coefficients(pull)[0]
        determined = (1 - by_column * whitening.variances()).sum(axis=0)
        squares = (coefficients**2).sum(axis=0)
        by_group = [np.bincount(groups, each[1:], count) for each in (determined, squares)]
        return by_group[0].astype(float), by_group[1].astype(float)

    return measure


def _measure_by_kernels(kernels: Floats, loss: Loss, scores: Floats) -> _Measure:
    """Exact for a wide design: from each group's products of rows, as for a Gaussian process."""
    slopes = loss.device.get(loss.slopes(loss.device.put(scores[None].copy())))[0]
    roots = np.sqrt(weights_at(scores, loss), dtype=np.float64)
    working = roots * scores - slopes / roots
    present = np.flatnonzero(kernels.any(axis=(1, 2)))

    def measure(penalties: Floats) -> tuple[Floats, Floats]:
        counts, squares = np.zeros((2, len(kernels)))
        total = np.tensordot(1 / penalties[present], kernels[present], 1)
        for root, response in zip(roots, working, strict=True):
            inverse = scipy.linalg.inv(
                np.eye(len(root)) + root * total * root[:, None], assume_a="pos"
            )
            along = inverse @ root  # the intercept is free, so this direction is taken out
            inverse -= np.outer(along, along / (along @ root))
            residuals, weighted = root * (inverse @ response), root * inverse * root[:, None]
            for group in present:
                counts[group] += np.vdot(weighted, kernels[group])
                squares[group] += residuals @ kernels[group] @ residuals
        return counts / penalties, squares / penalties**2

    return measure
