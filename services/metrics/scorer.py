"""What turns one kind of outcome's predictions into metrics."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from featpick.services.common.errors import InputError
from featpick.services.common.records import Record
from featpick.services.common.small_counts import is_small
from featpick.services.common.stored_arrays import StoredArray
from featpick.services.metrics.bootstrap import unweighted
from featpick.services.metrics.intervals import Replicated
from featpick.services.metrics.metric import Metric
from featpick.services.metrics.predictions import Correction, Link, Predictions
from featpick.services.metrics.tested import TestedRows
from featpick.services.models.base import Models
from featpick.services.numerics.arrays import Bools, Floats
from featpick.services.outcomes.base import Outcome
from featpick.services.preparation.rows import Training
from featpick.services.results.diagnostics import Curves, HazardCheck, PredictionGroup
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Threshold

_FACTORS = (0.1, 2.0)  # the least and the most that a model's scores are multiplied by


class Measured(Record):
    """Some models' metrics on one test set."""

    values: StoredArray  # (models, metrics, weightings)
    calibration: StoredArray | None = None  # of a fold: its summary, to pool with the others'


class Cases(NamedTuple):
    """Which rows had the event that a risk is about."""

    members: Bools
    weights: Floats | float  # how many patients each row stands for


class Scorer(ABC):
    """Measures all of an outcome's metrics together, since they share a sort of the rows.

    Wherever `weights` is (rows, weightings), the first weighting is all ones and any others are
    bootstrap samples.
    """

    metrics: ClassVar[tuple[Metric, ...]]  # the first is the primary one, and higher is better
    tested: ClassVar[type[TestedRows]]  # what each metric's `measure` is given

    @property
    def primary(self) -> Metric:
        return self.metrics[0]

    @property
    def by_subgroup(self) -> list[str]:
        return [metric.name for metric in self.metrics if metric.by_subgroup]

    def index(self, name: str) -> int:
        return [metric.name for metric in self.metrics].index(name)

    def check(self, spec: Spec, outcome: Outcome, existing: Mapping[str, Floats]) -> None:
        """Raise InputError if the spec, or the `existing` scores, do not suit the outcome."""
        if spec.threshold.sensitivity or (spec.threshold.risk and not self.cases(outcome)):
            raise InputError(
                f"spec.threshold does not suit a {outcome.kind} outcome as written. `risk` needs "
                "two classes or a time to an event, and `sensitivity` two classes."
            )

    @abstractmethod
    def link(
        self, models: Models, training: Training, rule: Threshold, correction: Correction
    ) -> Link:
        """Fit the step from these models' scores to the predictions that this scorer measures."""

    def approximations(self, trained_on: Outcome) -> list[str]:
        """The shortcuts that `link` takes on these training rows, each a sentence."""
        return []

    def ranking_link(self, models: Models, training: Training) -> Link:
        """One that suffices for `primary_score` and `calibration_summary`, and may cost less."""
        return self.link(models, training, Threshold(), Correction())

    @abstractmethod
    def primary_score(self, scores: Floats, outcome: Outcome, weights: Floats) -> Floats:
        """(models, weightings); NaN where the rows do not define it."""

    @abstractmethod
    def calibration_summary(self, scores: Floats, outcome: Outcome) -> Floats:
        """All that `pooled_metrics` needs of some rows, with the models on its first axis."""

    @abstractmethod
    def pooled_metrics(self, summaries: Sequence[Floats]) -> dict[str, Floats]:
        """Calibration fitted to all the folds' rows at once, as (models, folds) pseudo-values.

        Their mean is the pooled fit, and they vary as the folds' own fits would, but without the
        bias of a fit to a few rows.
        """

    @abstractmethod
    def patients_needed(self, parameters: int, outcome: Outcome, score: float | None) -> int:
        """To fit so many parameters, by Riley's criteria, given the primary `score` if known."""

    def has_long_tail(self, outcome: Outcome) -> bool:
        """Whether a few rows can sway the primary metric, which may then hide a plain signal."""
        return False

    def rank_agreement(self, scores: Floats, outcome: Outcome) -> Floats:
        """With a long tail, a number for each row. By chance, their mean is 0."""
        raise NotImplementedError

    def cases(self, outcome: Outcome) -> Cases | None:
        """None unless one risk is predicted. Its log-odds are then the scores' last output."""
        return None

    def overall_risk(self, outcome: Outcome) -> float | None:
        """The share of `cases`."""
        cases = self.cases(outcome)
        return float(np.mean(cases.members * cases.weights)) if cases else None

    def stated_risks(self, log_odds: Floats) -> Floats:
        """(outputs, rows): the scores that stand for an existing score's risks."""
        return log_odds[None]

    def stated_score(self, values: Floats) -> Floats:
        """(outputs, rows): those that stand for any other existing score. Higher is worse."""
        return self.stated_risks(np.unique(values, return_inverse=True)[1] / len(values))

    def curves(self, name: str, scores: Floats, outcome: Outcome) -> list[Curves]:
        """The ROC, calibration and decision curves of one model's (1, outputs, rows) scores."""
        return []

    def groups(self, scores: Floats, outcome: Outcome) -> list[PredictionGroup]:
        """What was predicted and what happened, in groups by one model's predictions."""
        return []

    def hazard_checks(self, training: Training) -> list[HazardCheck]:
        """Of the features in `training`, where the models assume proportional hazards."""
        return []

    def primary_of_folds(self, folds: Sequence[tuple[Floats, Outcome]]) -> Floats:
        """One model's replicates, as `across` gives them, from each fold's scores and outcome."""
        each = [self.primary_score(scores, own, unweighted(len(own))) for scores, own in folds]
        return np.concatenate(each)[:, 0]

    def values(self, predictions: Predictions, outcome: Outcome, weights: Floats) -> Floats:
        """(models, metrics, weightings). Without bootstrap samples, calibration is left NaN."""
        tested = self.tested(predictions, outcome, weights)
        values = np.full((len(predictions.scores), len(self.metrics), weights.shape[1]), np.nan)
        with np.errstate(invalid="ignore", divide="ignore"):
            for at, metric in enumerate(self.metrics):
                if (found := metric.measure(tested)) is not None:
                    values[:, at] = found
        return values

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
            for name, pseudo_values in self.pooled_metrics(summaries).items():
                values[:, self.index(name)] = pseudo_values
        return Replicated(values, folds)

    def correction(self, summaries: Sequence[Floats], folds: int) -> Correction:
        """For one model, given the calibration summaries of its held-out predictions."""
        slopes = self.pooled_metrics(summaries)["calibration_slope"][0]
        return Correction(factor=shrinkage_factor(slopes, folds))


def shrinkage_factor(slopes: Floats, folds: int) -> float:
    """What to multiply a model's scores by, given pseudo-values of its held-out slope.

    It is that calibration slope (van Houwelingen and le Cessie, 1990), drawn towards 1 by James
    and Stein's rule, so that a slope that differs from 1 only by chance changes nothing.
    """
    excess, variance = slopes.mean() - 1, slopes.var(ddof=1) / folds
    if not excess**2 > variance:
        return 1.0
    return float(np.clip(1 + excess - variance / excess, *_FACTORS))


def pooled_ratio(above: Floats, below: Floats) -> Floats:
    """Pseudo-values of a ratio of sums over the folds. All three are (models, folds)."""
    with np.errstate(invalid="ignore", divide="ignore"):
        size = below.mean(axis=1, keepdims=True)
        ratio = above.mean(axis=1, keepdims=True) / size
        pseudo_values: Floats = ratio + (above - ratio * below) / size
    return pseudo_values
