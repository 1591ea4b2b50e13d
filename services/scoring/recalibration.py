"""Update a frozen model's overall risk, and its slope if need be, on the rows that validated it.

No feature's relative weight changes. The model's `target` says what is fitted.
"""

import numpy as np
from scipy.special import expit, logit

from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.base import Outcome
from featpick.services.results.estimates import Metrics
from featpick.services.results.validation import Recalibration
from featpick.services.scoring.final_model import Calibration, FinalModel

FEWEST_EVENTS = 25


def recalibration(
    model: FinalModel, scores: Floats, outcome: Outcome, metrics: Metrics
) -> Recalibration | None:
    """None with too few events, or where the scores no longer rank the rows that gave `metrics`."""
    is_enough = outcome.effective_size >= FEWEST_EVENTS
    if not (found := is_enough and model.target.recalibration(scores, outcome, metrics)):
        return None
    slope, shifts = found
    threshold = model.threshold
    is_chosen_risk = model.population and model.population.spec.get("threshold", {}).get("risk")
    if threshold is not None and not is_chosen_risk:  # it goes on flagging the same patients
        threshold = float(expit(slope * logit(threshold) + shifts[0]))
    return Recalibration(slope=slope, shifts=shifts, threshold=threshold)


def applied(model: FinalModel, change: Recalibration) -> FinalModel:
    shifts = change.slope * np.array(model.calibration.shifts) + change.shifts
    calibration = Calibration(slope=change.slope * model.calibration.slope, shifts=shifts.tolist())
    target = model.target.shifted(change.shifts)
    changes = {"calibration": calibration, "threshold": change.threshold, "target": target}
    return model.model_copy(update=changes)
