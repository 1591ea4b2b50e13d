"""The recommendation: the served pick, its assessment, and why it was picked."""

from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.choice.assessment import Tried
from featpick.services.evaluation.folds.step_outputs import Pick, Picks
from featpick.services.metrics.estimates import number
from featpick.services.results.optional_fields import if_auc
from featpick.services.results.recommendation import (
    Assessment,
    NestedValidation,
    Recommendation,
    WithoutDoubtful,
)


def recommend(arms: Arms, picks: Picks, assessment: Assessment, tried: Tried) -> Recommendation:
    study, pick, final = arms.study, picks.served, arms.outputs.final
    metric = study.scorer.primary.name
    score = assessment.metrics[metric]
    nested = without_doubtful = None
    if assessment.basis == "nested":
        nested = NestedValidation(
            score=score,
            **if_auc(metric, roc_auc=score),
            differences={each.reference: each.difference for each in assessment.contrasts},
            sizes=[trial.k for trial in picks.trials],
        )
    if tried.without_doubtful:
        without_doubtful = WithoutDoubtful(
            left_out=[study.cohort.names[feature] for feature in picks.doubtful],
            features=final.without_doubtful,
            score=tried.results.held_out.score(tried.without_doubtful),
        )
    return Recommendation(
        **dict(assessment),
        **arms.needs(arms.inputs(pick.selector, pick.k)),
        selector=study.spec.selectors[pick.selector].title,
        classifier=study.spec.classifiers[pick.classifier].title,
        k=pick.k,
        features=[detail.feature for detail in final.features],
        always_include=list(dict.fromkeys(study.spec.always_include)),
        reason=_reason(arms, pick),
        stability=number(arms.stability(pick.selector, pick.k)),
        selection_biased=False,
        **if_auc(metric, roc_auc_simultaneous_low=score.low),
        threshold=final.threshold and round(final.threshold, 4),
        shrinkage_factor=round(pick.correction.factor, 3),
        details=final.features,
        without_doubtful=without_doubtful,
        nested=nested,
        equation=final.equation,
    )


def _reason(arms: Arms, pick: Pick) -> str:
    """It quotes no score: those of the curves are flattered by the pick."""
    spec, limits = arms.study.spec, arms.study.spec.recommend
    limited = limits.max_features is not None or limits.max_cost is not None
    within = " within your limits" if limited else ""
    if pick.among == 1:
        return f"This was the only set tried{within}."
    gain = f"{limits.margin:g} of {arms.study.scorer.primary.title}"
    sentences = [
        f"No longer list{within} was shown to gain more than {gain}, "
        "and no shorter one to lose less."
    ]
    if pick.instead_of:
        selector, classifier = pick.instead_of
        usual = f"{spec.selectors[selector].title} with {spec.classifiers[classifier].title}"
        sentences.append(f"This method did clearly better than the usual one, {usual}.")
    elif len(arms.publishable) * len(spec.classifiers) > 1:
        sentences.append("No other method did clearly better.")
    return " ".join(sentences)
