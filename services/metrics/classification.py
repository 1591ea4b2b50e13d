"""The metrics of an outcome of classes."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from featpick.services.common.errors import InputError
from featpick.services.metrics.calibration import binned, calibration, pooled_calibration
from featpick.services.metrics.catalogue import CALIBRATION_INTERCEPT, CALIBRATION_SLOPE, OF_CLASSES
from featpick.services.metrics.curves import curves_of_risks
from featpick.services.metrics.predictions import Correction, Link, Predictions, RawScores
from featpick.services.metrics.risks import memberships, one_versus_rest, sigmoid
from featpick.services.metrics.sample_size import patients_needed
from featpick.services.metrics.scorer import Cases, Scorer
from featpick.services.metrics.thresholds import SAMPLE_ROWS_PER_CLASS, OperatingPoints
from featpick.services.models.base import Models
from featpick.services.numerics.areas import areas
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.preparation.rows import Training
from featpick.services.results.diagnostics import Curves
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Threshold

_BLOCK_CELLS = 1 << 17  # scores measured at a time, so that they stay in cache
_OF_CALIBRATION = (CALIBRATION_SLOPE.name, CALIBRATION_INTERCEPT.name)
_THINNED = (
    f"Thresholds and training accuracy use at most {SAMPLE_ROWS_PER_CLASS:,} training rows of "
    "each class."
)


class ClassScorer(Scorer):
    """With several classes, a metric is the mean of each class's against the rest.

    Accuracy is of all classes, and the Brier score sums over them. A class with no test row is
    left out.
    """

    metrics = OF_CLASSES
    by_subgroup = ("roc_auc", *_OF_CALIBRATION)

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
        log_odds, members = one_versus_rest(scores), _members(outcome)
        aucs = [areas(*own, weights)[0] for own in _by_class(log_odds, members)]
        return np.mean(aucs, axis=0) if aucs else np.full((len(scores), weights.shape[1]), np.nan)

    def values(self, predictions: Predictions, outcome: Outcome, weights: Floats) -> Floats:
        scores, classes, members = predictions.scores, Classes.of(outcome), _members(outcome)
        values = np.full((len(scores), len(self.metrics), weights.shape[1]), np.nan)
        if np.count_nonzero(classes.sizes) < 2:
            return values
        step = max(1, _BLOCK_CELLS // scores[0].size)
        for start in range(0, len(scores), step):
            block = slice(start, start + step)
            found = _of_risks(one_versus_rest(scores[block]), members, weights)
            found |= _of_calls(predictions.calls[block], classes.labels, classes.count, weights)
            found["train_accuracy"] = predictions.train_accuracy[block, None]
            for name, own in found.items():
                values[block, self.index(name)] = own
        return values

    def calibration_summary(self, scores: Floats, outcome: Outcome) -> Floats:
        return binned(one_versus_rest(scores), _members(outcome))

    def pooled_calibration(self, summaries: Sequence[Floats]) -> dict[str, Floats]:
        outputs = range(summaries[0].shape[1])
        by_class = [pooled_calibration([fold[:, c] for fold in summaries]) for c in outputs]
        return dict(zip(_OF_CALIBRATION, np.mean(by_class, axis=0), strict=True))

    def patients_needed(self, parameters: int, outcome: Outcome, score: float | None) -> int:
        """With several classes, for the rarest against the rest."""
        return patients_needed(parameters, outcome.effective_size / len(outcome), score)

    def cases(self, outcome: Outcome) -> Cases | None:
        members = _members(outcome)
        return Cases(members[0], 1) if len(members) == 1 else None

    def curves(self, name: str, scores: Floats, outcome: Outcome) -> list[Curves]:
        members = _members(outcome)
        labels = Classes.of(outcome).names[-len(members) :]
        by_class = zip(labels, one_versus_rest(scores)[0], members, strict=True)
        return [curves for own in by_class for curves in curves_of_risks(name, *own)]


def _members(outcome: Outcome) -> Bools:
    classes = Classes.of(outcome)
    return memberships(classes.labels, classes.count)


def _by_class(log_odds: Floats, members: Bools) -> Iterator[tuple[Floats, Bools]]:
    for output in np.flatnonzero(members.any(axis=1) & ~members.all(axis=1)):
        yield log_odds[:, output], members[output]


def _of_risks(log_odds: Floats, members: Bools, weights: Floats) -> dict[str, Floats]:
    by_class = []
    for scores, events in _by_class(log_odds, members):
        found = [*areas(scores, events, weights)]
        if weights.shape[1] > 1:
            sizes = np.ones((1, len(events)), np.float32)
            found += calibration(scores, sizes * events, sizes, weights)
        by_class.append(found)
    names = ("roc_auc", "average_precision", *_OF_CALIBRATION)
    errors = ((sigmoid(log_odds) - members) ** 2).sum(axis=1)
    return {
        **dict(zip(names, np.mean(by_class, axis=0), strict=False)),
        "brier": errors @ weights / weights.sum(axis=0),
    }


def _of_calls(calls: Ints, y: Ints, n_classes: int, weights: Floats) -> dict[str, Floats]:
    confusion = _confusion(calls, y, n_classes, weights)
    present = np.flatnonzero(np.bincount(y))
    total = confusion.sum(axis=(1, 2))[:, None]
    hits = confusion[:, present, present]
    actual, called = confusion.sum(axis=2)[:, present], confusion.sum(axis=1)[:, present]
    by_class = {
        "precision": hits / np.maximum(called, 1),
        "npv": (total - called - actual + hits) / np.maximum(total - called, 1),
        "sensitivity": hits / actual,
        "specificity": 1 - (called - hits) / (total - actual),
        "f1": 2 * hits / (actual + called),
    }
    reported = slice(1 if n_classes == 2 else 0, None)
    return {
        "accuracy": hits.sum(axis=1) / total[:, 0],
        "balanced_accuracy": by_class["sensitivity"].mean(axis=1),
        **{name: values[:, reported].mean(axis=1) for name, values in by_class.items()},
    }


@kernel
def _confusion(calls: Ints, y: Ints, n_classes: int, weights: Floats) -> Floats:
    """(models, actual class, called class, weightings)."""
    confusion = np.zeros((len(calls), n_classes, n_classes, weights.shape[1]))
    for model in range(len(calls)):
        for row in range(len(y)):
            actual, called = np.uintp(y[row]), np.uintp(calls[model, row])
            for w in range(weights.shape[1]):
                confusion[model, actual, called, w] += weights[row, w]
    return confusion
