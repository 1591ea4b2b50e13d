"""What turns one kind of outcome's predictions into metrics."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from featpick.services.common.records import Record
from featpick.services.common.small_counts import is_small
from featpick.services.common.stored_arrays import StoredArray
from featpick.services.metrics.catalogue import CALIBRATION_SLOPE, Metric
from featpick.services.metrics.intervals import Replicated
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.outcomes.base import Outcome

_FACTORS = (0.1, 2.0)  # the least and the most that a model's scores are multiplied by


class Predictions(Record):
    """What some models say of the same rows."""

    scores: StoredArray  # (models, outputs, rows), as `Models.score` gives them
    calls: StoredArray  # (models, rows): the class called
    train_accuracy: StoredArray  # (models,)

    def take(self, rows: Ints | Bools) -> Self:
        return self.model_copy(
            update={
                "scores": np.ascontiguousarray(self.scores[:, :, rows]),
                "calls": np.ascontiguousarray(self.calls[:, rows]),
            }
        )

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        """Several sets of models' predictions for the same rows."""
        if len(parts) == 1:
            return parts[0]
        fields = cls.model_fields
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in fields})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The same models' predictions for several sets of rows, end to end."""
        return cls(
            scores=np.concatenate([part.scores for part in parts], axis=-1),
            calls=np.concatenate([part.calls for part in parts], axis=-1),
            train_accuracy=np.mean([part.train_accuracy for part in parts], axis=0),
        )


class Measured(Record):
    """Some models' metrics on one test set."""

    values: StoredArray  # (models, metrics, weightings)
    calibration: StoredArray | None = None  # of a fold: its summary, to pool with the others'


class Scorer(ABC):
    """Measures all of an outcome's metrics together, since they share a sort of the rows.

    Wherever `weights` is (rows, weightings), the first weighting is all ones and any others are
    bootstrap samples.
    """

    metrics: ClassVar[tuple[Metric, ...]]  # the first is the primary one, and higher is better

    @property
    def primary(self) -> Metric:
        return self.metrics[0]

    def index(self, name: str) -> int:
        return [metric.name for metric in self.metrics].index(name)

    @abstractmethod
    def primary_score(self, scores: Floats, outcome: Outcome, weights: Floats) -> Floats:
        """(models, weightings); NaN where the rows do not define it."""

    @abstractmethod
    def values(self, predictions: Predictions, outcome: Outcome, weights: Floats) -> Floats:
        """(models, metrics, weightings). Without bootstrap samples, calibration may be left NaN."""

    @abstractmethod
    def calibration_summary(self, scores: Floats, outcome: Outcome) -> Floats:
        """All that `pooled_calibration` needs of some rows, with the models on its first axis."""

    @abstractmethod
    def pooled_calibration(self, summaries: Sequence[Floats]) -> dict[str, Floats]:
        """Calibration fitted to all the folds' rows at once, as (models, folds) pseudo-values.

        Their mean is the pooled fit, and they vary as the folds' own fits would, but without the
        bias of a fit to a few rows.
        """

    def measure(self, predictions: Predictions, outcome: Outcome, weights: Floats) -> Measured:
        """One fold, or with bootstrap weights a lone test set, whose small counts are withheld."""
        values = self.values(predictions, outcome, weights)
        if weights.shape[1] == 1:
            summary = self.calibration_summary(predictions.scores, outcome)
            return Measured(values=values, calibration=summary)
        if any(map(is_small, outcome.sizes)):
            values[:, [metric.counts_rows for metric in self.metrics]] = np.nan
        return Measured(values=values)

    def across(self, tests: Sequence[Measured], folds: int | None) -> Replicated:
        """(models, metrics, replicates) of all the folds, or of a lone test set."""
        values = np.concatenate([test.values for test in tests], axis=-1)
        if folds:
            summaries = [test.calibration for test in tests if test.calibration is not None]
            for name, pseudo_values in self.pooled_calibration(summaries).items():
                values[:, self.index(name)] = pseudo_values
        return Replicated(values, folds)

    def shrinkage_factor(self, summaries: Sequence[Floats], folds: int) -> float:
        """What to multiply one model's scores by, given summaries of its held-out predictions.

        It is their calibration slope (van Houwelingen and le Cessie, 1990), drawn towards 1 by
        James and Stein's rule, so that a slope that differs from 1 only by chance changes nothing.
        """
        slopes = self.pooled_calibration(summaries)[CALIBRATION_SLOPE.name][0]
        excess, variance = slopes.mean() - 1, slopes.var(ddof=1) / folds
        if not excess**2 > variance:
            return 1.0
        return float(np.clip(1 + excess - variance / excess, *_FACTORS))
