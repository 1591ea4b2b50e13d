"""The scorer of each kind of outcome."""

from featpick.services.metrics.classification import ClassScorer
from featpick.services.metrics.scorer import Scorer
from featpick.services.outcomes.base import OutcomeKind

SCORERS: dict[OutcomeKind, Scorer] = {"classes": ClassScorer()}
