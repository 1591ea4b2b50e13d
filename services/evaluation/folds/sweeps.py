"""Fit classifiers to one fold's rankings and references, and measure them on its test rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.evaluation.folds.fold import Fold, tested_rows
from featpick.services.evaluation.folds.splits import Split
from featpick.services.evaluation.folds.step_outputs import (
    ClassifierOutput,
    ReferenceScores,
    StoredRanking,
    SweepScores,
    TestName,
)
from featpick.services.evaluation.folds.study import Study
from featpick.services.metrics.bootstrap import unweighted
from featpick.services.metrics.predictions import Predictions
from featpick.services.metrics.scorer import Measured, Scorer
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.outcomes.base import Outcome
from featpick.services.spec.fields import ALL_FEATURES

_MOST_PREPARED_APART = 20  # values of k; beyond it, neighbouring ones share a preparation
_SHARED_SPAN = 2

_SHARED_PREPARATION = (
    f"With more than {_MOST_PREPARED_APART} values of k, neighbouring lists are prepared together: "
    "gaps are imputed within the shortest of them, and SMOTE finds neighbours within the longest."
)


@dataclass(frozen=True)
class _Test:
    scorer: Scorer
    split: Split
    outcome: Outcome
    weights: Floats  # (rows, weightings): ones, then any bootstrap samples
    recorded: dict[str, Bools]  # the rows that best record each list, where those are not all

    def measure(self, predictions: Predictions) -> Measured:
        return self.scorer.measure(predictions, self.outcome, self.weights)

    def sweep_scores(self, predictions: Predictions) -> SweepScores:
        scores, parts = predictions.scores, self.split.parts
        members: list[Bools] = [] if parts is None else [parts == n for n in np.unique(parts)]
        if self.split.is_inner:
            members = members or [np.ones(len(self.outcome), bool)]
            parts_alone = [self._part(scores, rows) for rows in members]
            return SweepScores(whole=None, parts=parts_alone, where_recorded={})
        return SweepScores(
            whole=self.measure(predictions),
            parts=[self._part(scores, rows) for rows in members],
            where_recorded={
                name: self.scorer.primary_score(
                    scores.compress(rows, axis=-1), self.outcome.take(rows), self.weights[rows]
                )
                for name, rows in self.recorded.items()
            },
        )

    def _part(self, scores: Floats, rows: Bools) -> Measured:
        own, outcome = scores.compress(rows, axis=-1), self.outcome.take(rows)
        return Measured(
            values=self.scorer.primary_score(own, outcome, unweighted(len(outcome)))[:, None],
            calibration=self.scorer.calibration_summary(own, outcome),
        )


class Sweeps:
    """Any shortcut that a model takes is added to `approximations`."""

    def __init__(
        self,
        study: Study,
        fold: Fold,
        classifiers: list[int],
        device: str,
        approximations: list[str],
    ) -> None:
        self._study, self._fold, self._device = study, fold, device
        self._classifiers = {c: study.classifiers[c] for c in classifiers}
        self._approximations = approximations
        self._tests = {
            name: self._test(name, *rows)
            for name, rows in tested_rows(study.cohort, fold.split).items()
        }
        self._settings = {
            name: values
            for classifier in self._classifiers.values()
            if len(fold.training.candidates)
            for name, values in classifier.settings(fold.training, device).items()
        }

    def run(self, rankings: list[StoredRanking]) -> dict[int, ClassifierOutput]:
        """A split without test rows gives only the classifiers' settings."""
        sweeps = [self._sweep(ranking) for ranking in rankings if self._tests]
        names = [] if self._fold.split.is_inner or not self._tests else self._study.references
        references = {name: self._reference(name) for name in names}
        trained_on = self._study.cohort.outcome.take(self._fold.split.train)
        if names:
            self._approximations.extend(self._study.scorer.approximations(trained_on))
        return {
            c: ClassifierOutput(
                settings=self._settings,
                sweeps=[by_classifier[c] for by_classifier in sweeps],
                references={name: by_classifier[c] for name, by_classifier in references.items()},
            )
            for c in self._classifiers
        }

    def _test(self, name: TestName, cohort: Cohort, rows: Ints) -> _Test:
        study, split = self._study, self._fold.split
        weights = unweighted(len(rows))
        if not split.is_fold:
            weights = study.bootstrap_weights(split, name, cohort, rows)
        recorded = {n: own[rows] for n, own in study.gappy_lists.items() if name == "test"}
        return _Test(study.scorer, split, cohort.outcome.take(rows), weights, recorded)

    def _sweep(self, ranking: StoredRanking) -> dict[int, dict[TestName, SweepScores]]:
        found = [self._predict(*lists) for lists in self._lists(ranking)]
        return {
            c: {
                name: test.sweep_scores(Predictions.stacked([each[c][name] for each in found]))
                for name, test in self._tests.items()
            }
            for c in self._classifiers
        }

    def _lists(self, ranking: StoredRanking) -> Iterator[tuple[Fold, Ints, Ints]]:
        """A fold, an order and the values of k to fit on it, until the grid is covered.

        Chained imputation and SMOTE mix columns, so under those each list is prepared alone.
        """
        study, fold, grid = self._study, self._fold, self._study.grid
        settings = study.spec.preprocessing
        if ranking.loadings is not None:
            yield fold.projected(ranking.loadings), ranking.order[: grid[-1]], grid
        elif settings.impute != "iterative" and settings.balance != "smote":
            yield fold, ranking.order[: grid[-1]], grid
        else:
            bands = np.arange(len(grid))
            if len(grid) > _MOST_PREPARED_APART:
                bands = np.floor(np.log(grid) / np.log(_SHARED_SPAN)).astype(np.intp)
                self._approximations.append(_SHARED_PREPARATION)
            for ks in (grid[bands == band] for band in np.unique(bands)):
                order = ranking.order[: ks[-1]]
                own, order = Fold.of_list(
                    study.cohort, study.spec, fold.split, order, self._settings, int(ks[0])
                )
                yield own, order, ks

    def _reference(self, name: str) -> dict[int, dict[TestName, ReferenceScores]]:
        study, fold, features = self._study, self._fold, self._fold.training.candidates
        if name != ALL_FEATURES:
            fold, features = Fold.of_list(
                study.cohort, study.spec, fold.split, study.lists[name], {}
            )
        return {
            c: {
                test: ReferenceScores(measured=self._tests[test].measure(own), predictions=own)
                for test, own in by_test.items()
            }
            for c, by_test in self._predict(fold, features, np.array([len(features)])).items()
        }

    def _predict(self, fold: Fold, order: Ints, ks: Ints) -> dict[int, dict[TestName, Predictions]]:
        predictions = {}
        for c, classifier in self._classifiers.items():
            sweep = fold.sweep(classifier, order, ks, self._device)
            self._approximations.extend(sweep.models.approximations)
            predictions[c] = fold.predict(sweep)
        return predictions
