"""What is settled on training rows once a model is fitted: its threshold and recalibration."""

from typing import Self

import numpy as np

from featpick.services.common.stored_arrays import StoredArray
from featpick.services.metrics.predictions import Link, Predictions
from featpick.services.metrics.risks import histogram, memberships, one_versus_rest, sigmoid
from featpick.services.models.base import Models
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import LabelledRows, Training, once_per_fold
from featpick.services.spec.sections import Threshold

SAMPLE_ROWS_PER_CLASS = 20_000
_THRESHOLD_BINS = 1024
_THRESHOLD_SPAN = 20  # log-odds beyond this share the end bins


class OperatingPoints(Link):
    """Predictions are log-odds for two classes, and for more a score each for the softmax."""

    shifts: StoredArray  # (models, outputs, 1), added so that mean risk is the prevalence
    thresholds: StoredArray  # (models,), log-odds from which a row is called positive
    train_accuracy: StoredArray  # (models,)

    @classmethod
    def fit(cls, models: Models, training: Training, rule: Threshold, factor: float = 1) -> Self:
        sample = training_sample(training)
        own = (models.score_quickly or models.score)(sample)
        scores, y = own, sample.classes.labels
        if models.held_out:
            real = np.isin(models.held_out.rows, training.real_rows)
            scores = models.held_out.scores[:, :, real]
            y = training.classes.labels[models.held_out.rows[real]]
        sizes = training.outcome.take(training.real_rows).sizes
        prevalence = sizes / sizes.sum()

        shifts = np.zeros((*own.shape[:2], 1), np.float32)
        if factor != 1:
            own, scores = own * factor, scores * factor
        if factor != 1 or training.weights is not None or training.synthetic is not None:
            shifts = _recalibration(scores, y, prevalence)
        thresholds = np.zeros(len(own), np.float32)
        if rule.risk:
            thresholds[:] = np.log(rule.risk / (1 - rule.risk))
        elif training.classes.count == 2:
            thresholds[:] = [_threshold(model[0], y, rule.sensitivity) for model in scores]
            thresholds += shifts[:, 0, 0]

        y = sample.classes.labels
        correct = _calls(own + shifts if shifts.any() else own, thresholds) == y.astype("i2")
        accuracy = correct.astype(np.float32) @ _shares(y, prevalence)
        return cls(factor=factor, shifts=shifts, thresholds=thresholds, train_accuracy=accuracy)

    def scaling(self) -> tuple[float, Floats]:
        return self.factor, self.shifts[0, :, 0]

    def predictions(self, raw_scores: Floats) -> Predictions:
        scores = raw_scores * self.factor
        scores += self.shifts
        calls = _calls(scores, self.thresholds)
        return Predictions(scores=scores, calls=calls, train_accuracy=self.train_accuracy)


def _calls(scores: Floats, thresholds: Floats) -> Ints:
    """(models, rows): the class called."""
    if scores.shape[1] == 1:
        return (scores[:, 0] >= thresholds[:, None]).astype(np.int16)
    # NumPy's argmax takes several times as long over so short an axis.
    highest, calls = scores.max(axis=1), np.zeros(scores[:, 0].shape, np.int16)
    for output in range(scores.shape[1] - 1):
        calls += (calls == output) & (scores[:, output] < highest)
    return calls


def training_sample(training: Training) -> LabelledRows:
    """The real training rows, with very large classes thinned."""
    return _thinned(training) or training


@once_per_fold
def _thinned(training: Training) -> LabelledRows | None:
    """None for all the rows: a fold that remembered itself would outlive its step."""
    real = training.real_rows
    kept = [
        real[training.classes.labels[real] == c][:SAMPLE_ROWS_PER_CLASS]
        for c in range(training.classes.count)
    ]
    rows = np.sort(np.concatenate(kept))
    return None if len(rows) == len(training) else training.part(rows)


def _shares(y: Ints, prevalence: Floats) -> Floats:
    """Row weights that sum to 1 and give each class its real prevalence."""
    counts = np.maximum(np.bincount(y, minlength=len(prevalence)), 1)
    return np.asarray(prevalence / counts, np.float32)[y]


def _threshold(log_odds: Floats, y: Ints, sensitivity: float | None) -> float:
    """The cut with the best Youden index, or the highest that reaches `sensitivity`."""
    low, high = np.clip([log_odds.min(), log_odds.max()], -_THRESHOLD_SPAN, _THRESHOLD_SPAN)
    margin = 1e-4 * (1 + high - low)
    low, high = float(low - margin), float(high + margin)
    counts = histogram(log_odds, y == 1, low, high, _THRESHOLD_BINS)
    above = counts[:, ::-1].cumsum(axis=1)[:, ::-1] / np.maximum(counts.sum(axis=1)[:, None], 1)
    if sensitivity:
        edge = float(np.flatnonzero(above[1] >= min(sensitivity, above[1, 0]))[-1])
    else:
        youden = above[1] - above[0]
        first = int(youden.argmax())
        edge = first + int(counts[:, first:].any(axis=0).argmax()) / 2  # amid any empty bins
    return low + (high - low) * edge / _THRESHOLD_BINS if edge else -np.inf


def _recalibration(scores: Floats, y: Ints, prevalence: Floats) -> Floats:
    """Shifts after which each class's mean risk on unbalanced rows is its prevalence."""
    shares = _shares(y, prevalence)
    observed = memberships(y, len(prevalence)) @ shares
    binary = len(prevalence) == 2
    start = np.log(prevalence[1:] / prevalence[0] if binary else prevalence)
    shifts = (start - scores @ shares)[:, :, None].astype(np.float32)
    for model, shift in zip(scores, shifts, strict=True):
        for _ in range(50):
            risks = sigmoid(one_versus_rest((model + shift)[None])[0])
            step = (observed - risks @ shares) / ((risks * (1 - risks)) @ shares + 1e-6)
            shift[:, 0] += np.clip(step, -1, 1) * (1 if binary else 0.5)  # classes move together
            if np.abs(step).max() < 5e-3:
                break
    return shifts
