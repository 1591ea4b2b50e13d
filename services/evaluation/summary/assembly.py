"""From the outputs of every step to the results document."""

import hashlib
import platform
from collections.abc import Iterator
from importlib.metadata import version
from itertools import chain
from typing import Any

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.small_counts import is_small, suppressed
from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.choice.choice import Choice, choose, frontier
from featpick.services.evaluation.choice.comparisons import Family, compare, reported_aucs
from featpick.services.evaluation.folds.filtered_out import Ineligible
from featpick.services.evaluation.folds.plan import uses_torch
from featpick.services.evaluation.folds.study import Study
from featpick.services.evaluation.folds.sweep import has_small_class
from featpick.services.evaluation.summary.cautions import cautions
from featpick.services.evaluation.summary.characteristics import characteristic
from featpick.services.evaluation.summary.rankings import served_ranking
from featpick.services.evaluation.summary.recommendation import is_refitted, recommend
from featpick.services.metrics.curves import curves_of
from featpick.services.metrics.estimates import metrics_of, number
from featpick.services.metrics.subgroups import subgroups_of
from featpick.services.numerics.arrays import Ints
from featpick.services.results.document import (
    Characteristic,
    Curves,
    DatasetSummary,
    Evaluation,
    FrontierPoint,
    Provenance,
    Recommendation,
    Reference,
    Results,
    SelectorSummary,
    Subgroup,
    ValidationSummary,
)
from featpick.services.spec.fields import Spec

_MOST_DESCRIBED = 60
_REFITTED = (
    "The recommendation's figures come from a refit on its own features alone, so they differ a "
    "little from its point on the curve."
)


def assemble(arms: Arms) -> Results:
    study, spec, cohort = arms.study, arms.study.spec, arms.study.cohort
    aucs = reported_aucs(arms)
    families = [Family.of(arms, aucs, r) for r in range(len(study.references))]
    choice = choose(arms, arms.choosing)
    recommendation = recommend(arms, choice, aucs, families) if choice else None
    k = choice.picked.k if choice else int(study.grid[0])
    comparisons = compare(arms, aucs, families, k)
    left_out = Ineligible.model_validate_json(arms.outputs["final/left"].tobytes())
    references, remarks = list(_references(arms)), arms.outputs.remarks().values()
    warnings = [
        *cohort.warnings,
        *study.scheme.warnings,
        *(warning for said in remarks for warning in said.warnings),
        *cautions(arms, left_out, recommendation, comparisons, references),
    ]
    approximations = [sentence for said in remarks for sentence in said.approximations]
    if choice and is_refitted(arms, choice):
        approximations.append(_REFITTED)
    return Results(
        spec=spec,
        dataset=_dataset(cohort),
        validation=_validation(arms),
        excluded=[*cohort.excluded, *left_out.columns],
        warnings=list(dict.fromkeys(warnings)),
        approximations=list(dict.fromkeys(approximations)),
        selectors=_selectors(study, k),
        rankings={m.title: served_ranking(arms, s, k) for s, m in enumerate(spec.selectors)},
        itemsets=[itemset for said in remarks for itemset in said.itemsets],
        evaluations=list(_evaluations(arms)),
        references=references,
        comparisons=comparisons,
        recommendation=recommendation,
        frontier=list(_frontier(arms)),
        curves=list(_curves(arms, choice)),
        subgroups=list(_subgroups(arms)) if choice else [],
        characteristics=_characteristics(study, recommendation),
        captions=cohort.captions,
        provenance=_provenance(spec),
    )


def _dataset(cohort: Cohort) -> DatasetSummary:
    counts = cohort.classes.sizes.tolist()
    shown = [suppressed(count) for count in counts]
    if shown.count(None) == 1:  # the total would give it away
        shown[shown.index(min(count for count in shown if count))] = None
    patients = len(np.unique(cohort.patients.codes)) if cohort.patients else None
    if patients and (is_small(patients) or is_small(cohort.n_rows - patients)):
        patients = None
    return DatasetSummary(
        rows=cohort.n_rows,
        features=len(cohort.names),
        classes=dict(zip(cohort.classes.names, shown, strict=True)),
        positive=cohort.classes.names[1] if cohort.classes.count == 2 else None,
        patients=patients,
        removed=cohort.removed,
        sha256=cohort.sha256,
    )


def _validation(arms: Arms) -> ValidationSummary:
    scheme, cohort = arms.study.scheme, arms.study.cohort
    grouping, test = cohort.kept_together, arms.lone_test
    return ValidationSummary(
        scheme=scheme.name,
        folds=scheme.folds,
        repeats=arms.study.spec.validation.repeats,
        group=grouping.column if grouping else None,
        interval="nadeau_bengio" if test is None else "bootstrap",
        test_rows=None if test is None else suppressed(len(test)),
        external=_dataset(cohort.external) if cohort.external else None,
    )


