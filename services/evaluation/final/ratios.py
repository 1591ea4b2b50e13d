"""The final model's effects with 95% intervals, where it is a sum of terms.

The variance is the delete-a-group jackknife's (Kott PS. J Off Stat 2001;17:521-526): the model is
fitted again without each inner fold, which keeps a patient's rows together. It takes the list of
features as given, so it does not allow for their having been selected.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, quantiles
from featpick.services.evaluation.folds.fold import Fold
from featpick.services.models.base import Classifier
from featpick.services.models.predictors.base import Inputs
from featpick.services.models.predictors.terms import SumOfTerms
from featpick.services.numerics.arrays import Floats
from featpick.services.results.model_tables import NOT_RECORDED, Effect
from featpick.services.scoring.cards import two_values
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.preparation import CategoryRule, NumberRule
from featpick.services.tables.numbers import spell_number

_SHARES = (0.5, 0.1, 0.9)  # the first is the reference
_MOST_FEATURES, _MOST_LEVELS = 60, 12
_ROWS_FOR_ONE_PARTITION, _MOST_PARTITIONS = 20_000, 3


class _Setting(NamedTuple):
    feature: int
    label: str
    value: float  # as `Inputs` holds it
    missing: bool = False


def effects_of(
    model: FinalModel, classifier: Classifier, fold_with_seed: Callable[[int], Fold], device: str
) -> list[Effect]:
    """`fold_with_seed` prepares the model's training rows, with inner folds drawn from a seed."""
    predictor = model.predictor
    if not isinstance(predictor, SumOfTerms) or predictor.one_against_rest:
        return []
    fold = fold_with_seed(0)
    features = np.array(sorted(predictor.features()), np.intp)
    pairs = [
        (setting, own[0])
        for feature in features[:_MOST_FEATURES].tolist()
        for own in [_settings(model, fold, feature)]
        for setting in own[1:]
    ]
    if not pairs:
        return []
    changed, reference = (_patients(model, side) for side in zip(*pairs, strict=True))
    is_multiclass = model.target.scores_are_log_odds and len(model.target.outputs) > 1

    def differences(scores: Callable[[Inputs], Floats]) -> Floats:
        found = model.calibration.slope * (scores(changed) - scores(reference))
        return found[1:] - found[0] if is_multiclass else found[:1]

    variances, freedom = [], 0
    for seed in range(np.clip(_ROWS_FOR_ONE_PARTITION // len(fold.training), 1, _MOST_PARTITIONS)):
        training = (fold_with_seed(seed) if seed else fold).training
        groups, sizes = len(training.inner_folds), np.array([len(features)])
        refits = [
            classifier.fit(training.without_inner_fold(group), features, sizes, device).predictor()
            for group in range(groups)
        ]
        variances.append(
            (groups - 1) * np.var([differences(each.scores) for each in refits], axis=0)
        )
        freedom += groups - 1
    means = differences(predictor.scores)
    halves = stdtrit(freedom, 0.975) * np.sqrt(np.mean(variances, axis=0))
    outcomes = model.target.outputs[1:] if is_multiclass else [None]
    return [
        Effect(
            feature=model.features.names[setting.feature],
            label=setting.label,
            reference=against.label,
            outcome=outcome,
            mean=_rounded(mean),
            low=_rounded(mean - half),
            high=_rounded(mean + half),
        )
        for at, (setting, against) in enumerate(pairs)
        for outcome, mean, half in zip(outcomes, means[:, at], halves[:, at], strict=True)
        if mean  # a gap, say, that scores just as the reference does
    ]


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _patients(model: FinalModel, settings: tuple[_Setting, ...]) -> Inputs:
    """The typical patient, once with each setting."""
    values = model.typical.values.repeat(len(settings), axis=1)
    missing = np.zeros(values.shape, bool)
    for row, setting in enumerate(settings):
        values[setting.feature, row], missing[setting.feature, row] = setting.value, setting.missing
    return Inputs(values, missing)


def _settings(model: FinalModel, fold: Fold, feature: int) -> list[_Setting]:
    """The reference, and then what is compared with it. Each stands for at least 11 rows."""
    rule, summary = model.preparation.rules[feature], model.summaries[feature]
    settings = list(
        _levels(model, rule, feature)
        if isinstance(rule, CategoryRule)
        else _values(model, rule, fold, feature)
    )
    terms = model.predictor.terms if isinstance(model.predictor, SumOfTerms) else ()
    scores_gaps = any(each.feature == feature and getattr(each, "missing", None) for each in terms)
    if settings and scores_gaps and summary.missing:
        settings.append(_Setting(feature, NOT_RECORDED, rule.fill, True))
    return settings


def _levels(model: FinalModel, rule: CategoryRule, feature: int) -> Iterator[_Setting]:
    levels, counts = model.features.features[feature].levels, model.summaries[feature].counts
    for level in np.argsort(counts[:-1], kind="stable")[::-1][:_MOST_LEVELS].tolist():
        if name := levels[level]:
            yield _Setting(feature, name, rule.groups[level])


def _values(model: FinalModel, rule: NumberRule, fold: Fold, feature: int) -> Iterator[_Setting]:
    column = fold.cohort.column(feature)[fold.split.train]
    recorded = np.sort(column[~np.isnan(column)])
    values, counts = np.unique(recorded, return_counts=True)
    names = two_values(model.features.features[feature]) if len(values) == 2 else None
    if len(values) <= 2:
        points = values.tolist() if counts.min() >= SMALLEST_REPORTED_COUNT else []
    else:
        points = list(dict.fromkeys(quantiles(recorded, _SHARES)))
        if len(points) == 1:  # nearly everyone has one value
            points = list(dict.fromkeys(points + quantiles(recorded, (0, 1))))
    prepared = np.clip(points, rule.low, rule.high)
    for label, value in zip(names or map(spell_number, points), prepared.tolist(), strict=False):
        yield _Setting(feature, label, value)
