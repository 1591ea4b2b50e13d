"""Plain words for the report's terms."""

from collections.abc import Iterator

from featpick.services.report.blocks import Block, Text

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


def blocks() -> Iterator[Block]:
    for term, meaning in _TERMS.items():
        yield Text(meaning, term)
