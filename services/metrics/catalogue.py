"""Every metric that featpick reports: its name, meaning, range and direction."""

from dataclasses import dataclass
from math import inf
from typing import Literal


@dataclass(frozen=True)
class Metric:
    """A `Scorer` measures it; everything else that shows or compares it reads this."""

    name: str
    title: str
    meaning: str
    bounds: tuple[float, float] = (0, 1)
    chance: float | None = None  # a model without information scores this; a primary metric has it
    counts_rows: bool = False  # withheld where it would give a small count away
    of_training: bool = False  # resampling the test rows says nothing of it
    # What a score must give for this to be measured; an existing score may give only an order.
    needs: Literal["order", "risks", "calls", "model"] = "risks"


ROC_AUC = Metric(
    "roc_auc",
    "AUC",
    "How often a case is ranked above a non-case; 0.5 is a coin toss",
    chance=0.5,
    needs="order",
)
CALIBRATION_SLOPE = Metric(
    "calibration_slope",
    "Calibration slope",
    "1 is ideal; below 1, predictions are too extreme",
    bounds=(-inf, inf),
)
CALIBRATION_INTERCEPT = Metric(
    "calibration_intercept",
    "Calibration intercept",
    "0 is ideal; above 0, risks are too low",
    bounds=(-inf, inf),
)
BRIER = Metric(
    "brier",
    "Brier score",
    "The squared error of the predicted risks; lower is better",
    bounds=(0, 2),
)


def _rate(name: str, title: str, meaning: str) -> Metric:
    return Metric(name, title, meaning, counts_rows=True, needs="calls")


OF_CLASSES = (
    ROC_AUC,
    Metric(
        "average_precision",
        "Average precision",
        "The area under the precision-recall curve",
        needs="order",
    ),
    Metric("accuracy", "Accuracy", "The share of all calls that are right", needs="calls"),
    _rate(
        "balanced_accuracy", "Balanced accuracy", "Accuracy as if the classes were equally common"
    ),
    _rate("precision", "Precision", "Of those flagged, the share who are cases (PPV)"),
    _rate("npv", "Negative predictive value", "Of those not flagged, the share who are non-cases"),
    _rate("sensitivity", "Sensitivity", "Of the cases, the share flagged"),
    _rate("specificity", "Specificity", "Of the non-cases, the share not flagged"),
    _rate("f1", "F1", "Precision and sensitivity in one figure"),
    BRIER,
    CALIBRATION_SLOPE,
    CALIBRATION_INTERCEPT,
    Metric(
        "train_accuracy",
        "Training accuracy",
        "Accuracy on the patients that it learned from",
        of_training=True,
        needs="model",
    ),
)

OF_SURVIVAL = (
    Metric(
        "c_index",
        "C-index",
        "How often the patient whose event came first is ranked higher; 0.5 is a coin toss",
        chance=0.5,
        needs="order",
    ),
    Metric(
        "auc_at_horizon",
        "AUC at the horizon",
        "How often a patient with the event by then is ranked above one without",
        needs="order",
    ),
    BRIER,
    CALIBRATION_SLOPE,
    Metric(
        "observed_expected",
        "Observed / expected",
        "The risk seen by the horizon over the risk predicted; 1 is ideal",
        bounds=(0, inf),
    ),
)

OF_CONTINUOUS = (
    Metric(
        "r2",
        "R²",
        "The share of the outcome's variation that is predicted; 0 is no better than the average",
        bounds=(-inf, 1),
        chance=0,
    ),
    Metric(
        "rmse",
        "RMSE",
        "The root of the mean squared error, in the outcome's unit; lower is better",
        bounds=(0, inf),
    ),
    Metric(
        "mae",
        "MAE",
        "How far a prediction is off on average, in the outcome's unit; lower is better",
        bounds=(0, inf),
    ),
    CALIBRATION_SLOPE,
    Metric(
        "interval_coverage",
        "Interval coverage",
        "The share of patients whose value lay within their 95% prediction interval",
        needs="model",
    ),
)

OF_OUTCOME = {"classes": OF_CLASSES, "survival": OF_SURVIVAL, "continuous": OF_CONTINUOUS}
METRICS = {metric.name: metric for metrics in OF_OUTCOME.values() for metric in metrics}
