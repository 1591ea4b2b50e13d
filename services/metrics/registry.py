"""The scorer of each kind of outcome."""

from featpick.services.metrics.classification import ClassScorer
from featpick.services.metrics.continuous.scorer import ContinuousScorer
from featpick.services.metrics.scorer import Scorer
from featpick.services.metrics.survival.scorer import SurvivalScorer
from featpick.services.spec.fields import OutcomeKind

SCORERS: dict[OutcomeKind, Scorer] = {
    "classes": ClassScorer(),
    "continuous": ContinuousScorer(),
    "survival": SurvivalScorer(),
}
