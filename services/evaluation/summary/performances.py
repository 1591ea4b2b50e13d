"""The points of the curves, the references, and the arms that are worth their cost."""

from collections.abc import Iterator

from featpick.services.common.small_counts import reportable
from featpick.services.evaluation.choice.arms import Arms
from featpick.services.metrics.estimates import metrics_of, number
from featpick.services.metrics.existing_scores import as_rival, metrics_as_it_stands
from featpick.services.results.lists import Evaluation, FrontierPoint, Reference
from featpick.services.results.optional_fields import if_auc


def evaluations(arms: Arms) -> Iterator[Evaluation]:
    spec, metrics = arms.study.spec, arms.study.scorer.metrics
    for s, selector in enumerate(spec.selectors):
        by_k = [
            {"k": k, "stability": number(arms.stability(s, k)), **arms.needs(arms.inputs(s, k))}
            for k in arms.ks[s].tolist()
        ]
        for c, classifier in enumerate(spec.classifiers):
            internal = metrics_of(arms.sweep(arms.reported, s, c), metrics)
            external = arms.external and metrics_of(arms.sweep(arms.external, s, c), metrics)
            for index, fields in enumerate(by_k):
                yield Evaluation(
                    selector=selector.title,
                    classifier=classifier.title,
                    metrics=internal[index],
                    external=external[index] if external else None,
                    **fields,
                )


def references(arms: Arms) -> Iterator[Reference]:
    study, metrics = arms.study, arms.study.scorer.metrics
    for name in study.references:
        listed = study.lists.get(name)
        for c, classifier in enumerate(study.spec.classifiers):
            yield Reference(
                name=name,
                classifier=classifier.title,
                features=None if listed is None else [study.cohort.names[j] for j in listed],
                metrics=metrics_of(arms.reported.reference(name, c), metrics)[0],
                external=arms.external and metrics_of(arms.external.reference(name, c), metrics)[0],
                **arms.needs(arms.with_fixed(arms.candidates if listed is None else listed)),
            )
    yield from _existing_scores(arms)


def _existing_scores(arms: Arms) -> Iterator[Reference]:
    inside, outside = arms.reported.held_out, arms.external and arms.external.held_out
    for name, score in arms.study.spec.existing_scores.items():
        rival = as_rival(inside, name, score)
        having = int(rival.rows[inside.rows].sum())
        yield Reference(
            name=name,
            classifier="none",
            features=[score.column],
            column=score.column,
            rows=reportable([having, len(inside.rows) - having])[0],
            metrics=metrics_as_it_stands(inside, rival),
            external=outside and metrics_as_it_stands(outside, as_rival(outside, name, score)),
            inputs_required=1,
            measurements=1,
            cost=arms.study.spec.costs.get(score.column, 1),
        )


def frontier(publishable: list[Evaluation], metric: str) -> list[FrontierPoint]:
    """From the cheapest arm on, each that scores higher than all before it."""
    scored = [(arm, arm.metrics[metric].mean or 0) for arm in publishable]
    kept: list[FrontierPoint] = []
    for arm, score in sorted(scored, key=lambda each: (each[0].cost, -each[1], each[0].k)):
        if not kept or score > kept[-1].score:
            fields = arm.model_dump(include=set(FrontierPoint.model_fields))
            kept.append(FrontierPoint(**fields, score=score, **if_auc(metric, roc_auc=score)))
    return kept
