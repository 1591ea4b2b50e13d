"""Measures the predictions of a continuous outcome."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from featpick.services.common.errors import InputError
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.metrics.bootstrap import unweighted
from featpick.services.metrics.estimates import number
from featpick.services.metrics.outcomes.continuous.catalogue import METRICS
from featpick.services.metrics.outcomes.continuous.link import OwnScale
from featpick.services.metrics.outcomes.continuous.tested import Tested, r_squared
from featpick.services.metrics.predictions import Correction, Link
from featpick.services.metrics.sample_size import patients_for_continuous
from featpick.services.metrics.scorer import Scorer, pooled_ratio, shrinkage_factor
from featpick.services.models.base import Models
from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.continuous import Continuous
from featpick.services.preparation.rows import Training
from featpick.services.results.diagnostics import PredictionGroup
from featpick.services.results.estimates import Estimate
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Threshold

_MOST_GROUPS, _ROWS_A_GROUP = 10, 20
_FAR_OFF = -1  # an R² so low that a score must be in another unit


class ContinuousScorer(Scorer):
    """Scores are those of `OwnScale`, so every metric is on the outcome's own scale.

    R², RMSE and the slope are those of all the folds' rows together. The mean of each fold's own
    R² would be too low where folds are small, and unsteady where the outcome has a long tail.
    """

    metrics = METRICS
    tested = Tested

    def check(self, spec: Spec, outcome: Outcome, existing: Mapping[str, Floats]) -> None:
        super().check(spec, outcome, existing)
        for name, score in spec.existing_scores.items():
            recorded = ~np.isnan(existing[name])
            stated, ones = existing[name][None, None, recorded], unweighted(int(recorded.sum()))
            is_far_off = self.primary_score(stated, outcome.take(recorded), ones)[0, 0] < _FAR_OFF
            if (
                is_far_off
                or score.is_risk
                or score.cutoff is not None
                or score.higher_is != "worse"
            ):
                raise InputError(
                    f"spec.existing_scores.{name}: for a continuous outcome it must be a "
                    f"prediction in the unit of {spec.target!r}, given by `column` alone. To "
                    "compare with a score on another scale, list it under `reference_sets`."
                )

    def link(
        self, models: Models, training: Training, rule: Threshold, correction: Correction
    ) -> Link:
        raw_scores = (models.score_quickly or models.score)(training)
        return OwnScale.fit(raw_scores, Continuous.of(training.outcome), correction)

    def primary_score(self, scores: Floats, outcome: Outcome, weights: Floats) -> Floats:
        return r_squared(scores[:, 0], Continuous.of(outcome).values, weights)

    def primary_of_folds(self, folds: Sequence[tuple[Floats, Outcome]]) -> Floats:
        summaries = [self.calibration_summary(*fold) for fold in folds if len(fold[1])]
        r2: Floats = self.pooled_metrics(summaries)["r2"][0]
        return r2

    def calibration_summary(self, scores: Floats, outcome: Outcome) -> Floats:
        """(models, sums), in the order of `_Sums`."""
        continuous = Continuous.of(outcome)
        y, expected = continuous.values, scores[:, 0].astype(np.float64)
        errors, centred = y - expected, expected - expected.mean(axis=1, keepdims=True)
        slope = on_log_scale = centred @ y, np.vecdot(centred, centred)
        if continuous.skewed:  # one Newton step of a Poisson regression on the log, from slope 1
            logs = np.log(expected.clip(1e-300))
            logs -= (np.vecdot(logs, expected) / expected.sum(axis=1))[:, None]
            information = np.vecdot(logs**2, expected)
            on_log_scale = information + np.vecdot(logs, errors), information
        sums = len(y), y.mean(), y.var(), np.vecdot(errors, errors), np.abs(errors).sum(axis=1)
        return np.column_stack(np.broadcast_arrays(*sums, *slope, *on_log_scale))

    def pooled_metrics(self, summaries: Sequence[Floats]) -> dict[str, Floats]:
        sums = _Sums(*np.transpose(summaries))
        mean = np.average(sums.means, 1, sums.rows, keepdims=True)
        spread = sums.rows * (sums.variances + (sums.means - mean) ** 2)
        squared = pooled_ratio(sums.squared_errors, sums.rows)
        root = np.sqrt(squared.mean(axis=1, keepdims=True)).clip(1e-300)
        return {
            "r2": 1 - pooled_ratio(sums.squared_errors, spread),
            "rmse": (root + squared / root) / 2,
            "mae": pooled_ratio(sums.absolute_errors, sums.rows),
            "calibration_slope": pooled_ratio(sums.products, sums.squares),
        }

    def correction(self, summaries: Sequence[Floats], folds: int) -> Correction:
        sums = _Sums(*np.transpose(summaries))
        return Correction(
            factor=shrinkage_factor(pooled_ratio(sums.link_products, sums.link_squares)[0], folds),
            held_out_error=sums.absolute_errors.sum() / sums.rows.sum(),
        )

    def has_long_tail(self, outcome: Outcome) -> bool:
        return Continuous.of(outcome).skewed

    def rank_agreement(self, scores: Floats, outcome: Outcome) -> Floats:
        """Their mean is proportional to Spearman's correlation of prediction and outcome."""
        agreement: Floats = _centred_ranks(scores[0, 0])
        return agreement * _centred_ranks(Continuous.of(outcome).values)

    def stated_score(self, values: Floats) -> Floats:
        return values[None]

    def groups(self, scores: Floats, outcome: Outcome) -> list[PredictionGroup]:
        """Up to ten of equal size, by expected value."""
        y, expected = Continuous.of(outcome).values, scores[0, 0]
        count = int(np.clip(len(y) // _ROWS_A_GROUP, 1, _MOST_GROUPS))
        if len(y) < SMALLEST_REPORTED_COUNT:
            return []
        return [
            PredictionGroup(
                label=f"{n} of {count}",
                rows=len(rows),
                predicted=float(f"{expected[rows].mean():.5g}"),
                observed=_mean(y[rows]),
                interval=tuple(scores[0, 1:, rows].mean(axis=0)) or None,
            )
            for n, rows in enumerate(np.array_split(np.argsort(expected, kind="stable"), count), 1)
        ]

    def patients_needed(self, parameters: int, outcome: Outcome, score: float | None) -> int:
        return patients_for_continuous(parameters, score)


class _Sums(NamedTuple):
    """Each is (models, folds)."""

    rows: Floats
    means: Floats  # of the outcome
    variances: Floats
    squared_errors: Floats
    absolute_errors: Floats
    products: Floats  # of the centred predictions with the outcome
    squares: Floats  # of the centred predictions
    link_products: Floats  # the same two on the scale of the model's scores
    link_squares: Floats


def _centred_ranks(values: Floats) -> Floats:
    """From -1 to 1, with ties at their middle."""
    ordered = np.sort(values)
    twice = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
    return np.asarray((twice - len(values)) / len(values), np.float64)


def _mean(values: Floats) -> Estimate:
    mean, half = values.mean(), 1.96 * values.std(ddof=1) / np.sqrt(len(values))
    return Estimate(mean=number(mean), low=number(mean - half), high=number(mean + half))
