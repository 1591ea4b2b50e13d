"""A saved score card as the table that is printed."""

from itertools import pairwise

import numpy as np

from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.models.predictors.points import SumOfPoints
from featpick.services.models.predictors.terms import Steps
from featpick.services.results.model_tables import (
    CODE_LEVELS,
    Band,
    CardFeature,
    CardTotal,
    ScoreCard,
)
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.preparation import CategoryRule
from featpick.services.tables.numbers import spell_number


def score_card(model: FinalModel) -> ScoreCard | None:
    """None unless the model is a card."""
    card = model.predictor
    if not isinstance(card, SumOfPoints):
        return None
    highest = sum(max(*term.scores, term.missing or (0,))[0] for term in card.terms)
    scores = card.scores_of(np.arange(highest + 1.0)[None])
    (risks,) = model.target.predictions(model.calibration.apply(scores))
    positive = [] if model.threshold is None else np.flatnonzero(risks >= model.threshold).tolist()
    return ScoreCard(
        outcome=model.target.outputs[0],
        features=[_feature(model, term) for term in card.terms],
        risks=[CardTotal(total=total, risk=risk) for total, risk in enumerate(risks.tolist())],
        positive_from=positive[0] if positive else None,
    )


def two_values(feature: FeatureDefinition) -> tuple[str, str] | None:
    """What to call the two values of a flag or a code; None for any other number."""
    if feature.type == "code":
        return CODE_LEVELS
    if feature.notation in ("yes_no", "checkbox"):
        return "no", "yes"
    return None


def _feature(model: FinalModel, term: Steps) -> CardFeature:
    feature, rule = model.features.features[term.feature], model.preparation.rules[term.feature]
    points = [int(score) for (score,) in term.scores]
    if isinstance(rule, CategoryRule):
        *by_level, other = np.searchsorted(term.cuts, [*rule.groups, rule.other], "right").tolist()
        bands = _levels(feature, [points[band] for band in by_level], points[other])
    else:
        cuts = [None, *term.cuts, None]
        names = two_values(feature) if len(points) == 2 else None
        labels = names or [_range(low, high) for low, high in pairwise(cuts)]
        bands = [
            Band(label=label, points=own, at_least=low, below=high)
            for label, own, low, high in zip(labels, points, cuts, cuts[1:], strict=False)
        ]
    missing = None if feature.type == "code" or not term.missing else int(term.missing[0])
    return CardFeature(feature=feature.name, unit=feature.unit, bands=bands, not_recorded=missing)


def _levels(feature: FeatureDefinition, points: list[int], other: int) -> list[Band]:
    """`points` are by level, and `other` are those of a level that the model does not name."""
    bands = []
    for own in sorted({*points, other}):
        pairs = zip(feature.levels, points, strict=True)
        levels = [level for level, worth in pairs if level is not None and worth == own]
        label = ", ".join([*levels, *["any other"] * (own == other)])
        bands.append(Band(label=label, points=own, levels=levels, other_levels=own == other))
    return bands


def _range(low: float | None, high: float | None) -> str:
    if low is None:
        return "any value" if high is None else f"under {spell_number(high)}"
    if high is None:
        return f"{spell_number(low)} or more"
    return f"{spell_number(low)} to under {spell_number(high)}"
