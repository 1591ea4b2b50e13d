"""The main kind of step: rank one split's features, and evaluate classifiers on the rankings."""

from dataclasses import dataclass, field, replace

import numpy as np

from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.evaluation.folds.filtered_out import ineligible
from featpick.services.evaluation.folds.splits import Split
from featpick.services.evaluation.folds.step_outputs import (
    Arrays,
    Outputs,
    Remarks,
    as_array,
    ranking_arrays,
)
from featpick.services.evaluation.folds.study import Study
from featpick.services.evaluation.folds.sweep import TEST, Fold
from featpick.services.metrics.curves import risk_histograms
from featpick.services.metrics.thresholds import SAMPLE_ROWS_PER_CLASS
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import Ranking, Request
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.fields import Method

_THINNED = (
    f"Thresholds and training accuracy use at most {SAMPLE_ROWS_PER_CLASS:,} training rows of "
    "each class."
)


@dataclass(frozen=True)
class Fitting:
    """Rankings that this step does not make come from an earlier one."""

    key: str
    split: Split
    selectors: list[int]
    classifiers: list[int]

    def run(self, study: Study, earlier: Outputs, device: str) -> Arrays:
        fold = Fold.prepare(study.cohort, study.spec, self.split)
        if not len(fold.training.candidates):
            raise InputError(
                "no feature passes the filters: each is constant, too rare or too rarely recorded. "
                "Loosen `preprocessing.max_missing` or `preprocessing.min_count`."
            )
        remarks = Remarks(warnings=fold.recipe.warnings, approximations=[], itemsets=[])
        arrays: Arrays = {}
        ranker = _Ranker(study, fold.training, device)
        made = {s: ranker.rank(study.spec.selectors[s]) for s in self.selectors}
        for s, ranking in made.items():
            arrays |= ranking_arrays(f"{self.split.key}/ranking{s}", ranking)
            remarks.approximations.extend(ranking.approximations)
            if self.split is study.scheme.final:
                remarks.itemsets.extend(ranking.itemsets)
                remarks.warnings.extend(_signed(ranking, study.spec.selectors[s].title))
        if made and self.split is study.scheme.final:
            left_out = ineligible(study, fold.recipe, fold.training.candidates)
            arrays |= {
                "final/candidates": fold.training.candidates,
                "final/scarce": fold.recipe.encoding.scarce,
                "final/left": as_array(left_out),
            }
        if self.classifiers:
            rankings = [
                made.get(s) or earlier.ranking(f"{self.split.key}/ranking{s}")
                for s in range(len(study.selectors))
            ]
            fold = fold.with_tests(study.cohort, self.split, self.split is study.scheme.final)
            arrays |= self._sweep_rankings(study, fold, rankings, device, remarks)
            arrays |= self._fit_references(study, fold, device, remarks)
            if (
                np.bincount(study.cohort.classes.labels[self.split.train]).max()
                > SAMPLE_ROWS_PER_CLASS
            ):
                remarks.approximations.append(_THINNED)
        return arrays | {f"{self.key}/remarks": as_array(remarks)}

    def _sweep_rankings(
        self, study: Study, fold: Fold, rankings: list[Ranking], device: str, remarks: Remarks
    ) -> Arrays:
        arrays: Arrays = {}
        for s, ranking in enumerate(rankings):
            arm = fold if ranking.loadings is None else fold.projected(ranking.loadings)
            order = ranking.order[: study.grid[-1]]
            for c in self.classifiers:
                sweep = arm.sweep(study.classifiers[c], order, study.grid, device)
                remarks.approximations.extend(sweep.approximations)
                for name, test in arm.tests.items():
                    values = sweep.measure(sweep.score(test.rows), test)
                    arrays[f"{self.split.key}/{name}/sweep{s}.{c}"] = values
        return arrays

    def _fit_references(self, study: Study, fold: Fold, device: str, remarks: Remarks) -> Arrays:
        arrays: Arrays = {}
        for r, features in enumerate([*study.lists.values(), fold.training.candidates]):
            for c in self.classifiers:
                model = fold.fit(study.classifiers[c], features, device)
                remarks.approximations.extend(model.approximations)
                for name, test in fold.tests.items():
                    place, scores = f"{self.split.key}/{name}", model.score(test.rows)
                    arrays[f"{place}/reference{r}.{c}"] = model.measure(scores, test)
                    if name == TEST:
                        arrays[f"{place}/risks{r}.{c}"] = risk_histograms(
                            scores, test.rows.classes.labels
                        )
        return arrays


@dataclass(frozen=True)
class _Ranker:
    """Runs each selector once on a fold, however many arms and consensuses ask for it."""

    study: Study
    training: Training
    device: str
    made: dict[tuple[str, str], Ranking] = field(default_factory=dict)

    def rank(self, method: Method) -> Ranking:
        selector = selector_for(method)
        key = (method.name, selector.model_dump_json())
        if key not in self.made:
            request = Request(
                depth=int(self.study.grid[-1]),
                references=self.study.lists,
                measurements=self.study.measurements,
                device=self.device,
                rank=self.rank,
            )
            self.made[key] = _trimmed(selector.rank(self.training, request), request.depth)
        return self.made[key]


def _signed(ranking: Ranking, selector: str) -> list[Notice]:
    return [
        warning.model_copy(update={"message": f"{selector}: {warning.message}"})
        for warning in ranking.warnings
    ]


def _trimmed(ranking: Ranking, depth: int) -> Ranking:
    if ranking.loadings is None:
        return ranking
    loadings = np.ascontiguousarray(ranking.loadings[:, :depth], np.float32)
    return replace(ranking, loadings=loadings)
