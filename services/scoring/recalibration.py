"""Update a frozen model's overall risk, and its slope if need be, on the rows that validated it.

The slope is refitted only where that clearly improves on a shift alone, as in the closed testing
procedure of Vergouwe Y, et al. Stat Med 2017;36:4529-4539. No feature's relative weight changes.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit

from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.results.validation import Recalibration
from featpick.services.scoring.final_model import Calibration, FinalModel

FEWEST_EVENTS = 25
_CLEAR_GAIN = 3.84 / 2  # in log-likelihood: a test at 5%
_SLOPES = (0.05, 5.0)


def recalibration(model: FinalModel, scores: Floats, outcome: Outcome) -> Recalibration | None:
    """None unless the outcome is classes with enough rows each, which the scores still rank."""
    if not isinstance(outcome, Classes) or outcome.effective_size < FEWEST_EVENTS:
        return None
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
    return model.model_copy(update={"calibration": calibration, "threshold": change.threshold})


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
