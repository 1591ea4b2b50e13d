"""The rows on which a cohort's models are tested, as folds or as one test set."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.metrics.bootstrap import bootstrap_weights, unweighted
from featpick.services.metrics.estimates import estimate, metrics_of
from featpick.services.metrics.intervals import Replicated
from featpick.services.metrics.predictions import Predictions
from featpick.services.metrics.registry import SCORERS
from featpick.services.metrics.scorer import Scorer
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.outcomes.base import Outcome
from featpick.services.results.estimates import Estimate, Metrics

_ENOUGH_FOLDS = 5  # to judge a score's error from their spread alone

ByTest = list[Predictions]
"""One model's predictions for each test set."""


@dataclass(frozen=True)
class HeldOutRows:
    """Folds are measured one by one; a lone test set is bootstrapped by patient."""

    cohort: Cohort
    tests: list[Ints]  # the rows of every fold of every repeat, or of the lone test set
    folds: int | None  # in each repeat
    seed: int

    @classmethod
    def all_of(cls, cohort: Cohort, seed: int) -> Self:
        return cls(cohort, [np.arange(cohort.n_rows)], None, seed)

    @property
    def scorer(self) -> Scorer:
        return SCORERS[self.cohort.outcome.kind]

    @cached_property
    def rows(self) -> Ints:
        """Each tested row once: those of the first repeat, fold after fold."""
        return np.concatenate(self.tests[: self.folds])

    @cached_property
    def outcome(self) -> Outcome:
        return self.cohort.outcome.take(self.rows)

    @cached_property
    def weights(self) -> list[Floats]:
        if self.folds:
            return [unweighted(len(rows)) for rows in self.tests]
        return [bootstrap_weights(self.cohort, self.tests[0], self.seed)]

    def pooled(self, predictions: ByTest) -> tuple[Self, ByTest]:
        """The first repeat as one test set."""
        if not self.folds:
            return self, predictions
        joined = Predictions.joined(predictions[: self.folds])
        return replace(self, tests=[self.rows], folds=None), [joined]

    def within(self, kept: Bools) -> Self:
        """Only the cohort's rows that are `kept`; `narrowed` gives their predictions."""
        if kept.all():
            return self
        return replace(self, tests=[rows[kept[rows]] for rows in self.tests])

    def narrowed(self, predictions: ByTest, kept: Bools) -> ByTest:
        return [own.take(kept[rows]) for own, rows in zip(predictions, self.tests, strict=True)]

    def measured(self, predictions: ByTest) -> Replicated:
        """(1, metrics, replicates)."""
        tests = [
            self.scorer.measure(own, self.cohort.outcome.take(rows), weights)
            for own, rows, weights in zip(predictions, self.tests, self.weights, strict=True)
            if len(rows)
        ]
        return self.scorer.across(tests, self.folds)

    def metrics(self, predictions: ByTest) -> Metrics:
        metrics = metrics_of(self.measured(predictions), self.scorer.metrics)[0]
        if self._has_few_folds:
            metrics[self.scorer.primary.name] = self.score(predictions)
        return metrics

    def primary(self, predictions: ByTest) -> Replicated:
        tests = [
            (own.scores, self.cohort.outcome.take(rows))
            for own, rows in zip(predictions, self.tests, strict=True)
        ]
        if self.folds:
            resampled = self._resampled(tests) if self._has_few_folds else None
            return Replicated(self.scorer.primary_of_folds(tests), self.folds, resampled)
        return Replicated(self.scorer.primary_score(*tests[0], self.weights[0])[0], None)

    def _resampled(self, tests: list[tuple[Floats, Outcome]]) -> Floats | None:
        """The first repeat's mean score, with each fold's patients bootstrapped."""
        samples = [
            self.scorer.primary_score(*test, bootstrap_weights(self.cohort, rows, self.seed))
            for test, rows in zip(tests[: self.folds], self.tests, strict=False)
            if len(rows)
        ]
        count = min((own.shape[1] for own in samples), default=0)
        return np.mean([own[0, 1:count] for own in samples], axis=0) if count else None

    @property
    def _has_few_folds(self) -> bool:
        return bool(self.folds and self.folds < _ENOUGH_FOLDS)

    def score(self, predictions: ByTest) -> Estimate:
        return estimate(self.primary(predictions), self.scorer.primary.bounds)

    def mean_of(self, by_row: list[Floats]) -> Replicated:
        """Of some quantity that every tested row has."""
        with np.errstate(invalid="ignore"):
            means = [own @ w / w.sum(axis=0) for own, w in zip(by_row, self.weights, strict=True)]
        return Replicated(np.concatenate(means), self.folds)
