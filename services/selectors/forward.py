"""Forward selection on the additive model."""

import numpy as np
from pydantic import Field

from featpick.services.cohort.costs import Measurements
from featpick.services.common.notices import Notice
from featpick.services.fitting.additive.basis import Basis, Pair
from featpick.services.fitting.additive.model import AdditiveRidge
from featpick.services.fitting.additive.pairs import pairs_of
from featpick.services.fitting.ties import first_twins
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.curvature import row_weights
from featpick.services.numerics.linear.prefixes import Anchor, fit_anchor, null_model
from featpick.services.numerics.linear.problem import Problem
from featpick.services.numerics.linear.score_tests import ScoreTests
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, StartingSelector
from featpick.services.selectors.ordering import leaders, ranked_by

_MAX_STEPS = 500
_SHORT_LIST = 10  # terms are shrunk as in a model that adds this many features
# The mean squared change in the scores (log-odds, for two classes) that calls for a refit. Past a
# short list, each feature adds little but noise, and more is allowed.
_REFIT_DRIFT = 0.15
_REFIT_PRECISION = 1e-2  # the score tests begin with a Newton step of their own
_MAX_GUESSES = 8
_REAL_SHARE = 0.1  # of the largest gain on offer: a free feature must gain at least this
_FREE = 1e-9  # the cost of a feature whose measurement is already paid for


class Forward(StartingSelector):
    title = "forward selection by score test"
    meaning = "Adds whichever feature helps most, given those already chosen"
    citation = (
        "Rao CR. Large sample tests of statistical hypotheses concerning several parameters. Proc "
        "Camb Philos Soc 1948;44:50-57."
    )
    preference = 1
    outcomes = EVERY_OUTCOME
    score_type = "score-test gain on entry, less its degrees of freedom"

    pairs: bool = Field(
        default=True, description="Whether to look for features that matter only together."
    )

    def rank(self, training: Training, request: Request) -> Ranking:
        candidates = training.candidates
        listed = self.listed(training, request)
        steps = min(len(candidates), max(listed.sum(), min(request.depth, _MAX_STEPS)))
        model = _GrowingModel(training, steps, request.device)
        pairs = pairs_of(training, True, request.device) if self.pairs else ()
        order, scores = np.empty_like(candidates), np.empty(len(candidates))
        for step in range(min(steps + 1, len(candidates))):
            gains = _with_pairs(model.gains(), training, pairs)
            merits = _per_cost(gains, training, model.features, request.measurements)
            if step < steps:
                is_due = listed if step < listed.sum() else True
                best = leaders(training, np.where(is_due, merits, np.nan), 1 + _MAX_GUESSES)
                model.add(best)
                best = best[:1]
            else:  # the features that will not be entered
                best = candidates.searchsorted(ranked_by(training, merits).order)[: -step or None]
            order[step:][: len(best)], scores[step:][: len(best)] = candidates[best], gains[best]
        notes = [
            "Forward selection refits its model when the risks have moved, and takes Newton steps "
            "in between."
        ]
        if steps < min(request.depth, len(candidates)):
            notes.append(f"Forward selection ranks by gain alone after {_MAX_STEPS} features.")
        found = tuple(_notice(training, pair) for pair in pairs)
        return Ranking(order=order, scores=scores, warnings=found, approximations=tuple(notes))


def _with_pairs(gains: Floats, training: Training, pairs: tuple[Pair, ...]) -> Floats:
    """A feature that completes a pair gains its product too.

    If neither is in, the better one is worth at least half of what the two would gain together.
    """
    for pair in pairs:
        at = np.flatnonzero(np.isin(training.candidates, pair.features) & ~np.isnan(gains))
        if len(at):
            better = at[gains[at].argmax()]
            gains[better] = max(gains[better], (gains[at].sum() + pair.gain) / len(at))
    return gains


