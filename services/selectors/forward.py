"""Forward selection on the additive model."""

import numpy as np

from featpick.services.cohort.measurements import Measurements
from featpick.services.errors import InputError, suggestion
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.prefixes import Anchor, Problem, fit_anchor, null_model
from featpick.services.numerics.linear.score_tests import ScoreTests
from featpick.services.preparation.basis import Basis
from featpick.services.preparation.rows import Training
from featpick.services.preparation.shrinkage import additive_problem
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by
from featpick.services.spec import Spec

_MAX_STEPS = 500
_SHORT_LIST = 10  # terms are shrunk as in a model that adds this many features
_REFIT_DRIFT = 0.15  # mean squared change in the log-odds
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
            urgency = np.where(np.isnan(gains), 0.0, 1.0 + listed)
            best = ranked_by(training, urgency, then=merits).order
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
        self._chosen = np.arange(len(training.candidates), len(self._pool))
        self._basis = Basis(training, self._pool)
        size = min(len(self._pool), len(training.fixed) + _SHORT_LIST)
        self._problem = additive_problem(training, self._basis, size, device)
        self._coefficients = null_model(self._problem).coefficients
        self._refit()

    @property
    def features(self) -> Ints:
        return self._pool[self._chosen]

    def gains(self) -> Floats:
        """One for each candidate; NaN for those already in."""
        waiting = np.ones(len(self._pool), bool)
        waiting[self._chosen] = False
        return self._tests.gains(waiting)[: len(self._training.candidates)]

    def add(self, feature: int) -> None:
        at = np.searchsorted(self._training.candidates, [feature])
        self._chosen = np.append(self._chosen, at)
        self._tests.enter(self._basis.columns(at))
        if self._tests.drift > _REFIT_DRIFT:
            self._refit()

    def _refit(self) -> None:
        columns = np.append(0, self._basis.columns(self._chosen))
        design = Basis(self._training, self.features).design(self._training, self._device)
        problem = Problem(design, self._problem.loss, self._problem.penalties[columns])
        fitted = fit_anchor(problem, Anchor(self._coefficients[:, columns]), fresh=False)
        self._coefficients[:, columns] = fitted.coefficients
        self._tests = ScoreTests(self._problem, self._basis.widths, self._coefficients)
        self._tests.enter(columns)
