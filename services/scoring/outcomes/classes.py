"""A saved model of classes."""

from typing import Literal, Self

import numpy as np
from pydantic import Field
from scipy.special import expit, log_softmax, softmax

from featpick.services.metrics.predictions import Link, Predictions
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.results.estimates import Metrics
from featpick.services.scoring.outcomes.base import LEAST_SLOPE, PREDICTION, BaseTarget, bounded_exp
from featpick.services.spec.fields import Spec

_CLEAR_GAIN = 3.84 / 2  # in log-likelihood: a test at 5%
_GREATEST_SLOPE = 5.0


class ClassTarget(BaseTarget):
    """With two classes the one score is the second's log-odds; with more, softmax gives risks."""

    kind: Literal["classes"] = "classes"
    classes: tuple[str, ...] = Field(min_length=2)

    scores_are_log_odds = True

    @classmethod
    def of(cls, outcome: Outcome, link: Link, spec: Spec) -> Self:
        return cls(classes=Classes.of(outcome).names)

    @property
    def columns(self) -> list[str]:
        if len(self.classes) == 2:
            return [PREDICTION]
        return [f"{PREDICTION}_{name}" for name in self.classes]

    @property
    def outputs(self) -> list[str]:
        return list(self.classes[1:] if len(self.classes) == 2 else self.classes)

    def predictions(self, scores: Floats) -> Floats:
        risks: Floats = expit(scores) if len(scores) == 1 else softmax(scores, axis=0)
        return risks

    def sql(self, scores: list[str]) -> list[str]:
        others = [["0"]] if len(scores) == 1 else [[s for s in scores if s != x] for x in scores]
        return [
            f"1 / (1 + {' + '.join(bounded_exp(f'{other} - {own}') for other in rest)})"
            for own, rest in zip(scores, others, strict=True)
        ]

    def calls(self, predictions: Floats, threshold: float | None) -> tuple[Ints, tuple[str, ...]]:
        if len(predictions) > 1:
            return predictions.argmax(axis=0), self.classes
        return (predictions[0] >= (threshold or 0)).astype(np.intp), self.classes

    def for_scorer(self, scores: Floats, threshold: float | None) -> Predictions:
        calls, _ = self.calls(self.predictions(scores), threshold)
        return Predictions(
            scores=scores[None].astype(np.float32),
            calls=calls[None].astype(np.int16),
            train_accuracy=np.full(1, np.nan),
        )

    def empty_outcome(self) -> Outcome:
        return Classes(np.empty(0, np.intp), self.classes)

    def recalibration(
        self, scores: Floats, outcome: Outcome, metrics: Metrics
    ) -> tuple[float, list[float]] | None:
        """The slope is refitted only where that clearly improves on a shift alone.

        That is the closed testing procedure of Vergouwe Y, et al. Stat Med 2017;36:4529-4539.
        """
        shifted, alone = _fit(scores, Classes.of(outcome), (1, 1))
        sloped, both = _fit(scores, Classes.of(outcome), (LEAST_SLOPE, _GREATEST_SLOPE))
        slope, *shifts = (sloped if both - alone > _CLEAR_GAIN else shifted).round(6).tolist()
        return (slope, shifts) if slope > LEAST_SLOPE else None


def _fit(scores: Floats, outcome: Classes, slopes: tuple[float, float]) -> tuple[Floats, float]:
    """The slope, within `slopes`, and each output's shift; and their log-likelihood."""
    from scipy.optimize import minimize  # slow to import

    outputs = len(scores)
    members = outcome.labels == np.arange(outcome.count)[:, None]

    def loss(point: Floats) -> tuple[float, Floats]:
        moved = np.zeros(members.shape)
        moved[-outputs:] = point[0] * scores + point[1:, None]
        log_risks = log_softmax(moved, axis=0)
        errors = (np.exp(log_risks) - members)[-outputs:] / len(outcome)
        return -log_risks[members].mean(), np.append((errors * scores).sum(), errors.sum(axis=1))

    start, bounds = np.append(1.0, np.zeros(outputs)), [slopes, *[(None, None)] * outputs]
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12)
    return found.x, -float(found.fun) * len(outcome)