def _notice(training: Training, pair: Pair) -> Notice:
    first, second = (training.layout.names[feature] for feature in pair.features)
    message = (
        f"The effect of {first!r} depends on {second!r}, so they were ranked as a pair. An "
        "additive model with both has a term for their product, which no table of points shows."
    )
    return Notice(code="pair", message=message)


def _per_cost(gains: Floats, training: Training, chosen: Ints, prices: Measurements) -> Floats:
    """Each gain over the cost it adds. A negative gain is kept, or dearer would rank higher."""
    if not prices.priced:
        return gains
    sources = prices.source[training.candidates]
    costs = np.where(np.isin(sources, prices.source[chosen]), 0, prices.costs[sources])
    # What costs nothing still takes a place on the list, so it is no bargain without a real gain.
    real = gains > max(np.log(len(training)), _REAL_SHARE * np.nanmax(gains))
    costs = np.where((costs == 0) & ~real, costs.max(), costs)
    return np.where(gains > 0, gains / np.maximum(costs, _FREE), gains)


class _GrowingModel:
    """The additive model on the fixed features and the candidates added so far."""

    def __init__(self, training: Training, steps: int, device: str) -> None:
        self._training, self._device = training, device
        self._longest = len(training.fixed) + steps
        self._pool = np.concatenate([training.candidates, training.fixed])
        self._chosen = np.arange(len(training.candidates), len(self._pool))
        self._copies = np.flatnonzero(first_twins(training) != np.arange(len(training.candidates)))
        self._basis = Basis(training, self._pool)
        size = min(len(self._pool), len(training.fixed) + _SHORT_LIST)
        self._problem = AdditiveRidge().problem(training, self._basis, size, device)
        self._coefficients = null_model(self._problem).coefficients
        self._refit(self._chosen[:0])

    @property
    def features(self) -> Ints:
        return self._pool[self._chosen]

    def gains(self) -> Floats:
        """One for each candidate; NaN for those already in."""
        waiting = np.ones(len(self._pool), bool)
        waiting[self._chosen] = False
        gains = self._tests.gains(waiting)[: len(self._training.candidates)]
        # Once one of several identical features is in, only rounding tells the others apart.
        if len(copies := self._copies):
            firsts, shared = first_twins(self._training)[copies], gains.copy()
            np.fmax.at(shared, firsts, gains[copies])
            shared[copies] = shared[firsts]
            gains = np.where(np.isnan(gains), np.nan, shared)
        return gains

    def add(self, best_first: Ints) -> None:
        """Add the first of these candidates, by position. The others are likely to follow it."""
        guesses = min(len(self._chosen) // 2, _MAX_GUESSES)
        at = best_first[: 1 + guesses]
        self._chosen = np.append(self._chosen, at[0])
        added = len(self._chosen) - len(self._training.fixed)
        if self._tests.drift_with(at[0]) > _REFIT_DRIFT * max(1, added / _SHORT_LIST) ** 2:
            self._refit(at[1:])
        else:
            self._tests.enter(self._basis.columns(at[:1]), self._basis.columns(at[1:]))

    def _refit(self, upcoming: Ints) -> None:
        whole, columns = self._problem, np.append(0, self._basis.columns(self._chosen))
        design = Basis(self._training, self.features).design(self._training, self._device)
        problem = Problem(design, whole.loss, whole.penalties[columns], _REFIT_PRECISION)
        fitted = fit_anchor(problem, Anchor(self._coefficients[:, columns]), fresh=False)
        self._coefficients[:, columns] = fitted.coefficients
        weights = row_weights(fitted.coefficients, design, whole.loss)
        gradient = whole.gradients(self._coefficients[None], np.array([whole.design.width]))[0]
        basis, dispersion = self._basis, 1.0
        if whole.loss.has_dispersion:
            scores = design.scores(fitted.coefficients[None], np.array([design.width]), False)
            dispersion = whole.loss.dispersion(scores[0], design.width - 1)
        self._tests = ScoreTests(
            whole, basis.widths, basis.gram_blocks, gradient, weights, dispersion, self._longest
        )
        self._tests.enter(columns, basis.columns(upcoming))
