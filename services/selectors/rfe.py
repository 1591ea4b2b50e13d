"""Recursive feature elimination with an L2-penalised logistic, linear or Cox model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from featpick.services.fitting.linear import PENALTY_MEANING, LinearRidge, Penalty, fitted_models
from featpick.services.fitting.shrinkage import prefix_widths
from featpick.services.fitting.ties import first_twins
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.prefixes import Anchor, fit_anchor, fit_prefixes
from featpick.services.numerics.linear.problem import Problem
from featpick.services.preparation.rows import Training, once_per_fold
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import precedence
from featpick.services.spec.base import Share

_SINGLY_BELOW = 300
_SHARE_ABOVE = 0.5
_LONGEST_RUN = 48
_STALE = 0.2  # mean squared change in the log-odds after which the Hessian is measured again
_TWIN_HANDICAP = 1e-3
_PRECISION = 1e-8  # scores settle long before the coefficient of a rare level does

Step = Annotated[int, Field(ge=1)] | Share | None
"""Features dropped at a time: a count, or a share of all the candidates as in scikit-learn."""


class Rfe(Selector):
    title = "recursive feature elimination"
    meaning = "Drops the weakest feature of a regression, again and again"
    citation = (
        "Guyon I, Weston J, Barnhill S, Vapnik V. Gene selection for cancer classification using "
        "support vector machines. Mach Learn 2002;46:389-422."
    )
    preference = 3
    outcomes = EVERY_OUTCOME
    score_type = "size of the standardised coefficients when eliminated"

    step: Step = Field(
        default=None,
        description="How many features to drop at once: a count, or a share of all the "
        "candidates. By default it halves down to 300 features and then drops one "
        "at a time.",
    )
    penalty: Penalty = Field(default="auto", description=PENALTY_MEANING)

    def rank(self, training: Training, request: Request) -> Ranking:
        return elimination(training, self.step, self.penalty, request.device).ranking


@dataclass(frozen=True)
class Elimination:
    ranking: Ranking
    sizes: Ints  # the numbers of features at which a model was fitted, ascending


@once_per_fold
def elimination(
    training: Training, step: float | None, penalty: Penalty, device: str
) -> Elimination:
    model = _ShrinkingModel(training, LinearRidge(penalty), device)
    dropped: list[Ints] = []
    scores: list[Floats] = []
    while len(model.alive):
        count = _count(step, len(model.alive), len(training.candidates))
        for features, importances in model.drop(count) if count > 1 else model.drop_run():
            dropped.append(features)
            scores.append(importances)
    notes: tuple[str, ...] = ()
    if step is None and len(training.candidates) > _SINGLY_BELOW:
        notes = (f"RFE drops up to half of the features a step until {_SINGLY_BELOW} are left.",)
    ranking = Ranking(
        order=np.concatenate(dropped)[::-1],
        scores=np.concatenate(scores)[::-1],
        approximations=notes,
    )
    return Elimination(ranking, np.cumsum([len(features) for features in reversed(dropped)]))


def _count(step: float | None, alive: int, candidates: int) -> int:
    if step is None:
        count = min(int(_SHARE_ABOVE * alive), alive - _SINGLY_BELOW)
    else:
        count = int(step if step >= 1 else step * candidates)
    return max(1, min(count, alive - 1))


class _ShrinkingModel:
    """The fitted model on the fixed features and then `alive`, which is in reverse tie order.

    It keeps the penalties of the model with all the features.
    """

    _anchor: Anchor

    def __init__(self, training: Training, ridge: LinearRidge, device: str) -> None:
        self._training, self._ridge, self._device = training, ridge, device
        self._pool = len(training.fixed) + len(training.candidates)
        places = precedence(training)
        self.alive = training.candidates[np.argsort(-places)]
        # Rounding parts the coefficients of identical features; this outweighs it.
        self._handicaps = np.ones(len(training.layout.names))
        later = places - places[first_twins(training)]
        self._handicaps[training.candidates] = 1 + _TWIN_HANDICAP * later
        self._run_length, self._drift = _LONGEST_RUN, 0.0
        self._fit(ridge.anchor(training, self._with_fixed(self.alive), device), fresh=True)

    def drop(self, count: int) -> Iterator[tuple[Ints, Floats]]:
        """Drop the least important features and refit. Yields them, worst first, with scores."""
        importances = self._importances(self._anchor.coefficients, self.alive)
        worst = np.argsort(importances / self._handicaps[self.alive], kind="stable")[:count]
        yield self.alive[worst], importances[worst]
        self._keep(np.delete(self.alive, worst))
        self._refit(fresh=len(self.alive) <= _SINGLY_BELOW)  # only runs need a current Hessian

    def drop_run(self) -> Iterator[tuple[Ints, Floats]]:
        """Drop one feature at a time, for as long as exact fits bear out a guess at the order."""
        if len(self.alive) == 1 or not (self._anchor.curvature and self._anchor.curvature.whole):
            yield from self.drop(1)
            return
        gone, drifts = self._guess_run(min(self._run_length, len(self.alive) - 1))
        run = self.alive[gone]
        order = np.concatenate([np.delete(self.alive, gone), run[::-1]])
        anchor = self._anchor.of(self._positions(order, self.alive))
        features = self._with_fixed(order)
        sizes = np.arange(len(features) - len(run), len(features) + 1)
        widths = prefix_widths(self._training.layout.widths[features], sizes)
        fitted = fit_prefixes(self._problem(order), widths, anchor)
        fits = fitted.coefficients[::-1]

        # Model i lacks the first i features of the run; it should find the next the least.
        as_before = fits[:-1, :, self._positions(self.alive, order)]
        importances = self._importances(as_before, self.alive)
        merits = importances / self._handicaps[self.alive]
        merits[:, gone] += np.where(np.tri(len(run), k=-1, dtype=bool), np.inf, 0)
        confirmed = 1 + int(np.append(merits.argmin(axis=1) != gone, True)[1:].argmax())
        for step in range(confirmed):
            yield run[step : step + 1], importances[step, gone[step : step + 1]]
        if fitted.converged:
            columns = self._columns(order)
            for fit, width in zip(fits[1 : 1 + confirmed], widths[-2::-1], strict=False):
                self._share(columns[: width - 1], fit[:, :width])

        self.alive = np.delete(self.alive, gone[:confirmed])
        reached = Anchor(fits[confirmed], anchor.curvature)
        self._anchor = reached.of(self._positions(self.alive, order))
        self._run_length = min(_LONGEST_RUN, max(4, 2 * confirmed))
        self._drift += drifts[confirmed - 1]
        if self._drift > _STALE:
            self._refit()

    def _guess_run(self, length: int) -> tuple[Ints, Floats]:
        """Which of `alive` go next if the loss is quadratic, and how far the model moves."""
        assert self._anchor.curvature is not None
        coefficients = self._anchor.coefficients.astype(np.float64)
        whitening = self._anchor.curvature.whitening(self._penalties(self.alive))
        covariance = whitening.covariance()
        widths, handicaps = self._training.layout.widths[self.alive], self._handicaps[self.alive]
        stops = coefficients.shape[1] - widths.sum() + widths.cumsum()
        gone: list[int] = []
        drift, drifts = 0.0, []
        while len(gone) < length and drift <= _STALE:
            importances = self._importances(coefficients, self.alive) / handicaps
            importances[gone] = np.inf
            gone.append(int(np.argmin(importances)))
            columns = slice(stops[gone[-1]] - widths[gone[-1]], stops[gone[-1]])
            cross = covariance[:, columns]
            solved = np.linalg.inv(cross[:, :, columns])
            pull = coefficients[:, None, columns] @ solved
            drift += float((pull[:, 0] * coefficients[:, columns]).sum()) / whitening.mass
            drifts.append(drift)
            coefficients -= (pull @ cross)[:, 0]
            covariance -= cross.mT @ (solved @ cross)
        return np.array(gone), np.array(drifts)

    def _keep(self, alive: Ints) -> None:
        self._anchor = self._anchor.of(self._positions(alive, self.alive))
        self.alive = alive

    def _refit(self, fresh: bool = True) -> None:
        if len(self.alive):
            self._fit(Anchor(self._anchor.coefficients), fresh)

    def _fit(self, start: Anchor, fresh: bool) -> None:
        self._anchor, self._drift = fit_anchor(self._problem(self.alive), start, fresh), 0.0
        if self._anchor.converged:
            self._share(self._columns(self.alive), self._anchor.coefficients)

    def _problem(self, features: Ints) -> Problem:
        columns = self._ridge.columns(self._training, self._with_fixed(features))
        problem = self._ridge.problem(self._training, columns, self._pool, self._device)
        return replace(problem, coarsest_precision=_PRECISION)

    def _penalties(self, features: Ints) -> Floats:
        terms = self._ridge.columns(self._training, self._with_fixed(features)).terms
        shrinkage = self._ridge.shrinkage(self._training, self._device)
        return self._ridge.penalties(shrinkage, terms, self._pool)

    def _share(self, columns: Ints, coefficients: Floats) -> None:
        """Under a fixed penalty, a sweep of the ranking fits these same models."""
        if self._ridge.penalty != "auto":
            fitted_models(self._training, self._ridge).add(columns, coefficients)

    def _with_fixed(self, features: Ints) -> Ints:
        return np.concatenate([self._training.fixed, features])

    def _columns(self, features: Ints) -> Ints:
        return self._training.layout.columns(self._with_fixed(features))

    def _positions(self, features: Ints, among: Ints) -> Ints:
        """Where the model on `among` holds the coefficients of the model on `features`."""
        layout = self._training.layout
        at = np.empty(layout.starts[-1], np.intp)
        columns = self._columns(among)
        at[columns] = 1 + np.arange(len(columns))
        return np.append(0, at[self._columns(features)])

    def _importances(self, coefficients: Floats, features: Ints) -> Floats:
        """The root mean square, over each feature's columns, of the coefficients' norms."""
        widths = self._training.layout.widths[features]
        squares = np.square(coefficients[..., -widths.sum() :], dtype=np.float64).sum(axis=-2)
        sums = np.add.reduceat(squares, np.cumsum(widths) - widths, axis=-1)
        importances: Floats = np.sqrt(sums / widths)
        return importances
