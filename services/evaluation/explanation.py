"""For each recommended feature: how often it is recorded, its effect, and its substitutes."""

import numpy as np

from featpick.services.cohort.model import Cohort
from featpick.services.evaluation.arms import Arms
from featpick.services.evaluation.choice import Option
from featpick.services.evaluation.effects import effect
from featpick.services.evaluation.estimates import number
from featpick.services.evaluation.sweep import Sweep
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.encoding import Encoding
from featpick.services.preparation.recipe import Recipe
from featpick.services.preparation.rows import Rows
from featpick.services.results import RecommendedFeature, Record, Substitute, is_small

_EFFECT_FEATURES, _EFFECT_ROWS = 50, 200
_SUBSTITUTES, _SUBSTITUTE_ROWS, _LEAST_CORRELATION = 3, 20_000, 0.3


class Explanation(Record):
    threshold: float | None
    features: list[RecommendedFeature]


def describe_features(
    arms: Arms, picked: Option, own: Cohort, recipe: Recipe, model: Sweep
) -> list[RecommendedFeature]:
    """`own`, `recipe` and `model` are the final model's, with the recommended features only."""
    study, cohort = arms.study, arms.study.cohort
    selected = arms.served[picked.arm.selector].order[: picked.k]
    frequency = arms.frequency(picked.arm.selector, picked.k)
    rng = np.random.default_rng(study.spec.seed)
    shuffled = rng.permutation(np.flatnonzero(study.scheme.final.train))
    sample = np.sort(shuffled[:_SUBSTITUTE_ROWS])
    rows = Encoding.fit(cohort, sample, study.spec.preprocessing, selected).apply(cohort, sample)
    others = np.setdiff1d(arms.candidates, selected)
    renumbered = own.features([cohort.names[feature] for feature in selected])
    return [
        RecommendedFeature(
            feature=cohort.names[feature],
            recorded=_recorded(cohort.column(feature)),
            selection_frequency=None if frequency is None else number(frequency[feature]),
            substitutes=_substitutes(rows, feature, others),
            effect=effect(own, renumbered[rank], shuffled[:_EFFECT_ROWS], recipe, model)
            if rank < _EFFECT_FEATURES
            else [],
        )
        for rank, feature in enumerate(selected.tolist())
    ]


def _recorded(column: Floats) -> float | None:
    """To the nearest percent where exactness would give a small count away."""
    missing = int(np.isnan(column).sum())
    share = 1 - missing / len(column)
    if not (is_small(missing) or is_small(len(column) - missing)):
        return round(share, 4)
    return round(share, 2) if len(column) >= 2000 else None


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