def _selectors(study: Study, frequency_k: int) -> dict[str, SelectorSummary]:
    return {
        method.title: SelectorSummary(
            method=method.name,
            score_type=selector.score_type,
            publishable=not selector.ranks_components,
            frequency_k=frequency_k,
        )
        for method, selector in zip(study.spec.selectors, study.selectors, strict=True)
    }


def _needs(arms: Arms, inputs: Ints) -> dict[str, Any]:
    measurements, cost = arms.study.measurements.bill(inputs)
    return {"inputs_required": len(inputs), "measurements": measurements, "cost": cost}


def _evaluations(arms: Arms) -> Iterator[Evaluation]:
    spec = arms.study.spec
    for s, selector in enumerate(spec.selectors):
        by_k = [
            {"k": k, "stability": number(arms.stability(s, k)), **_needs(arms, arms.inputs(s, k))}
            for k in arms.ks[s].tolist()
        ]
        for c, classifier in enumerate(spec.classifiers):
            metrics = metrics_of(arms.sweep(arms.reported, s, c))
            external = metrics_of(arms.sweep(arms.external, s, c)) if arms.external else None
            for index, fields in enumerate(by_k):
                yield Evaluation(
                    selector=selector.title,
                    classifier=classifier.title,
                    metrics=metrics[index],
                    external=external[index] if external else None,
                    **fields,
                )


def _references(arms: Arms) -> Iterator[Reference]:
    study = arms.study
    for r, name in enumerate(study.references):
        listed = study.lists.get(name)
        for c, classifier in enumerate(study.spec.classifiers):
            yield Reference(
                name=name,
                classifier=classifier.title,
                features=None if listed is None else [study.cohort.names[j] for j in listed],
                metrics=metrics_of(arms.reported.reference(r, c))[0],
                external=metrics_of(arms.external.reference(r, c))[0] if arms.external else None,
                **_needs(arms, arms.with_fixed(arms.candidates if listed is None else listed)),
            )


def _frontier(arms: Arms) -> Iterator[FrontierPoint]:
    for option in frontier(arms):
        yield FrontierPoint(
            selector=arms.study.spec.selectors[option.arm.selector].title,
            classifier=arms.study.spec.classifiers[option.arm.classifier].title,
            k=option.k,
            measurements=option.measurements,
            cost=option.cost,
            roc_auc=option.roc_auc,
        )


def _curves(arms: Arms, choice: Choice | None) -> Iterator[Curves]:
    """The recommendation's, and each reference's with the same classifier."""
    classes, classifier = (
        arms.study.cohort.classes.names,
        choice.picked.arm.classifier if choice else 0,
    )
    if arms.lone_test is not None and has_small_class(arms.lone_test):
        return  # the other classes' prevalences would count it
    if choice:
        yield from curves_of("recommendation", classes, arms.reported.pooled("refit_risks"))
    for r, name in enumerate(arms.study.references):
        yield from curves_of(name, classes, arms.reported.pooled(f"risks{r}.{classifier}"))


def _subgroups(arms: Arms) -> Iterator[Subgroup]:
    cohort = arms.study.cohort
    for g, grouping in enumerate(cohort.subgroups):
        yield from subgroups_of(
            grouping, arms.reported.pooled(f"subgroup{g}"), cohort.classes.labels
        )


def _characteristics(study: Study, chosen: Recommendation | None) -> list[Characteristic]:
    """Of the features that a reader will weigh: the recommended, the subgroups', the lists'."""
    spec, cohort = study.spec, study.cohort
    names = [
        *spec.always_include,
        *(chosen.features if chosen else []),
        *(name for name in spec.subgroups if name in cohort.names),
        *chain(*spec.reference_sets.values()),
    ]
    return [characteristic(cohort, j) for j in cohort.features(names)[:_MOST_DESCRIBED].tolist()]


def _provenance(spec: Spec) -> Provenance:
    """The spec's hash leaves out its name and where its data was: the data has its own hash."""
    unnamed = spec.with_datasets(lambda _: "").model_dump_json(exclude={"name"})
    packages = ["featpick", "numpy", "scipy", "numba", "scikit-learn"]
    if uses_torch(spec):
        packages.append("torch")
    return Provenance(
        spec_sha256=hashlib.sha256(unnamed.encode()).hexdigest(),
        software={"python": platform.python_version(), **{p: version(p) for p in packages}},
    )
