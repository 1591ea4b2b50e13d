"""The recommendation: the picked arm, what the data confirm about it, and why it was picked."""

from featpick.services.evaluation.choice.arms import Arms, Trials
from featpick.services.evaluation.choice.choice import Choice
from featpick.services.evaluation.choice.comparisons import Family, simultaneous
from featpick.services.evaluation.choice.nesting import nested_validation
from featpick.services.evaluation.final.by_class import metrics_by_class
from featpick.services.evaluation.final.explanation import Explanation
from featpick.services.metrics.classification import ROC_AUC
from featpick.services.metrics.estimates import estimate, metrics_of, number
from featpick.services.metrics.intervals import Replicated
from featpick.services.results.document import Contrast, Recommendation


def is_refitted(arms: Arms, choice: Choice) -> bool:
    """Whether the sweep's model drew on more than the picked features, so that the refit counts."""
    study = arms.study
    return (
        study.classifiers[choice.picked.arm.classifier].uses_torch
        or study.spec.preprocessing.impute == "iterative"
        or study.spec.preprocessing.balance == "smote"
    )


def recommend(
    arms: Arms, choice: Choice, aucs: dict[tuple[int, int], Replicated], families: list[Family]
) -> Recommendation:
    study, picked = arms.study, choice.picked
    s, c = picked.arm.selector, picked.arm.classifier

    def measured(trials: Trials) -> Replicated:
        if is_refitted(arms, choice):
            return trials["refit"]
        return arms.sweep(trials, s, c)[[picked.arm.index]]

    auc = measured(arms.reported)[0, ROC_AUC]
    contrasts = [
        Contrast(
            reference=family.name,
            difference=estimate(auc - family.baselines[c]),
            confirmed=bool(family.wins(auc, c)),
        )
        for family in families
    ]
    publishable = [sweep for (selector, _), sweep in aucs.items() if selector in arms.publishable]
    lowest = auc.mean - simultaneous(publishable, study.spec.seed) * auc.standard_error
    without_flags = None
    if study.classifiers[c].sees_missingness:
        without_flags = estimate(arms.reported["refit_without_flags"][0, ROC_AUC], lowest=0)
    explanation = Explanation.model_validate_json(arms.outputs["final/explanation"].tobytes())
    flattered = choice.among > 1 and study.scheme.name != "time"
    return Recommendation(
        selector=study.spec.selectors[s].title,
        classifier=study.spec.classifiers[c].title,
        k=picked.k,
        features=[detail.feature for detail in explanation.features],
        always_include=list(dict.fromkeys(study.spec.always_include)),
        reason=_reason(arms, choice, flattered),
        metrics=metrics_of(measured(arms.reported))[0],
        external=metrics_of(measured(arms.external))[0] if arms.external else None,
        inputs_required=len(arms.inputs(s, picked.k)),
        measurements=picked.measurements,
        cost=picked.cost,
        stability=number(arms.stability(s, picked.k)),
        selection_biased=flattered,
        roc_auc_simultaneous_low=number(max(0.0, float(lowest))),
        roc_auc_without_missing_flags=without_flags,
        threshold=explanation.threshold and round(explanation.threshold, 4),
        contrasts=contrasts,
        details=explanation.features,
        nested=nested_validation(arms),
        by_class=metrics_by_class(arms.reported, study.cohort.classes.names),
        equation=explanation.equation,
    )


def _reason(arms: Arms, choice: Choice, flattered: bool) -> str:
    picked, best, limits = choice.picked, choice.best, arms.study.spec.recommend
    limited = limits.max_features is not None or limits.max_cost is not None
    tried = "tried within your limits" if limited else "tried"
    if arms.study.scheme.name == "time":
        tried += " before the cutoff"
    if choice.among == 1:
        sentences = [f"This was the only set {tried}."]
    elif picked.arm == best.arm:
        sentences = [f"This set had the highest ROC AUC ({picked.roc_auc:.3f}) of those {tried}."]
    else:
        sentences = [
            f"This is the smallest set whose ROC AUC ({picked.roc_auc:.3f}) is within "
            f"{limits.margin:g} of the best {tried} ({best.roc_auc:.3f}, with {best.k} features)."
        ]
    if flattered:
        sentences.append("Having been picked on the rows that scored it flatters that score.")
    return " ".join(sentences)
