"""The last kind of step: refit the recommended arm, on its own features alone, to describe it."""

from dataclasses import dataclass

import numpy as np

from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.choice.choice import Option, choose
from featpick.services.evaluation.final.by_class import measure_classes
from featpick.services.evaluation.final.explanation import explain
from featpick.services.evaluation.folds.splits import Split
from featpick.services.evaluation.folds.step_outputs import Arrays, Outputs, as_array
from featpick.services.evaluation.folds.study import Study
from featpick.services.evaluation.folds.sweep import TEST, Fold
from featpick.services.metrics.curves import risk_histograms
from featpick.services.metrics.subgroups import subgroup_histograms


@dataclass(frozen=True)
class Refitting:
    """Does nothing unless the recommended classifier is one of `classifiers`."""

    key: str
    splits: list[Split]
    classifiers: list[int]

    def run(self, study: Study, earlier: Outputs, device: str) -> Arrays:
        arms = Arms(study, earlier)
        choice = choose(arms, arms.choosing)
        arrays: Arrays = {}
        if choice and choice.picked.arm.classifier in self.classifiers:
            for split in self.splits:
                arrays |= _refit(arms, choice.picked, split, device)
        return arrays


def _refit(arms: Arms, picked: Option, split: Split, device: str) -> Arrays:
    study, selector = arms.study, picked.arm.selector
    classifier = study.classifiers[picked.arm.classifier]
    selected = arms.outputs[f"{split.key}/ranking{selector}/order"][: picked.k]
    names = [study.cohort.names[feature] for feature in selected]
    cohort = study.cohort.restricted(arms.with_fixed(selected))
    unfiltered = study.spec.preprocessing.model_copy(update={"max_correlation": None})
    spec = study.spec.model_copy(
        update={"reference_sets": {"own": names}, "preprocessing": unfiltered}
    )
    is_final = split is study.scheme.final
    fold = Fold.prepare(cohort, spec, split).with_tests(cohort, split, is_final)
    features = cohort.features(names)
    model = fold.fit(classifier, features, device)

    scores = {name: model.score(test.rows) for name, test in fold.tests.items()}
    arrays: Arrays = {
        f"{split.key}/{name}/refit": model.measure(scores[name], test)
        for name, test in fold.tests.items()
    }
    if split.test is not None:
        place, rows, y = (
            f"{split.key}/{TEST}",
            np.flatnonzero(split.test),
            fold.tests[TEST].rows.classes.labels,
        )
        arrays[f"{place}/refit_risks"] = risk_histograms(scores[TEST], y)
        if cohort.classes.count > 2:
            by_class = measure_classes(scores[TEST], fold.tests[TEST], model.points)
            arrays[f"{place}/refit_by_class"] = by_class
        for g, grouping in enumerate(cohort.subgroups):
            arrays[f"{place}/subgroup{g}"] = subgroup_histograms(grouping, rows, scores[TEST], y)
        if classifier.sees_missingness:
            blind = fold.without_missing_flags()
            plain, test = blind.fit(classifier, features, device), blind.tests[TEST]
            arrays[f"{place}/refit_without_flags"] = plain.measure(plain.score(test.rows), test)
    if is_final:
        arrays["final/explanation"] = as_array(explain(arms, picked, cohort, fold.recipe, model))
    return arrays
