"""Every metric that featpick reports: its name, meaning, range and direction."""

from dataclasses import dataclass
from math import inf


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


ROC_AUC = Metric(
    "roc_auc", "AUC", "How often a case is ranked above a non-case; 0.5 is a coin toss", chance=0.5
)
CALIBRATION_SLOPE = Metric(
    "calibration_slope",
    "Calibration slope",
    "1 is ideal; below 1, risks are too extreme",
    bounds=(-inf, inf),
)
CALIBRATION_INTERCEPT = Metric(
    "calibration_intercept",
    "Calibration intercept",
    "0 is ideal; above 0, risks are too low",
    bounds=(-inf, inf),
)


def _rate(name: str, title: str, meaning: str) -> Metric:
    return Metric(name, title, meaning, counts_rows=True)


OF_CLASSES = (
    ROC_AUC,
    Metric("average_precision", "Average precision", "The area under the precision-recall curve"),
    Metric("accuracy", "Accuracy", "The share of all calls that are right"),
    _rate(
        "balanced_accuracy", "Balanced accuracy", "Accuracy as if the classes were equally common"
    ),
    _rate("precision", "Precision", "Of those flagged, the share who are cases (PPV)"),
    _rate("npv", "Negative predictive value", "Of those not flagged, the share who are non-cases"),
    _rate("sensitivity", "Sensitivity", "Of the cases, the share flagged"),
    _rate("specificity", "Specificity", "Of the non-cases, the share not flagged"),
    _rate("f1", "F1", "Precision and sensitivity in one figure"),
    Metric(
        "brier",
        "Brier score",
        "The squared error of the predicted risks; lower is better",
        bounds=(0, 2),
    ),
    CALIBRATION_SLOPE,
    CALIBRATION_INTERCEPT,
    Metric(
        "train_accuracy",
        "Training accuracy",
        "Accuracy on the patients that it learned from",
        of_training=True,
    ),
)

METRICS = {metric.name: metric for metric in OF_CLASSES}
