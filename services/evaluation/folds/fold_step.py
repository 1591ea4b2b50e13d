"""The main kind of step: rank one split's features, and evaluate classifiers on the rankings."""

from dataclasses import dataclass

from featpick.services.common.errors import InputError
from featpick.services.evaluation.folds.filtered_out import filtered
from featpick.services.evaluation.folds.fold import Fold
from featpick.services.evaluation.folds.ranker import Ranker
from featpick.services.evaluation.folds.splits import Split
from featpick.services.evaluation.folds.step_outputs import (
    Outputs,
    SplitOutput,
    StepOutput,
    StoredRanking,
)
from featpick.services.evaluation.folds.study import Study
from featpick.services.evaluation.folds.sweeps import Sweeps


@dataclass(frozen=True)
class FoldStep:
    """Rankings that this step does not make come from an earlier one."""

    key: str
    split: Split
    selectors: list[int]
    classifiers: list[int]

    def run(self, study: Study, earlier: Outputs, device: str) -> StepOutput:
        fold = Fold.prepare(study.cohort, study.spec, self.split)
        if not len(fold.training.candidates) and not self.split.is_inner:
            raise InputError(
                "no feature passes the filters: each is constant, too rare or too rarely recorded. "
                "Loosen `preprocessing.max_missing` or `preprocessing.min_count`."
            )
        own, is_served = SplitOutput(), self.split.is_final and bool(self.selectors)
        output = StepOutput(
            key=self.key,
            device=device,
            splits={self.split.key: own},
            filtered=filtered(study, fold.recipe, fold.training.candidates) if is_served else None,
            warnings=[] if self.split.is_inner else fold.recipe.warnings,
        )
        ranker = Ranker(study, fold.training, int(study.grid[-1]), device)
        for s in self.selectors:
            method = study.spec.selectors[s]
            ranking = ranker.rank(method)
            own.rankings[s] = StoredRanking.of(
                ranking, None if self.split.is_final else ranker.depth
            )
            output.approximations.extend(ranking.approximations)
            if is_served:
                output.itemsets.extend(ranking.itemsets)
                output.warnings.extend(
                    warning.model_copy(update={"message": f"{method.title}: {warning.message}"})
                    for warning in ranking.warnings
                )
        if self.classifiers:
            rankings = earlier.splits.get(self.split.key, own).rankings | own.rankings
            sweeps = Sweeps(study, fold, self.classifiers, device, output.approximations)
            own.classifiers.update(sweeps.run([rankings[s] for s in sorted(rankings)]))
        return output
