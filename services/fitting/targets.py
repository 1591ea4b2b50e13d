"""Any kind of outcome in the forms that selectors compare features with."""

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.outcomes.classes import Classes
from featpick.services.outcomes.continuous import Continuous
from featpick.services.preparation.rows import Training, once_per_fold

_MOST_BANDS = 10
_ROWS_A_BAND = 50


@once_per_fold
def outcome_groups(training: Training) -> Classes:
    """The classes; bands of a continuous outcome, of about equal size; or event and no event."""
    outcome = training.outcome
    if isinstance(outcome, Classes):
        return outcome
    if not isinstance(outcome, Continuous):
        return Classes.numbered(outcome.strata)
    count = int(np.clip(len(outcome) // _ROWS_A_BAND, 2, _MOST_BANDS))
    return Classes.numbered(_bands(outcome.values, count))


def _bands(values: Floats, count: int) -> Ints:
    """By each value's mid-rank, so that equal values stay together."""
    _, places, sizes = np.unique(values, return_inverse=True, return_counts=True)
    bands = (sizes.cumsum() - sizes / 2) * count // len(values)
    numbered: Ints = np.unique(bands, return_inverse=True)[1][places]
    return numbered


def group_indicators(training: Training) -> Floats:
    """(groups, rows), float32: 1 where a row is in that one of `outcome_groups`."""
    groups = outcome_groups(training)
    indicators: Floats = (groups.labels == np.arange(groups.count)[:, None]).astype(np.float32)
    return indicators


@once_per_fold
def least_squares_targets(training: Training) -> Floats:
    """(targets, rows), float32: what a least-squares fit of the outcome predicts.

    These are the indicators of the classes (of two, only the second), or else the outcome's
    residuals with variance 1. A time to event has martingale residuals (Therneau TM, Grambsch PM,
    Fleming TR. Martingale-based residuals for survival models. Biometrika 1990;77:147-160).
    """
    if isinstance(training.outcome, Classes):
        indicators = group_indicators(training)
        return indicators[1:] if len(indicators) == 2 else indicators
    residuals = training.outcome.residuals()
    scaled: Floats = residuals / (residuals.std() or np.float32(1))
    return scaled


@once_per_fold
def expected_events(training: Training) -> Floats:
    """(rows,), of a time to event: the cumulative hazard of all rows at each row's own time."""
    loss = training.outcome.loss(None, "cpu")
    expected: Floats = loss.curvatures(np.zeros((loss.n_outputs, len(training)), np.float32))[0]
    return expected


def martingale_note(training: Training, method: str) -> tuple[str, ...]:
    """The approximation to name, if any, for a `method` that fits `least_squares_targets`."""
    if training.outcome.kind != "survival":
        return ()
    return (f"{method} fits martingale residuals in place of Cox's likelihood.",)
