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

STUDY_METRICS = (
    "roc_auc",
    "average_precision",
    "sensitivity",
    "specificity",
    "precision",
    "accuracy",
    "balanced_accuracy",
)

SELECTOR_MEANINGS = {
    "variance": "The features that vary most, whatever the outcome; a baseline",
    "anova": "The features whose averages differ most between the classes",
    "mutual_information": "What each feature alone says about the outcome, in any pattern",
    "information_gain": "What each feature alone, cut into bands, says about the outcome",
    "correlation": "The features most correlated with the outcome",
    "cfs": "Features related to the outcome but not to each other",
    "apriori": "The commonest items, whatever the outcome",
    "lasso": "A regression that admits features one by one as its penalty eases",
    "ridge": "A regression that shrinks every weight; the largest rank first",
    "elastic_net": "A regression between lasso and ridge, gentler on related features",
    "rfe": "Drops the weakest feature of a logistic model, again and again",
    "rfecv": "Drops the weakest feature again and again, and tests where to stop",
    "pca": "Blends all the features into components, so every one must be measured",
    "pca_loadings": "The features that weigh most in the leading components",
    "autoencoder": "The features that a neural network needs to rebuild the rest",
    "forward": "Adds whichever feature helps most, given those already chosen",
    "consensus": "The average rank given by several selectors",
}

CLASSIFIER_MEANINGS = {
    "logistic": "Logistic regression",
    "additive": "Logistic regression in which each feature's effect may curve",
    "boosting": "Many small decision trees, each correcting the last",
    "mlp": "A neural network",
    "naive_bayes": "Combines the features as if they were independent",
    "tree": "One decision tree",
    "svm_linear": "A support vector machine with a straight boundary",
    "svm_rbf": "A support vector machine with a curved boundary",
}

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


def blocks() -> Iterator[Block]:
    for term, meaning in _TERMS.items():
        yield Text(meaning, term)
