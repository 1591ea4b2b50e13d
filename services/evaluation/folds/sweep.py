"""Fitting a classifier to every prefix of a ranking, and scoring it on a split's test rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.small_counts import is_small
from featpick.services.evaluation.folds.components import Projection
from featpick.services.evaluation.folds.splits import Split, bootstrap_weights
from featpick.services.metrics.classification import measure
from featpick.services.metrics.thresholds import OperatingPoints
from featpick.services.models.base import Classifier, Models
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.recipe import Recipe, prepare
from featpick.services.preparation.rows import LabelledRows, Rows, Training
from featpick.services.results.document import METRICS, RATES
from featpick.services.spec.fields import Spec, Threshold

TEST, EXTERNAL = "test", "external"
R = TypeVar("R", bound=Rows)
_RATES = [METRICS.index(name) for name in RATES]


@dataclass(frozen=True)
class Test:
    rows: LabelledRows
    weights: Floats  # (rows, weightings): ones, then any bootstrap samples


@dataclass(frozen=True)
class Sweep:
    """Fitted models, one for each k asked for; two values of k may share one."""

    score: Callable[[Rows], Floats]
    points: OperatingPoints
    model_of_k: Ints
    approximations: tuple[str, ...]

    def measure(self, scores: Floats, test: Test) -> Floats:
        """(k, metrics, weightings). A lone test's rates are withheld if they count a few rows."""
        values = measure(scores, test.rows.classes.labels, self.points, test.weights)[
            self.model_of_k
        ]
        if test.weights.shape[1] > 1 and has_small_class(test.rows.classes.labels):
            values[:, _RATES] = np.nan
        return values


@dataclass(frozen=True)
class Fold:
    """One split, prepared."""

    recipe: Recipe
    training: Training
    tests: dict[str, Test]
    threshold: Threshold

    @classmethod
    def prepare(cls, cohort: Cohort, spec: Spec, split: Split) -> Self:
        recipe, training = prepare(cohort, np.flatnonzero(split.train), spec)
        return cls(recipe, training, {}, spec.threshold)

    def with_tests(self, cohort: Cohort, split: Split, external: bool) -> Self:
        sources = {}
        if split.test is not None:
            sources[TEST] = cohort, np.flatnonzero(split.test)
        if external and cohort.external:
            sources[EXTERNAL] = cohort.external, np.arange(cohort.external.n_rows)
        tests = {
            name: Test(
                self.recipe.apply(source, rows).labelled(source.outcome.take(rows)),
                np.ones((len(rows), 1), np.float32)
                if split.is_fold
                else bootstrap_weights(source, rows, self.training.seed),
            )
            for name, (source, rows) in sources.items()
        }
        return replace(self, tests=tests)

    def projected(self, loadings: Floats) -> Self:
        projection = Projection(self.training, loadings)
        tests = {
            name: Test(projection.apply(test.rows), test.weights)
            for name, test in self.tests.items()
        }
        return replace(self, training=projection.training, tests=tests)

    def without_missing_flags(self) -> Self:
        """Imputed values pass for recorded ones."""

        def blind(rows: R) -> R:
            return replace(rows, missing=np.zeros_like(rows.missing))

        tests = {name: Test(blind(test.rows), test.weights) for name, test in self.tests.items()}
        return replace(self, training=blind(self.training), tests=tests)

    def sweep(self, classifier: Classifier, features: Ints, ks: Ints, device: str) -> Sweep:
        """Fit the `always_include` features with the first k of `features`, for each k."""
        training, fixed = self.training, self.training.fixed
        features = features[(training.layout.widths[features] > 0) & ~np.isin(features, fixed)]
        sizes, model_of_k = np.unique(
            len(fixed) + np.minimum(ks, len(features)), return_inverse=True
        )
        order = np.append(fixed, features)[: sizes[-1]]
        models = classifier.fit(training, order, sizes, device) if len(order) else _prior(training)
        points = OperatingPoints.fit(models, training, self.threshold)
        return Sweep(
            lambda rows: models.score(rows) + points.shifts,
            points,
            model_of_k,
            models.approximations,
        )

    def fit(self, classifier: Classifier, features: Ints, device: str) -> Sweep:
        """One model, on all of `features`."""
        return self.sweep(classifier, features, np.array([len(features)]), device)


def has_small_class(y: Ints) -> bool:
    return any(map(is_small, np.bincount(y)))


def _prior(training: Training) -> Models:
    """The model of a reference whose every feature is constant in these training rows."""
    logs = np.log(np.bincount(training.classes.labels, training.weights)).astype(np.float32)
    scores = logs[1:] - logs[0] if training.classes.count == 2 else logs
    return Models(score=lambda rows: np.tile(scores[:, None], (1, 1, len(rows))))
