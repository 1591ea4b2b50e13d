"""The scorer of each kind of outcome."""

from featpick.services.metrics.outcomes.classes.scorer import ClassScorer
from featpick.services.metrics.outcomes.continuous.scorer import ContinuousScorer
from featpick.services.metrics.outcomes.survival.scorer import SurvivalScorer
from featpick.services.metrics.scorer import Scorer
from featpick.services.spec.outcomes import OutcomeKind

SCORERS: dict[OutcomeKind, Scorer] = {
    "classes": ClassScorer(),
    "continuous": ContinuousScorer(),
    "survival": SurvivalScorer(),
}
