"""The last kind of step: fit each pick on its own features alone, shrunk, as it would be used."""

from dataclasses import dataclass, replace

import numpy as np

from featpick.services.common.notices import Notice
from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.final.explanation import explain
from featpick.services.evaluation.final.ratios import effects_of
from featpick.services.evaluation.final.saving import final_model, threshold_of
from featpick.services.evaluation.folds.fold import Fold, Sweep
from featpick.services.evaluation.folds.ranker import Ranker
from featpick.services.evaluation.folds.splits import Split
from featpick.services.evaluation.folds.step_outputs import (
    FinalFit,
    Outputs,
    Pick,
    Picks,
    Refit,
    StepOutput,
    TestName,
)
from featpick.services.evaluation.folds.study import Study
from featpick.services.metrics.estimates import number
from featpick.services.metrics.predictions import Predictions
from featpick.services.models.predictors.base import NotSaveableError
from featpick.services.numerics.arrays import Ints
from featpick.services.preparation.recipe import prepare
from featpick.services.scoring.drift import drift_notices, drift_of
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.summaries import summaries_of


@dataclass(frozen=True)
class RefitStep:
    """Refits only the picks whose classifier is one of `classifiers`."""

    key: str
    trials: list[int]
    fits_final: bool  # whether the served model is this step's
    classifiers: list[int]

    def run(self, study: Study, earlier: Outputs, device: str) -> StepOutput:
        arms, picks = Arms(study, earlier), earlier.picks
        refits, final = {}, None
        warnings: list[Notice] = []
        if not picks:
            return StepOutput(key=self.key, device=device)
        for at in self.trials:
            trial, pick = study.scheme.trials[at], picks.trials[at]
            if pick.classifier in self.classifiers:
                refitter = _Refitter(arms, picks, pick, trial.split, device)
                refit = refitter.refits()["test"]
                refits[at] = Refit(**{n: p and p.take(trial.members) for n, p in refit})
        if self.fits_final and picks.served.classifier in self.classifiers:
            final = _Refitter(arms, picks, picks.served, study.scheme.final, device).final(warnings)
        return StepOutput(
            key=self.key, device=device, refits=refits, final=final, warnings=warnings
        )


class _Refitter:
    """One pick on one split's training rows."""

    def __init__(self, arms: Arms, picks: Picks, pick: Pick, split: Split, device: str) -> None:
        self._arms, self._pick, self._split, self._device = arms, pick, split, device
        self._classifier = arms.study.classifiers[pick.classifier]
        self._fold, self._features = self._alone(arms.order(split, pick.selector)[: pick.k])
        self._model = self._fit(self._fold, self._features)
        self._undoubted = self._ranked_without(picks.doubtful) if picks.doubtful else None

    def refits(self) -> dict[TestName, Refit]:
        blind: dict[TestName, Predictions] = {}
        if self._classifier.sees_missingness:
            blind = self._fold.predict_blind_to_gaps(self._model)
        undoubted = {} if self._undoubted is None else self._predictions_of(self._undoubted)
        unlisted = (
            self._predictions_of(self._features[:0]) if self._fold.spec.always_include else {}
        )
        return {
            name: Refit(
                predictions=own,
                blind=blind.get(name),
                without_doubtful=undoubted.get(name),
                without_list=unlisted.get(name),
            )
            for name, own in self._fold.predict(self._model).items()
        }

    def final(self, warnings: list[Notice]) -> FinalFit:
        """Adds to `warnings` how external rows differ, and why no model was saved, if none was."""
        study, threshold = self._arms.study, threshold_of(self._fold, self._model)
        cohort = study.cohort
        features, equation = explain(self._arms, self._pick, self._fold, self._model)
        undoubted = [] if self._undoubted is None else self._undoubted.tolist()
        model = self._saved(warnings)
        warnings += self._external_drift()
        return FinalFit(
            threshold=threshold and number(threshold),
            features=features,
            equation=equation,
            without_doubtful=[cohort.names[feature] for feature in undoubted],
            hazard_checks=study.scorer.hazard_checks(self._fold.training),
            external=self.refits()["external"] if cohort.external else None,
            model=model,
            effects=effects_of(model, self._classifier, self._reseeded, self._device)
            if model
            else [],
        )

    def _reseeded(self, step: int) -> Fold:
        """The same training rows and preparation, with other inner folds unless `step` is 0."""
        fold = self._fold
        if not step:
            return fold
        spec = fold.spec.model_copy(update={"seed": fold.spec.seed + step})
        training = prepare(fold.cohort, np.flatnonzero(self._split.train), spec)[1]
        return replace(fold, training=replace(training, inherited=fold.training.inherited))

    def _external_drift(self) -> list[Notice]:
        """Of the model's features and the clinicians', since a verdict rests on both."""
        study = self._arms.study
        if not study.cohort.external:
            return []
        own = study.cohort.features(list(self._fold.cohort.names))
        cohort = study.cohort.restricted(np.unique(np.concatenate([own, *study.lists.values()])))
        assert cohort.external
        summaries = summaries_of(cohort, np.flatnonzero(self._split.train))
        return drift_notices(drift_of(cohort.external, summaries), "the external table")

    def _saved(self, warnings: list[Notice]) -> FinalModel | None:
        name = self._arms.study.spec.classifiers[self._pick.classifier].name
        try:
            return final_model(self._fold, self._model, name)
        except NotSaveableError as error:
            warnings.append(Notice(code="no_model", message=f"No model was saved. {error}"))
            return None

    def _alone(self, features: Ints) -> tuple[Fold, Ints]:
        study, outputs = self._arms.study, self._arms.outputs.splits[self._split.key]
        settings = outputs.classifiers[self._pick.classifier].settings
        return Fold.of_list(study.cohort, study.spec, self._split, features, settings)

    def _predictions_of(self, features: Ints) -> dict[TestName, Predictions]:
        fold, own = self._alone(features)
        return fold.predict(self._fit(fold, own))

    def _fit(self, fold: Fold, features: Ints) -> Sweep:
        return fold.fit(self._classifier, features, self._device, self._pick.correction)

    def _ranked_without(self, doubtful: list[int]) -> Ints:
        """The pick's list had these features been excluded: others may stand in for them."""
        study, k = self._arms.study, self._pick.k
        training = Fold.prepare(study.cohort, study.spec, self._split).training
        others = np.setdiff1d(training.candidates, doubtful)
        ranker = Ranker(study, replace(training, candidates=others), k, self._device)
        return ranker.rank(study.spec.selectors[self._pick.selector]).order[:k]
