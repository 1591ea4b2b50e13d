"""The final model's equation, and each of its features' effect and substitutes."""

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.small_counts import is_small
from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.final.effects import Dependence
from featpick.services.evaluation.final.equation import equation_of
from featpick.services.evaluation.folds.fold import Fold, Sweep
from featpick.services.evaluation.folds.step_outputs import Pick
from featpick.services.metrics.estimates import number
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.encoding import Encoding
from featpick.services.preparation.rows import Rows
from featpick.services.results.model_tables import EffectPoint, Equation
from featpick.services.results.recommendation import RecommendedFeature, Substitute
from featpick.services.scoring.outcomes.registry import target_of

_EFFECT_FEATURES, _EFFECT_ROWS, _EQUATION_ROWS = 60, 100, 2000
_SUBSTITUTES, _SUBSTITUTE_ROWS, _LEAST_CORRELATION = 3, 20_000, 0.3


def explain(
    arms: Arms, picked: Pick, fold: Fold, model: Sweep
) -> tuple[list[RecommendedFeature], Equation | None]:
    """`fold` and `model` are the final model's, with the recommended features only."""
    study, own = arms.study, fold.cohort
    selected = arms.served[picked.selector].order[: picked.k]
    names = [*(study.cohort.names[feature] for feature in selected), *study.spec.always_include]
    rng = np.random.default_rng(study.spec.seed)
    shuffled = rng.permutation(np.flatnonzero(study.scheme.final.train))

    target, (slope, shifts) = target_of(own.outcome, model.link, study.spec), model.link.scaling()

    def score(cohort: Cohort, rows: Ints) -> Floats:
        scores: Floats = model.models.score(fold.recipe.apply(cohort, rows)) * slope
        return scores + shifts[:, None]

    dependences = [
        Dependence.of(own, feature, shuffled[:_EFFECT_ROWS], score)
        for feature in own.features(names)[:_EFFECT_FEATURES].tolist()
    ]
    effects = {own.names[each.feature]: each.effect(target) for each in dependences}
    checked = shuffled[:_EQUATION_ROWS]
    equation = None
    if len(dependences) == len(own.names):
        equation = equation_of(own, target, dependences, checked, score(own, checked))
    return _describe(arms, picked, np.sort(shuffled[:_SUBSTITUTE_ROWS]), effects), equation


def _describe(
    arms: Arms, picked: Pick, sample: Ints, effects: dict[str, list[EffectPoint]]
) -> list[RecommendedFeature]:
    study, cohort = arms.study, arms.study.cohort
    selected = arms.served[picked.selector].order[: picked.k]
    frequency = arms.frequency(picked.selector, picked.k)
    rows = Encoding.fit(cohort, sample, study.spec.preprocessing, selected).apply(cohort, sample)
    others = np.setdiff1d(arms.candidates, selected)
    return [
        RecommendedFeature(
            feature=cohort.names[feature],
            recorded=_recorded(cohort.column(feature)),
            selection_frequency=None if frequency is None else number(frequency[feature]),
            known_before=cohort.names[feature] in cohort.known_before,
            substitutes=_substitutes(rows, feature, others),
            effect=effects.get(cohort.names[feature], []),
        )
        for feature in selected.tolist()
    ]


def _recorded(column: Floats) -> float | None:
    """To the nearest percent where exactness would give a small count away."""
    missing = int(np.isnan(column).sum())
    share = 1 - missing / len(column)
    if not (is_small(missing) or is_small(len(column) - missing)):
        return round(share, 4)
    return round(share, 2) if len(column) > 2000 else None


def _substitutes(rows: Rows, feature: int, others: Ints) -> list[Substitute]:
    """The unselected features with the strongest correlation; of a category, by its best level."""
    own, columns = rows.layout.columns(np.array([feature])), rows.layout.columns(others)
    if not len(own):
        return []
    by_level = rows.correlate(rows.take(own))[columns] / len(rows)
    correlations = by_level[np.arange(len(columns)), np.abs(by_level).argmax(axis=1)].round(3)
    found: dict[str, float] = {}
    for position in np.argsort(-np.abs(correlations), kind="stable"):
        if len(found) == _SUBSTITUTES or abs(correlations[position]) < _LEAST_CORRELATION:
            break
        name = rows.layout.names[rows.layout.owners[columns[position]]]
        found.setdefault(name, float(correlations[position]))
    return [Substitute(feature=name, correlation=value) for name, value in found.items()]
