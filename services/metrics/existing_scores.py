"""A score that is already a column, as predictions to which nothing was fitted."""

import numpy as np
from scipy.special import logit

from featpick.services.metrics.catalogue import METRICS
from featpick.services.metrics.contrasts import Rival
from featpick.services.metrics.held_out import HeldOutRows
from featpick.services.metrics.predictions import Predictions
from featpick.services.results.estimates import Metrics
from featpick.services.spec.sections import ExistingScore

_SUREST = 1e-3  # a stated risk of 0 or 1 is read as this far from it


def as_rival(held_out: HeldOutRows, name: str, score: ExistingScore) -> Rival:
    """It calls a row positive at its cut-off and on the worse side of it."""
    values, sign = held_out.cohort.scores[name], 1 if score.higher_is == "worse" else -1
    recorded = ~np.isnan(values)
    calls = sign * values >= sign * (score.cutoff or 0)
    if score.is_risk:
        risks = values / (100 if np.nanmax(values) > 1 else 1)
        risks = np.select([risks == 0, risks == 1], [_SUREST, 1 - _SUREST], risks)
        scores = held_out.scorer.stated_risks(sign * logit(np.where(recorded, risks, 0.5)))
    else:
        scores = held_out.scorer.stated_score(sign * values)
    everyone = Predictions(
        scores=scores.astype(np.float32)[None],
        calls=calls.astype(np.int16)[None],
        train_accuracy=np.full(1, np.nan),
    )
    by_test = [everyone.take(rows) for rows in held_out.tests]
    makes_calls = score.cutoff is not None
    return Rival(
        by_test, recorded, gives_risks=score.is_risk, makes_calls=makes_calls, may_be_reversed=True
    )


def metrics_as_it_stands(held_out: HeldOutRows, rival: Rival) -> Metrics:
    """On all the tested rows that have it at once, since no fold trained it."""
    pooled, predictions = held_out.pooled(rival.predictions)
    shared = pooled.within(rival.rows)
    if not rival.can_be_judged(held_out):
        return {}
    metrics = shared.metrics(pooled.narrowed(predictions, rival.rows))
    # A score for a continuous outcome is itself the prediction, and so serves as risks would.
    predicts = rival.gives_risks or not shared.scorer.cases(shared.outcome)
    gives = {"order": True, "risks": predicts, "calls": rival.makes_calls, "model": False}
    return {name: value for name, value in metrics.items() if gives[METRICS[name].needs]}
