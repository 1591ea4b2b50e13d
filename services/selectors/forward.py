"""Forward selection on the additive model."""

from dataclasses import replace

import numpy as np

from featpick.services.cohort.measurements import Measurements
from featpick.services.errors import InputError, suggestion
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.linear.losses import log_loss
from featpick.services.numerics.linear.prefixes import Anchor, Problem, fit_anchor
from featpick.services.numerics.linear.score_tests import ScoreTests
from featpick.services.preparation.basis import Basis
from featpick.services.preparation.rows import Training
from featpick.services.preparation.shrinkage import shrinkage
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by
from featpick.services.spec import Spec

_MAX_STEPS = 500
_REFIT_DRIFT = 0.05  # mean squared change in the log-odds
_FREE = 1e-9  # the cost of a feature whose measurement is already paid for


class Forward(Selector):
    score_type = "score-test gain on entry, less its degrees of freedom"

    start_from: str | None = None

    def check(self, spec: Spec) -> None:
        if self.start_from is not None and self.start_from not in spec.reference_sets:
            hint = suggestion(self.start_from, spec.reference_sets)
            raise InputError(
                f"spec.selectors.forward.start_from: {self.start_from!r} is not in "
                f"reference_sets.{hint}"
            )

    def rank(self, training: Training, request: Request) -> Ranking:
        candidates = training.candidates
        listed = np.isin(candidates, request.references[self.start_from] if self.start_from else [])
        steps = min(len(candidates), max(listed.sum(), min(request.depth, _MAX_STEPS)))
        model = _GrowingModel(training, request.device)
        order, scores = np.empty_like(candidates), np.empty(len(candidates))
        for step in range(min(steps + 1, len(candidates))):
            gains = model.gains()
            merits = _per_cost(gains, training, model.features, request.measurements)
            due = listed & model.waiting
            best = ranked_by(training, due + model.waiting.astype(float), then=merits).order
            # The last step also orders the features that will not be entered.
            order[step:] = best[: len(candidates) - step]
            scores[step:] = gains[np.searchsorted(candidates, order[step:])]
            if step < steps:
                model.add(int(order[step]))
        notes = [
            "Forward selection refits its model when the risks have moved, and takes Newton steps "
            "in between."
        ]
        if steps < min(request.depth, len(candidates)):
            notes.append(f"Forward selection ranks by gain alone after {_MAX_STEPS} features.")
        return Ranking(order=order, scores=scores, approximations=tuple(notes))


def _per_cost(gains: Floats, training: Training, chosen: Ints, prices: Measurements) -> Floats:
    """Gains by added cost. Dividing a loss would favour the dear, so losses stay as they are."""
    if not prices.priced:
        return gains
    sources = prices.source[training.candidates]
    costs = np.where(np.isin(sources, prices.source[chosen]), 0, prices.costs[sources])
    return np.where(gains > 0, gains / np.maximum(costs, _FREE), gains)


class _GrowingModel:
    """The additive model on the fixed features and the candidates added so far."""

    def __init__(self, training: Training, device: str) -> None:
        self._training, self._device = training, device
        self._pool = np.concatenate([training.candidates, training.fixed])
        self._basis = Basis(training, self._pool)
        self._shrinkage = shrinkage(training, True, device)
        self._problem = Problem(
            self._basis.design(training, device),
            log_loss(training.y, training.n_classes, training.weights, device),
            self._shrinkage.penalties(self._basis),
        )
        self._ends = 1 + np.cumsum(self._basis.widths)
        self._chosen = list(range(len(training.candidates), len(self._pool)))
        self._coefficients = np.zeros((len(self._problem.loss.classes), self._problem.design.width))
        self._coefficients[:, 0] = self._problem.loss.intercepts()
        self._refit()

    @property
    def features(self) -> Ints:
        return self._pool[self._chosen]

    @property
    def waiting(self) -> Bools:
        """Which candidates are not in yet."""
        waiting = np.ones(len(self._pool), bool)
        waiting[self._chosen] = False
        return waiting[: len(self._training.candidates)]

    def gains(self) -> Floats:
        """One for each candidate; NaN for those already in."""
        return self._tests.gains(np.pad(self.waiting, (0, len(self._training.fixed))))[
            : len(self._training.candidates)
        ]

    def add(self, feature: int) -> None:
        position = int(np.searchsorted(self._training.candidates, feature))
        self._chosen.append(position)
        self._tests.enter(self._columns(position))
        if self._tests.drift > _REFIT_DRIFT or len(self._chosen) > 2 * self._fitted_size:
            self._refit()

    def _columns(self, position: int) -> Ints:
        return np.arange(self._ends[position] - self._basis.widths[position], self._ends[position])

    def _refit(self) -> None:
        self._fitted_size = len(self._chosen)
        strength = self._shrinkage.strengths(np.array(self._fitted_size + 1))
        everything = replace(self._problem, penalties=strength * self._problem.penalties)
        columns = np.concatenate([[0], *map(self._columns, self._chosen)])
        design = Basis(self._training, self.features).design(self._training, self._device)
        problem = Problem(design, everything.loss, everything.penalties[columns])
        fitted = fit_anchor(problem, Anchor(self._coefficients[:, columns]), fresh=False)
        self._coefficients[:, columns] = fitted.coefficients
        scores = design.scores(fitted.coefficients[None], np.array([design.width]))[0]
        self._tests = ScoreTests(everything, self._basis.widths, self._coefficients, scores)
        self._tests.enter(columns)
