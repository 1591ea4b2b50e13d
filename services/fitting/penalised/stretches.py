"""L1 paths under squared loss, a stretch of steps at a time, from Gram matrices.

On a wide table a Gram matrix covers only a working set of columns. One pass over the rows then
checks the stretch for every inner fold at once, and it is redone where a column was missed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from featpick.services.fitting.moments import gram
from featpick.services.fitting.penalised.regression import Regression, predictions
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.descent import descend, extrapolate, gradients_at

_STEPS = 8  # in a stretch, at most
_CROWDED = 0.5  # a stretch ends early when this share of a working set is in the model
_ROOM = 2  # a working set's columns, for each that is in the model or was missed


@dataclass(frozen=True)
class Penalties:
    """Falling penalties for a few fits that share `l1` and differ in `l2`."""

    l1s: Floats  # (steps,)
    l2s: Floats  # (steps, fits)
    shares: Floats  # (steps,): each step's fall in `l1` over the one before, or else 0
    tolerance: float  # on the gradient

    def __getitem__(self, steps: slice) -> "Penalties":
        return Penalties(self.l1s[steps], self.l2s[steps], self.shares[steps], self.tolerance)


class GramFits:
    """Several fits that differ in `l2`, on all the training rows or all but one inner fold."""

    stretch: Floats  # (steps, targets, fits, working set)

    def __init__(self, problem: Regression, held_out: int | None, count: int) -> None:
        self._problem, self._held_out = problem, held_out
        self.working: Ints = np.empty(0, np.intp)
        self._last_two: Floats = np.zeros((2, len(problem.targets), count, len(problem.penalised)))
        if problem.has_gram:
            self._use(np.arange(len(problem.penalised)), *problem.sums_without(held_out))
        else:
            self._shares = problem.shares_without(held_out)

    def widen(self, pulls: Floats, l1: float) -> bool:
        """Choose the working set, from each column's steepest gradient. False if none is enough."""
        is_active = self._last_two[1].any(axis=(0, 1)) | (self._problem.penalised == 0)
        if len(self.working):
            is_active[self.working] |= self.stretch.any(axis=(0, 1, 2))
        active = np.count_nonzero(is_active)
        wanted = min(np.count_nonzero(is_active | (pulls > l1)), 2 * active)
        working = self._problem.working_set(pulls, is_active, _ROOM * int(wanted))
        if working is not None:
            self.restrict(working)
        return working is not None

    def restrict(self, working: Ints) -> None:
        """Leave out all the other columns."""
        self._rows = rows = self._problem.rows_of(working)
        weighted = (self._problem.targets * self._shares).T.astype(np.float64)
        products = np.vstack([weighted.sum(axis=0), rows.correlate(weighted)]).T
        self._use(working, gram(rows, np.arange(len(working) - 1), self._shares), products)

    def attempt(self, penalties: Penalties, may_end: bool = False) -> None:
        """Fill `stretch`, going on from the last step that was accepted.

        If it `may_end`, it is cut short when the working set is about to be outgrown.
        """
        may_end &= len(self.working) < len(self._problem.penalised)
        _, targets, count, _ = self._last_two.shape
        path = np.empty((2 + len(penalties.l1s), targets * count, len(self.working)))
        path[:2] = self._last_two.take(self.working, axis=3).reshape(2, targets * count, -1)
        pulls, gradients = self._products.repeat(count, axis=0), np.empty(path.shape[1:])
        by_step = np.ascontiguousarray(np.tile(penalties.l2s, targets))
        steps = zip(penalties.l1s, by_step, penalties.shares, strict=True)
        for step, (l1, l2s, share) in enumerate(steps, 2):
            extrapolate(path, step, share)
            gradients_at(self._hessian, self._damping, pulls, path[step], gradients)
            descend(
                self._hessian, gradients, path[step], self._penalised, l1, l2s, penalties.tolerance
            )
            if may_end and path[step].any(axis=0).mean() > _CROWDED:
                path = path[: step + 1]
                break
        self._path = path.reshape(len(path), targets, count, -1)
        self.stretch = self._path[2:]

    def accept(self) -> None:
        self._last_two = self.spread(self._path[-2:])

    def spread(self, coefficients: Floats) -> Floats:
        """From the working set to all the problem's coefficients."""
        full = np.zeros((*coefficients.shape[:-1], len(self._problem.penalised)))
        full[..., self.working] = coefficients
        return full

    def slopes(self, steps: slice) -> Floats:
        """(steps, targets, fits, rows): the mean loss's derivatives in the predictions."""
        slopes = self._problem.residuals(predictions(self._rows, self.stretch[steps]))
        slopes *= self._shares
        return slopes

    def held_out_losses(self) -> Floats:
        """(steps, fits): the mean loss on the held-out fold, summed over the targets."""
        problem, held_out = self._problem, self._held_out
        assert held_out is not None
        if problem.has_gram:
            return problem.held_out_losses(self.stretch, held_out)
        rows = problem.training.inner_folds[held_out]
        errors = predictions(self._rows.part(rows), self.stretch) - problem.targets[:, None, rows]
        squares = np.square(errors).sum(axis=1, dtype=np.float64)
        losses: Floats = np.average(squares, axis=2, weights=problem.weights[rows]) / 2
        return losses

    def _use(self, working: Ints, squares: Floats, products: Floats) -> None:
        self.working, self._hessian, self._products = working, squares, products
        self._penalised = self._problem.penalised[working]
        self._damping = self._problem.damping[working]
        self._hessian[np.diag_indices_from(squares)] += self._damping


def stretches(
    problem: Regression, held_outs: Sequence[int | None], penalties: Penalties, pulls: Floats
) -> Iterator[list[GramFits]]:
    """The same fits after each stretch, until the path ends or outgrows `MAX_ACTIVE`.

    `pulls` are each coefficient's steepest gradient at the start. An inner fold is checked for
    missed columns only at the end of each stretch, and a fit of all the rows at every step.
    """
    folds = [GramFits(problem, held_out, penalties.l2s.shape[1]) for held_out in held_outs]
    checked = slice(None) if None in held_outs else slice(-1, None)
    steepest = dict.fromkeys(folds, pulls)
    while len(penalties.l1s):
        stretch, unsettled = penalties[:_STEPS], folds
        while unsettled:
            for fits in unsettled:
                if not (problem.has_gram or fits.widen(steepest[fits], stretch.l1s[-1])):
                    return
                fits.attempt(stretch, may_end=unsettled is folds and fits is folds[0])
                stretch = stretch[: len(fits.stretch)]
            if problem.has_gram:
                break
            slopes = np.array([fits.slopes(checked) for fits in unsettled])
            gradients = problem.correlate(slopes, precise=False)
            excesses = np.abs(gradients).max(axis=(2, 3)) - stretch.l1s[checked, None]
            steepest |= zip(unsettled, excesses.max(axis=1) + stretch.l1s[-1], strict=True)
            limit = stretch.l1s[-1] + stretch.tolerance
            unsettled = [
                fits
                for fits in unsettled
                if np.delete(steepest[fits], fits.working).max(initial=0) > limit
            ]
        for fits in folds:
            fits.accept()
        yield folds
        penalties = penalties[len(stretch.l1s) :]
