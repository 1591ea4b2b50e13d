"""What the report calls each metric, and what it means."""

from featpick.services.report import arms, cells
from featpick.services.report.cells import Cell
from featpick.services.report.wording import score
from featpick.services.results.document import Metrics, Results

_METRICS = {
    "roc_auc": ("AUC", "How often a case is ranked above a non-case; 0.5 is a coin toss"),
    "average_precision": ("Average precision", "The area under the precision-recall curve"),
    "sensitivity": ("Sensitivity", "Of the cases, the share flagged"),
    "specificity": ("Specificity", "Of the non-cases, the share not flagged"),
    "precision": ("Precision", "Of those flagged, the share who are cases (PPV)"),
    "npv": ("Negative predictive value", "Of those not flagged, the share who are non-cases"),
    "f1": ("F1", "Precision and sensitivity in one figure"),
    "accuracy": ("Accuracy", "The share of all calls that are right"),
    "balanced_accuracy": ("Balanced accuracy", "Accuracy as if the classes were equally common"),
    "train_accuracy": ("Training accuracy", "Accuracy on the patients that it learned from"),
    "brier": ("Brier score", "The squared error of the predicted risks; lower is better"),
    "calibration_slope": ("Calibration slope", "1 is ideal; below 1, risks are too extreme"),
    "calibration_intercept": ("Calibration intercept", "0 is ideal; above 0, risks are too low"),
}

METRIC_TITLES = {name: title for name, (title, _) in _METRICS.items()}

_STUDY_METRICS = (
    "roc_auc",
    "average_precision",
    "sensitivity",
    "specificity",
    "precision",
    "accuracy",
    "balanced_accuracy",
)

STUDY_TITLES = [METRIC_TITLES[name] for name in _STUDY_METRICS]


def metric_meanings(results: Results) -> dict[str, str]:
    meanings = {name: meaning for name, (_, meaning) in _METRICS.items()}
    if prevalence := arms.class_shares(results).get(results.dataset.positive or ""):
        meanings["average_precision"] += f"; chance gives {score(prevalence)}"
    return meanings


def study_cells(metrics: Metrics) -> list[Cell]:
    """The measures by which the ICU study compared its lists, to stand under `STUDY_TITLES`."""
    return [cells.estimate(arms.metric(metrics, name)) for name in _STUDY_METRICS]
