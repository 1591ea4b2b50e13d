"""One model's metrics for each of three or more classes, against the rest."""

from dataclasses import replace

import numpy as np

from featpick.services.common.small_counts import withheld
from featpick.services.metrics.estimates import metrics_of
from featpick.services.metrics.held_out import ByTest, HeldOutRows
from featpick.services.metrics.predictions import Predictions
from featpick.services.metrics.risks import one_versus_rest
from featpick.services.outcomes.classes import Classes
from featpick.services.results.estimates import Metrics


def metrics_by_class(held_out: HeldOutRows, predictions: ByTest) -> dict[str, Metrics]:
    """A class's rates are withheld if they would count a few rows called rightly or wrongly."""
    classes, metrics = held_out.cohort.outcome, held_out.scorer.metrics
    if not isinstance(classes, Classes) or classes.count == 2:
        return {}
    log_odds = [one_versus_rest(own.scores) for own in predictions]
    called = Predictions.joined(predictions[: held_out.folds]).calls[0]
    by_class, confusions = [], []
    for c, name in enumerate(classes.names):
        outcome = Classes((classes.labels == c).astype(np.intp), ("the rest", name))
        against_the_rest = [
            Predictions(
                scores=scores[:, [c]],
                calls=(own.calls == c).astype(np.int16),
                train_accuracy=np.full(1, np.nan),
            )
            for scores, own in zip(log_odds, predictions, strict=True)
        ]
        tested = replace(held_out, cohort=replace(held_out.cohort, outcome=outcome))
        by_class.append(tested.measured(against_the_rest))
        confusions.append(np.bincount(2 * tested.outcome.strata + (called == c), minlength=4))
    of_calls = [metric.counts_rows or metric.name == "accuracy" for metric in metrics]
    for c in withheld(np.array(confusions), np.argsort(classes.sizes, kind="stable").tolist()):
        by_class[c].values[0, of_calls] = np.nan
    return {
        name: metrics_of(measured, metrics)[0]
        for name, measured in zip(classes.names, by_class, strict=True)
    }
