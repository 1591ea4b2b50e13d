"""Measures the predictions of classes."""

from collections.abc import Mapping, Sequence

import numpy as np

from featpick.services.common.errors import InputError
from featpick.services.metrics.curves import curves_of_risks
from featpick.services.metrics.outcomes.classes.calibration import binned, pooled_calibration
from featpick.services.metrics.outcomes.classes.catalogue import METRICS
from featpick.services.metrics.outcomes.classes.link import SAMPLE_ROWS_PER_CLASS, OperatingPoints
from featpick.services.metrics.outcomes.classes.tested import Tested, each_class, members_of
from featpick.services.metrics.predictions import Correction, Link, Predictions, RawScores
from featpick.services.metrics.risks import one_versus_rest
from featpick.services.metrics.sample_size import patients_needed
from featpick.services.metrics.scorer import Cases, Scorer
from featpick.services.models.base import Models
from featpick.services.numerics.areas import areas
from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.preparation.rows import Training
from featpick.services.results.diagnostics import Curves
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Threshold

_BLOCK_CELLS = 1 << 17  # scores measured at a time, so that they stay in cache
_OF_CALIBRATION = ("calibration_slope", "calibration_intercept")
_THINNED = (
    f"Thresholds and training accuracy use at most {SAMPLE_ROWS_PER_CLASS:,} training rows of "
    "each class."
)


class ClassScorer(Scorer):
    """With several classes, a metric is the mean of each class's against the rest.

    Accuracy is of all classes, and the Brier score sums over them. A class with no test row is
    left out.
    """

    metrics = METRICS
    tested = Tested

    def check(self, spec: Spec, outcome: Outcome, existing: Mapping[str, Floats]) -> None:
        if Classes.of(outcome).count == 2:
            return
        if spec.threshold.risk or spec.threshold.sensitivity:
            raise InputError(
                "spec.threshold needs an outcome with two classes; with more, the most probable is "
                "called. Remove it, or merge classes with `classes`."
            )
        if spec.existing_scores:
            raise InputError(
                "spec.existing_scores needs an outcome with two classes. Remove it, or merge "
                "classes with `classes`."
            )

    def link(
        self, models: Models, training: Training, rule: Threshold, correction: Correction
    ) -> Link:
        return OperatingPoints.fit(models, training, rule, correction.factor)

    def approximations(self, trained_on: Outcome) -> list[str]:
        return [_THINNED] if trained_on.sizes.max() > SAMPLE_ROWS_PER_CLASS else []

    def ranking_link(self, models: Models, training: Training) -> Link:
        return RawScores()

    def primary_score(self, scores: Floats, outcome: Outcome, weights: Floats) -> Floats:
        log_odds, members = one_versus_rest(scores), members_of(outcome)
        aucs = [areas(*own, weights)[0] for own in each_class(log_odds, members)]
        return np.mean(aucs, axis=0) if aucs else np.full((len(scores), weights.shape[1]), np.nan)

    def values(self, predictions: Predictions, outcome: Outcome, weights: Floats) -> Floats:
        models = len(predictions.scores)
        values = np.full((models, len(self.metrics), weights.shape[1]), np.nan)
        if np.count_nonzero(outcome.sizes) > 1:
            step = max(1, _BLOCK_CELLS // predictions.scores[0].size)
            for start in range(0, models, step):
                block = slice(start, start + step)
                values[block] = super().values(predictions.of_models(block), outcome, weights)
        return values

    def calibration_summary(self, scores: Floats, outcome: Outcome) -> Floats:
        return binned(one_versus_rest(scores), members_of(outcome))

    def pooled_metrics(self, summaries: Sequence[Floats]) -> dict[str, Floats]:
        outputs = range(summaries[0].shape[1])
        by_class = [pooled_calibration([fold[:, c] for fold in summaries]) for c in outputs]
        return dict(zip(_OF_CALIBRATION, np.mean(by_class, axis=0), strict=True))

    def patients_needed(self, parameters: int, outcome: Outcome, score: float | None) -> int:
        """With several classes, for the rarest against the rest."""
        return patients_needed(parameters, outcome.effective_size / len(outcome), score)

    def cases(self, outcome: Outcome) -> Cases | None:
        members = members_of(outcome)
        return Cases(members[0], 1) if len(members) == 1 else None

    def curves(self, name: str, scores: Floats, outcome: Outcome) -> list[Curves]:
        members = members_of(outcome)
        labels = Classes.of(outcome).names[-len(members) :]
        by_class = zip(labels, one_versus_rest(scores)[0], members, strict=True)
        return [curves for own in by_class for curves in curves_of_risks(name, *own)]
