"""Every metric, gathered from the catalogue of each kind of outcome."""

from featpick.services.metrics.metric import Metric
from featpick.services.metrics.outcomes.classes.catalogue import METRICS as OF_CLASSES
from featpick.services.metrics.outcomes.continuous.catalogue import METRICS as OF_CONTINUOUS
from featpick.services.metrics.outcomes.survival.catalogue import METRICS as OF_SURVIVAL
from featpick.services.spec.outcomes import OutcomeKind

OF_OUTCOME: dict[OutcomeKind, tuple[Metric, ...]] = {
    "classes": OF_CLASSES,
    "survival": OF_SURVIVAL,
    "continuous": OF_CONTINUOUS,
}
METRICS = {metric.name: metric for metrics in OF_OUTCOME.values() for metric in metrics}
