"""From the final fit to the `FinalModel` that gives the same scores."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.evaluation.folds.fold import Fold, Sweep
from featpick.services.metrics.outcomes.classes.link import OperatingPoints
from featpick.services.models.predictors.base import NotSaveableError
from featpick.services.numerics.arrays import Ints
from featpick.services.scoring.final_model import Calibration, FinalModel
from featpick.services.scoring.outcomes.registry import target_of
from featpick.services.scoring.preparation import Preparation
from featpick.services.scoring.summaries import summaries_of


def final_model(fold: Fold, fitted: Sweep, classifier: str) -> FinalModel:
    """`fold` holds the model's own features only. Raises NotSaveableError with the reason."""
    cohort, link, rows = fold.cohort, fitted.link, np.flatnonzero(fold.split.train)
    if not cohort.schema:
        raise NotSaveableError("The cohort was made from arrays, so it has no columns to read.")
    predictor = fitted.models.predictor()
    rare = {feature: _rare_levels(fold, feature, rows) for feature in cohort.levels}
    values = cohort.values.copy(order="F")
    for feature, levels in rare.items():
        values[np.isin(values[:, feature], levels), feature] = -1
    slope, shifts = link.scaling()
    return FinalModel(
        classifier=classifier,
        target=target_of(cohort.outcome, link, fold.spec),
        threshold=threshold_of(fold, fitted),
        features=cohort.schema.hiding_levels({cohort.names[j]: own for j, own in rare.items()}),
        preparation=Preparation.of(fold.recipe),
        predictor=predictor,
        calibration=Calibration(slope=slope, shifts=shifts.tolist()),
        summaries=tuple(summaries_of(replace(cohort, values=values), rows)),
        population=cohort.population,
    )


def threshold_of(fold: Fold, fitted: Sweep) -> float | None:
    """The risk from which a row is called positive, if there is one."""
    link = fitted.link
    if isinstance(link, OperatingPoints) and link.shifts.shape[1] == 1:
        return float(expit(float(link.thresholds[0])))
    return fold.spec.threshold.risk


def _rare_levels(fold: Fold, feature: int, rows: Ints) -> list[int]:
    """The levels that too few training rows have for the model to name them."""
    column = fold.cohort.values[rows, feature]
    levels = column[~np.isnan(column)].astype(np.intp)
    counts = np.bincount(levels, minlength=len(fold.cohort.levels[feature]))
    rare = np.flatnonzero(counts < SMALLEST_REPORTED_COUNT)
    rule = fold.recipe.encoding.categorical.get(feature)
    if rule and (rule.slots[rare] != rule.slots[-1]).any():
        raise NotSaveableError(
            f"It would name a level of {fold.cohort.names[feature]!r} that fewer than "
            f"{SMALLEST_REPORTED_COUNT} patients have. To save the model, leave "
            f"preprocessing.min_count at {SMALLEST_REPORTED_COUNT} or more, or merge its levels."
        )
    return [int(level) for level in rare]
