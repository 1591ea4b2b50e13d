"""Plain words for the report's terms and measures."""

from collections.abc import Iterator

from featpick.services.report import arms
from featpick.services.report.blocks import Block, Text
from featpick.services.report.wording import score
from featpick.services.results import Results

_METRICS = {
    "roc_auc": ("AUC", "How often a case is ranked above a non-case; 0.5 is a coin toss"),
    "average_precision": ("Average precision", "The area under the precision-recall curve"),
    "sensitivity": ("Sensitivity", "Of the cases, the share flagged"),
    "specificity": ("Specificity", "Of the non-cases, the share not flagged"),
    "precision": ("Precision", "Of those flagged, the share who are cases (PPV)"),
    "f1": ("F1", "Precision and sensitivity in one figure"),
    "accuracy": ("Accuracy", "The share of all calls that are right"),
    "balanced_accuracy": ("Balanced accuracy", "Accuracy as if the classes were equally common"),
    "train_accuracy": ("Training accuracy", "Accuracy on the patients that it learned from"),
    "brier": ("Brier score", "The squared error of the predicted risks; lower is better"),
    "calibration_slope": ("Calibration slope", "1 is ideal; below 1, risks are too extreme"),
    "calibration_intercept": ("Calibration intercept", "0 is ideal; above 0, risks are too low"),
}

METRIC_TITLES = {name: title for name, (title, _) in _METRICS.items()}

STUDY_METRICS = (
    "roc_auc",
    "average_precision",
    "sensitivity",
    "specificity",
    "precision",
    "accuracy",
    "balanced_accuracy",
)

_TERMS = {
    "Feature": "One variable that could be collected: a column of the data, or one code.",
    "Selector": "A method that puts the features in order of usefulness.",
    "Classifier": "A model that turns a patient's features into a risk.",
    "AUC": "Take one patient with the outcome and one without. The AUC is the chance that the "
    "model gives the first the higher risk: 0.5 is a coin toss and 1 is perfect.",
    "95% interval": "The range of true values that these data support. More patients narrow it.",
    "Fold": "A share of the patients, kept back to test a list and a model that were built "
    "without them. Cross-validation gives every patient one turn.",
    "Leak": "A feature that gives the outcome away, or is known only after it. It makes a model "
    "look better than it could be in use.",
}


def metric_meanings(results: Results) -> dict[str, str]:
    meanings = {name: meaning for name, (_, meaning) in _METRICS.items()}
    if prevalence := arms.class_shares(results).get(results.dataset.positive or ""):
        meanings["average_precision"] += f"; chance gives {score(prevalence)}"
    return meanings


def blocks(results: Results) -> Iterator[Block]:
    for term, meaning in _TERMS.items():
        yield Text(meaning, term)
