"""The metrics of a time to an event, the primary one first. A new metric is one more entry.

Each is computed from `t`, the `Tested` of `tested.py` in this folder.
"""

from math import inf

from featpick.services.metrics.metric import Metric, brier, calibration_slope

METRICS: tuple[Metric, ...] = (
    Metric(
        "c_index",
        "C-index",
        "How often the patient whose event came first is ranked higher; 0.5 is a coin toss",
        lambda t: t.concordance,
        chance=0.5,
        needs="order",
        by_subgroup=True,
    ),
    Metric(
        "auc_at_horizon",
        "AUC at the horizon",
        "How often a patient with the event by then is ranked above one without",
        lambda t: t.at_horizon and t.at_horizon.auc,
        needs="order",
    ),
    brier(lambda t: (then := t.at_horizon) and then.mean((then.risks - then.cases) ** 2)),
    calibration_slope(lambda t: t.slope),
    Metric(
        "observed_expected",
        "Observed / expected",
        "The risk seen by the horizon over the risk predicted; 1 is ideal",
        lambda t: (then := t.at_horizon) and then.observed / t.mean(then.risks),
        bounds=(0, inf),
        by_subgroup=True,
        of_calibration=True,
        ideal=(1, 0.2),
    ),
)
