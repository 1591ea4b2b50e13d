"""Nested validation: the recommendation rule, run afresh on each split's training rows."""

from dataclasses import replace

import numpy as np

from featpick.services.evaluation.choice.arms import Arms, Trials
from featpick.services.evaluation.choice.choice import choose
from featpick.services.evaluation.folds.sweep import TEST
from featpick.services.metrics.classification import ROC_AUC
from featpick.services.metrics.estimates import estimate
from featpick.services.metrics.intervals import Replicated
from featpick.services.results.document import NestedValidation


def nested_validation(arms: Arms) -> NestedValidation | None:
    """Every arm has been scored on every split, so each split's own pick is only looked up."""
    references, sizes, replicates = arms.study.references, [], []
    for split, inner in arms.study.scheme.nested.items():
        choice = choose(arms, Trials(arms.outputs, inner, TEST, len(inner)))
        assert choice  # limits on size and cost are the same in every split
        arm, tested = choice.picked.arm, replace(arms.reported, splits=[split])
        models = [
            arms.sweep(tested, arm.selector, arm.classifier)[arm.index],
            *(tested.reference(r, arm.classifier)[0] for r in range(len(references))),
        ]
        sizes.append(choice.picked.k)
        replicates.append([model.values[ROC_AUC] for model in models])
    if not sizes:
        return None
    aucs = Replicated(np.concatenate(replicates, axis=-1), arms.reported.folds)
    return NestedValidation(
        roc_auc=estimate(aucs[0], lowest=0),
        differences={name: estimate(aucs[0] - aucs[r]) for r, name in enumerate(references, 1)},
        sizes=sizes,
    )
