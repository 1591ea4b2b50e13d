"""Plain words for the report's terms."""

from collections.abc import Iterator

from featpick.services.report import lookups
from featpick.services.report.blocks import Block, Text
from featpick.services.report.outcomes.registry import words_for
from featpick.services.results.document import Results

TERMS = {
    "Feature": "One variable that could be collected: a column of the data, or one code.",
    "Selector": "A method that puts the features in order of usefulness.",
    "Classifier": "A model that turns a patient's features into a risk.",
    "95% interval": "The range of true values that these data support. More patients narrow it.",
    "Fold": "A share of the patients, kept back to test a list and a model that were built "
    "without them. Cross-validation gives every patient one turn.",
    "Calibration": "Whether predicted risks match what happens: of those given 20%, one in five.",
    "Missing flag": "A model's note that a value was not recorded. It can predict, since tests are "
    "ordered for a reason, but it vanishes once the value is collected for everyone.",
    "Leak": "A feature that gives the outcome away, or is known only after it. It makes a model "
    "look better than it could be in use.",
}


def blocks(results: Results) -> Iterator[Block]:
    metric = lookups.primary(results)
    yield Text(f"{metric.meaning}.", metric.title)
    for term, meaning in (TERMS | words_for(results).terms).items():
        yield Text(meaning, term)
