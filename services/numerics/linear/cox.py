"""Cox's partial likelihood (1972), with Efron's handling of tied times (1977)."""

from collections.abc import Sequence

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.devices import Device
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.linear.losses import Loss
from featpick.services.numerics.risk_sets import RiskSets, exposures, relative_hazards

# The Hessian treats the event times in periods: one each in a small cohort, and a few in a large.
_FEWEST_PERIODS, _COUPLED_CELLS = 4, 100_000


class Cox(Loss):
    """One output for each cause, whose score is the log of its cause-specific hazard.

    The likelihood does not depend on the intercept. So a penalty holds the events' mean score at
    zero, which changes no other coefficient. With it, the Hessian is close to that of a Poisson
    model whose rows' curvatures are their expected events; `couplings` gives the difference.
    """

    couples_rows = True

    def __init__(self, times: Floats, causes: Sequence[Bools], weights: Floats | None) -> None:
        """`causes` says, for each output, which rows had that event. Weights may be zero."""
        self.device, self.n_outputs = Device("cpu"), len(causes)
        self.effective_size = int(causes[0].sum())
        self._causes = [_Cause(times, events, weights) for events in causes]

    def slopes(self, scores: Floats, rows: slice = slice(None)) -> Floats:
        for model in scores:
            for own, cause in zip(model, self._causes, strict=True):
                mean = float(own @ cause.observed) / cause.total
                cause.expect(own, 1 - mean)
        return scores

    def curvatures(self, scores: Floats) -> Floats:
        expected = scores.astype(np.float32)
        for own, cause in zip(expected, self._causes, strict=True):
            cause.expect(own, 0.0)
        return expected

    def couplings(self, scores: Floats) -> list[tuple[Floats, Floats]]:
        return [cause.couplings(own) for own, cause in zip(scores, self._causes, strict=True)]

    def curvature_floor(self) -> Floats:
        return np.array([0.02 * cause.total / len(cause.observed) for cause in self._causes])

    def intercepts(self) -> Floats:
        return np.zeros(self.n_outputs)

    def by_row(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's events, and the baseline's cumulative hazard at its own time."""
        observed = np.array([cause.observed for cause in self._causes])
        return observed, np.array([self.curvatures(own) * np.exp(-own.clip(-60)) for own in scores])


class _Cause:
    def __init__(self, times: Floats, events: Bools, weights: Floats | None) -> None:
        self._weights = weights
        if weights is not None:
            events = events & (weights > 0)
        self._sets = RiskSets.of(times, events)
        self.observed = (events if weights is None else events * weights).astype(np.float32)
        self.total = float(self.observed.sum()) or 1.0
        totals = np.bincount(self._sets.slots // 2, self.observed, len(self._sets.ties))
        self._event_weights = totals / np.maximum(self._sets.ties, 1)

    def expect(self, scores: Floats, share: float) -> None:
        """Replace each row's score by its expected events, less a share of its observed ones."""
        hazards, sets = relative_hazards(scores), self._sets
        if self._weights is not None:
            hazards *= self._weights
        by_slot = exposures(hazards, sets.slots, sets.ties, self._event_weights)
        _expected_less_observed(hazards, by_slot, sets.slots, self.observed, share, scores)

    def couplings(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each period's expected events by row, which the Hessian loses; and the penalty."""
        sets, hazards = self._sets, relative_hazards(scores.astype(np.float64))
        if self._weights is not None:
            hazards *= self._weights
        by_slot = exposures(hazards, sets.slots, sets.ties, self._event_weights)
        periods = min(len(sets.times), max(_FEWEST_PERIODS, _COUPLED_CELLS // len(scores)))
        ends = by_slot[2 * np.linspace(0, len(sets.times), periods + 1).astype(np.intp) + 1]
        expected = np.diff(np.minimum(by_slot[sets.slots], ends[:, None]), axis=0) * hazards
        vectors = np.vstack([expected, self.observed])
        vectors /= np.sqrt(vectors.sum(axis=1, keepdims=True)).clip(1e-15)
        return np.append(np.full(periods, -1.0), 1.0), vectors


@kernel
def _expected_less_observed(
    hazards: Floats, by_slot: Floats, slots: Ints, observed: Floats, share: float, out: Floats
) -> None:
    for row in range(len(slots)):
        out[row] = hazards[row] * by_slot[slots[row]] - share * observed[row]
