"""Inner cross-validation along a path of penalties."""

from dataclasses import dataclass, replace

import numpy as np

from featpick.services.fitting.moments import is_narrow
from featpick.services.fitting.penalised.fits import MAX_ACTIVE, PathFits
from featpick.services.fitting.penalised.paths import TUNED_STEPS, PenaltyPath
from featpick.services.fitting.penalised.regression import Regression
from featpick.services.numerics.arrays import Floats

# One useless coefficient adds about 1 / rows to the held-out loss, as a share of it. In that unit:
_OVERFITTED = 30  # a path is left this far above its best, which spares its slowest stretch
_AS_GOOD = 10  # ratios this close cannot be told apart

_FIRST_SCREEN = 150  # columns
_SCREEN_GROWTH = 3.5


def best_point(path: PenaltyPath) -> tuple[int, PenaltyPath]:
    """The step with the least held-out loss, and the path of the one fit that has it."""
    losses = held_out_losses(path)
    step, fit = divmod(int(losses.argmin()), path.l2s.shape[1]) if losses.size else (0, 0)
    return step, path.only(fit)


def sparsest_good_path(path: PenaltyPath) -> PenaltyPath:
    """The path of the fit with the least L2 penalty among those about as good as the best.

    The loss is often flat in the L1 ratio while the order of entry is not, so the very best ratio
    would differ by chance between the folds and the ranking that is served.
    """
    if path.l2s.shape[1] == 1:
        return path
    losses = held_out_losses(path).reshape(-1, path.l2s.shape[1]).min(axis=0, initial=np.inf)
    good = losses <= losses.min() * (1 + _AS_GOOD / len(path.problem.training))
    return path.only(int(np.where(good, path.l2s[0], np.inf).argmin()))


def held_out_losses(path: PenaltyPath) -> Floats:
    """(steps, fits): the mean over the inner folds, as far as the path is worth following."""
    problem = path.problem
    if problem.logistic or is_narrow(problem.training) or not path.l1s.any():
        return _walk(path, TUNED_STEPS).losses
    return _screened_losses(path)


@dataclass(frozen=True)
class _Walk:
    """The held-out losses along a path, and whether it was left because they had risen."""

    losses: Floats
    folds: list[PathFits]  # as they are at the last step
    overfitted: bool


def _walk(path: PenaltyPath, steps: int) -> _Walk:
    training = path.problem.training
    paths = [path.follow(fold) for fold in range(len(training.inner_folds))]
    losses: list[Floats] = []
    folds: list[PathFits] = []
    best = np.inf
    for _, *folds in zip(range(steps), *paths, strict=False):
        losses.append(np.mean([fits.held_out_loss() for fits in folds], axis=0))
        best = min(best, losses[-1].min())
        if losses[-1].min() > best * (1 + _OVERFITTED / len(training)):
            return _Walk(np.array(losses), folds, overfitted=True)
    return _Walk(np.array(losses), folds, overfitted=False)


def _screened_losses(path: PenaltyPath) -> Floats:
    """Follow the path on the features with the steepest gradients, and add more as needed.

    The rows are read once an attempt, to see that no feature left out would have entered.
    """
    problem = path.problem
    candidates = problem.training.candidates
    widths = problem.training.layout.widths[candidates]
    included = np.flatnonzero(np.isin(candidates, problem.features))
    pulls, size = path.first_gradients, _FIRST_SCREEN
    confirmed: Floats = np.empty((0, path.l2s.shape[1]))
    while True:
        strongest = included[np.argsort(-pulls[included], kind="stable")]
        fitting = int(np.searchsorted(widths[strongest].cumsum(), size, "right"))
        inside, outside = np.split(strongest, [max(fitting, 1)])
        screened = Regression(problem.training, candidates[inside], False, screened=True)
        reach = np.count_nonzero(path.l1s[:TUNED_STEPS] >= pulls[outside].max(initial=0))
        walk = _walk(replace(path, problem=screened), max(int(reach), 1))
        pulls = np.maximum(pulls, _pulls(problem, walk.folds))
        steps = np.count_nonzero(path.l1s[: len(walk.losses)] >= pulls[outside].max(initial=0))
        confirmed = max(confirmed, walk.losses[:steps], key=len)
        if steps == TUNED_STEPS or (walk.overfitted and steps == len(walk.losses)):
            return confirmed
        if size >= MAX_ACTIVE:
            if not len(confirmed) or confirmed[-1].min() == confirmed.min():  # still improving
                problem.cut_short = True
            return confirmed
        size = min(round(size * _SCREEN_GROWTH), MAX_ACTIVE)


def _pulls(problem: Regression, folds: list[PathFits]) -> Floats:
    """Each candidate's largest squared-loss gradient at any of these fits."""
    pulls = np.zeros(len(problem.training.candidates))
    for fits, held_out in zip(folds, problem.training.inner_folds, strict=True):
        residuals = fits.problem.predict(fits.coefficients) - problem.targets[:, None]
        gradient = problem.correlate(residuals * problem.shares_without(held_out))
        pulls = np.maximum(pulls, problem.entry_penalties(gradient))
    return pulls
