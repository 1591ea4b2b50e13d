"""Update a frozen model's overall risk, and its slope if need be, on the rows that validated it.

The slope is refitted only where that clearly improves on a shift alone, as in the closed testing
procedure of Vergouwe Y, et al. Stat Med 2017;36:4529-4539. No feature's relative weight changes.
A time to an event or a continuous outcome gets the shift alone.
"""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_softmax, logit

from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.outcomes.continuous import Continuous
from featpick.services.results.estimates import Metrics
from featpick.services.results.validation import Recalibration
from featpick.services.scoring.final_model import Calibration, FinalModel
from featpick.services.scoring.targets import ContinuousTarget, Target

FEWEST_EVENTS = 25
_CLEAR_GAIN = 3.84 / 2  # in log-likelihood: a test at 5%
_SLOPES = (0.05, 5.0)
_FARTHEST_SHIFT = 10  # in log hazard


def recalibration(
    model: FinalModel, scores: Floats, outcome: Outcome, metrics: Metrics
) -> Recalibration | None:
    """None with too few events, or where the scores no longer rank the rows that gave `metrics`."""
    if outcome.effective_size < FEWEST_EVENTS:
        return None
    if isinstance(outcome, Classes):
        return _of_classes(model, scores, outcome)
    if (metrics["calibration_slope"].mean or 0) <= _SLOPES[0]:
        return None
    shifts = np.zeros(len(scores))
    if isinstance(model.target, ContinuousTarget):
        shifts[0] = _shift_to_mean(model.target, scores, Continuous.of(outcome).values.mean())
    else:
        shifts[0] = _shift_to_risk(model.target, scores, metrics["observed_expected"].mean or 0)
    if not np.isfinite(shifts[0]):
        return None
    return Recalibration(slope=1, shifts=shifts.tolist(), threshold=model.threshold)


def _shift_to_mean(target: ContinuousTarget, scores: Floats, observed: float) -> float:
    expected = target.predictions(scores)[0].mean()
    if target.skewed:
        return float(np.log(observed / expected)) if observed > 0 else np.nan
    return float(observed - expected)


def _shift_to_risk(target: Target, scores: Floats, observed_expected: float) -> float:
    """Of the event's own hazard; a competing event's is left as it is."""
    observed, own = observed_expected * target.predictions(scores).mean(), np.eye(len(scores), 1)

    def excess(shift: float) -> float:
        return float(target.predictions(scores + shift * own).mean() - observed)

    if not excess(-_FARTHEST_SHIFT) < 0 < excess(_FARTHEST_SHIFT):
        return np.nan
    return float(brentq(excess, -_FARTHEST_SHIFT, _FARTHEST_SHIFT, xtol=1e-6))


def _of_classes(model: FinalModel, scores: Floats, outcome: Classes) -> Recalibration | None:
    shifted, alone = _fit(scores, outcome, (1, 1))
    sloped, both = _fit(scores, outcome, _SLOPES)
    slope, *shifts = (sloped if both - alone > _CLEAR_GAIN else shifted).round(6).tolist()
    if slope <= _SLOPES[0]:
        return None
    threshold = model.threshold
    is_chosen_risk = model.population and model.population.spec.get("threshold", {}).get("risk")
    if threshold is not None and not is_chosen_risk:  # it goes on flagging the same patients
        threshold = float(expit(slope * logit(threshold) + shifts[0]))
    return Recalibration(slope=slope, shifts=shifts, threshold=threshold)


def applied(model: FinalModel, change: Recalibration) -> FinalModel:
    shifts = change.slope * np.array(model.calibration.shifts) + change.shifts
    calibration = Calibration(slope=change.slope * model.calibration.slope, shifts=shifts.tolist())
    target = model.target
    if isinstance(target, ContinuousTarget) and target.ceiling is not None:
        target = target.model_copy(update={"ceiling": target.ceiling + change.shifts[0]})
    changes = {"calibration": calibration, "threshold": change.threshold, "target": target}
    return model.model_copy(update=changes)


def _fit(scores: Floats, outcome: Classes, slopes: tuple[float, float]) -> tuple[Floats, float]:
    """The slope, within `slopes`, and each output's shift; and their log-likelihood."""
    outputs = len(scores)
    members = outcome.labels == np.arange(outcome.count)[:, None]

    def loss(point: Floats) -> tuple[float, Floats]:
        moved = np.zeros(members.shape)
        moved[-outputs:] = point[0] * scores + point[1:, None]
        log_risks = log_softmax(moved, axis=0)
        errors = (np.exp(log_risks) - members)[-outputs:] / len(outcome)
        return -log_risks[members].mean(), np.append((errors * scores).sum(), errors.sum(axis=1))

    start, bounds = np.append(1.0, np.zeros(outputs)), [slopes, *[(None, None)] * outputs]
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12)
    return found.x, -float(found.fun) * len(outcome)
