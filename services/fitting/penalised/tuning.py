"""Inner cross-validation along a path of penalties."""

import numpy as np

from featpick.services.fitting.penalised.paths import PenaltyPath
from featpick.services.numerics.arrays import Bools, Floats

# One useless coefficient adds about 1 / rows to the held-out loss, as a share of it. In that unit:
_OVERFITTED = 30  # a path is left this far above its best, which spares its slowest stretch
_AS_GOOD = 10  # ratios this close cannot be told apart

_PATIENCE = 8  # steps; with more columns than rows, the loss levels off instead of rising


def best_point(path: PenaltyPath) -> tuple[int, PenaltyPath]:
    """The step with the least held-out loss, and the path of the one fit that has it."""
    losses = held_out_losses(path)
    step, fit = divmod(int(losses.argmin()), path.l2s.shape[1]) if losses.size else (0, 0)
    return step, path.only(fit)


def sparsest_good_path(path: PenaltyPath) -> PenaltyPath:
    """The path of the fit with the least L2 penalty among those about as good as the best.

    The loss is often flat in the L1 ratio while the order of entry is not, so the very best ratio
    would differ by chance between the folds and the ranking that is served. The ratios in between
    are tried only if the densest is clearly better than the sparsest.
    """
    sparsest, densest = int(path.l2s[0].argmin()), int(path.l2s[0].argmax())
    if sparsest == densest or _good_fits(path.only(sparsest, densest))[0]:
        return path.only(sparsest)
    return path.only(int(np.where(_good_fits(path), path.l2s[0], np.inf).argmin()))


def _good_fits(path: PenaltyPath) -> Bools:
    losses = held_out_losses(path).reshape(-1, path.l2s.shape[1]).min(axis=0, initial=np.inf)
    good: Bools = losses <= losses.min() * (1 + _AS_GOOD / len(path.problem.training))
    return good


def held_out_losses(path: PenaltyPath) -> Floats:
    """(steps, fits): the mean over the inner folds, as far as the path is worth following."""
    rows = len(path.problem.training)
    levels_off = len(path.problem.columns) > rows
    losses: list[Floats] = []
    bests = [np.inf] * _PATIENCE
    for loss in path.inner_losses():
        losses.append(loss)
        bests.append(min(bests[-1], loss.min()))
        has_risen = loss.min() > bests[-1] * (1 + _OVERFITTED / rows)
        if has_risen or (levels_off and bests[-1 - _PATIENCE] < bests[-1] * (1 + 1 / rows)):
            break
    return np.array(losses)
