"""One split's prepared rows, and a classifier fitted to every prefix of a ranking on them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.evaluation.folds.components import Projection
from featpick.services.evaluation.folds.splits import Split
from featpick.services.evaluation.folds.step_outputs import TestName
from featpick.services.metrics.predictions import Correction, Link, Predictions
from featpick.services.metrics.registry import SCORERS
from featpick.services.models.base import Classifier, Models
from featpick.services.models.predictors.terms import SumOfTerms
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.recipe import Recipe, prepare
from featpick.services.preparation.rows import Rows, Training
from featpick.services.spec.fields import Spec

_STAND_INS = (np.arange(8) + 0.5) / 8  # the quantiles of a feature that take the place of its gaps


@dataclass(frozen=True)
class Sweep:
    """Fitted models, one for each k asked for; two values of k may share one."""

    models: Models
    link: Link
    model_of_k: Ints

    def predict(self, rows: Rows) -> Predictions:
        predictions = self.link.predictions(self.models.score(rows))
        if len(self.model_of_k) == len(predictions.scores):
            return predictions
        return Predictions(**{name: values[self.model_of_k] for name, values in predictions})


@dataclass(frozen=True)
class Fold:
    """One split, prepared by rules that are fitted on its training rows."""

    cohort: Cohort
    spec: Spec
    split: Split
    recipe: Recipe
    training: Training
    tests: dict[TestName, Rows]

    @classmethod
    def prepare(cls, cohort: Cohort, spec: Spec, split: Split, chained: Ints | None = None) -> Self:
        recipe, training = prepare(cohort, np.flatnonzero(split.train), _for(split, spec), chained)
        tests = {name: recipe.apply(*rows) for name, rows in tested_rows(cohort, split).items()}
        return cls(cohort, spec, split, recipe, training, tests)

    @classmethod
    def of_list(
        cls,
        cohort: Cohort,
        spec: Spec,
        split: Split,
        features: Ints,
        inherited: Mapping[str, Floats],
        n_chained: int | None = None,
    ) -> tuple[Self, Ints]:
        """A fold that holds only `features` and `always_include`, and the features' new numbers.

        Nothing in it, imputation and resampling included, can draw on any other column. Only the
        first `n_chained` features, by default all, fill each other's gaps.
        """
        fixed = cohort.features(spec.always_include)
        kept = np.union1d(fixed, features)
        own, names = np.searchsorted(kept, features), [cohort.names[j] for j in features]
        unfiltered = spec.preprocessing.model_copy(update={"max_correlation": None})
        changes = {"reference_sets": {"own": names}, "preprocessing": unfiltered}
        chained = (
            None if n_chained is None else np.append(kept.searchsorted(fixed), own[:n_chained])
        )
        fold = cls.prepare(cohort.restricted(kept), spec.model_copy(update=changes), split, chained)
        usable = np.setdiff1d(np.flatnonzero(fold.training.layout.widths), fold.training.fixed)
        training = replace(fold.training, candidates=usable, inherited=inherited)
        return replace(fold, training=training), own

    def projected(self, loadings: Floats) -> Self:
        projection = Projection(self.training, loadings)
        tests = {name: projection.apply(rows) for name, rows in self.tests.items()}
        return replace(self, training=projection.training, tests=tests)

    def sweep(
        self,
        classifier: Classifier,
        features: Ints,
        ks: Ints,
        device: str,
        correction: Correction | None = None,
    ) -> Sweep:
        """Fit the `always_include` features with the first k of `features`, for each k.

        A pick's refit has a `correction`. An inner split's predictions serve only to rank the arms.
        """
        training, fixed = self.training, self.training.fixed
        features = features[(training.layout.widths[features] > 0) & ~np.isin(features, fixed)]
        sizes, model_of_k = np.unique(
            len(fixed) + np.minimum(ks, len(features)), return_inverse=True
        )
        order = np.append(fixed, features)[: sizes[-1]]
        models = classifier.fit(training, order, sizes, device) if len(order) else _prior(training)
        scorer = SCORERS[training.outcome.kind]
        if self.split.is_inner:
            return Sweep(models, scorer.ranking_link(models, training), model_of_k)
        link = scorer.link(models, training, self.spec.threshold, correction or Correction())
        return Sweep(models, link, model_of_k)

    def fit(
        self,
        classifier: Classifier,
        features: Ints,
        device: str,
        correction: Correction | None = None,
    ) -> Sweep:
        """One model, on all of `features`."""
        return self.sweep(classifier, features, np.array([len(features)]), device, correction)

    def predict(self, sweep: Sweep) -> dict[TestName, Predictions]:
        return {name: sweep.predict(rows) for name, rows in self.tests.items()}

    def predict_blind_to_gaps(self, model: Sweep) -> dict[TestName, Predictions]:
        """One model's predictions, had the fact that a value is missing told it nothing.

        Each gap takes a range of the training rows' values in turn, and the scores are averaged.
        One imputed value would not do: a model learns to recognise it.
        """
        known = self.cohort.values[self.split.train]
        usable = ~np.isnan(known).all(axis=0)
        stand_ins = np.full((len(_STAND_INS), known.shape[1]), np.nan)
        for j in np.flatnonzero(usable):
            stand_ins[:, j] = np.nanquantile(known[:, j], _STAND_INS, method="nearest")
        predictions = {}
        for name, (cohort, rows) in tested_rows(self.cohort, self.split).items():
            scores, values = model.models.score(self.tests[name]), cohort.values[rows]
            if len(gappy := np.flatnonzero(np.isnan(values).any(axis=1))):
                own, codes = values[gappy], cohort.codes[rows[gappy]]
                scores[:, :, gappy] = 0
                for stand_in in stand_ins:
                    filled = np.asfortranarray(np.where(np.isnan(own), stand_in, own))
                    matrix = replace(cohort, values=filled, codes=codes)
                    found = model.models.score(self.recipe.apply(matrix, np.arange(len(own))))
                    scores[:, :, gappy] += found / len(stand_ins)
            predictions[name] = model.link.predictions(scores)
        return predictions


def tested_rows(cohort: Cohort, split: Split) -> dict[TestName, tuple[Cohort, Ints]]:
    """A split's own test rows and, for the final one, the external table's."""
    tests: dict[TestName, tuple[Cohort, Ints]] = {}
    if split.test is not None:
        tests["test"] = cohort, np.flatnonzero(split.test)
    if split.is_final and cohort.external:
        tests["external"] = cohort.external, np.arange(cohort.external.n_rows)
    return tests


def _for(split: Split, spec: Spec) -> Spec:
    """An inner split has far fewer rows, and would otherwise drop features that the rest keep."""
    count = spec.preprocessing.min_count
    if not (split.is_inner and count):
        return spec
    scaled = {"min_count": int(np.ceil(count * split.train.mean()))}
    return spec.model_copy(update={"preprocessing": spec.preprocessing.model_copy(update=scaled)})


def _prior(training: Training) -> Models:
    """The model of a list whose every feature is constant in these training rows."""
    scores = training.outcome.loss(training.weights, "cpu").intercepts().astype(np.float32)
    return Models(
        score=lambda rows: np.tile(scores[:, None], (1, 1, len(rows))),
        predictor=lambda: SumOfTerms(intercept=scores.tolist()),
    )
