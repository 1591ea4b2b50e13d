"""From the outputs of every step to the results document."""

import hashlib
import platform
from collections.abc import Iterator
from importlib.metadata import version
from itertools import chain

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.small_counts import is_small, reportable, suppressed
from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.choice.assessment import Tried, assess, has_signal
from featpick.services.evaluation.choice.comparisons import compare
from featpick.services.evaluation.folds.plan import uses_torch
from featpick.services.evaluation.folds.study import Study
from featpick.services.evaluation.summary import performances
from featpick.services.evaluation.summary.cautions import cautions, nothing_added, too_few_patients
from featpick.services.evaluation.summary.characteristics import characteristic
from featpick.services.evaluation.summary.methods import described_methods
from featpick.services.evaluation.summary.rankings import served_ranking
from featpick.services.evaluation.summary.recommendation import recommend
from featpick.services.metrics.contrasts import Rival
from featpick.services.metrics.existing_scores import as_rival
from featpick.services.metrics.subgroups import sites_of, subgroups_of
from featpick.services.results.diagnostics import Curves, PredictionGroup, Subgroup
from featpick.services.results.document import Provenance, Results, ValidationSummary
from featpick.services.results.lists import SelectorSummary
from featpick.services.results.optional_fields import if_auc
from featpick.services.results.patients import Characteristic, DatasetSummary, SampleSize
from featpick.services.results.recommendation import Assessment, Recommendation
from featpick.services.spec.fields import Spec

_MOST_DESCRIBED = 60
_ABOVE_CHANCE = 0.02  # with a score nearer to it, the patients needed grow without bound


def assemble(arms: Arms) -> Results:
    study, spec, cohort = arms.study, arms.study.spec, arms.study.cohort
    picks, steps, metric = arms.outputs.picks, arms.outputs.steps, study.scorer.primary.name
    inside = outside = recommendation = rejected = None
    if picks:
        inside, outside = Tried.internally(arms), Tried.externally(arms)
        assessment = assess(arms, picks, inside, outside)
        if has_signal(arms, picks, inside):
            recommendation = recommend(arms, picks, assessment, inside)
        else:
            inside, outside, rejected = None, None, assessment
    k = picks.served.k if picks else int(study.grid[0])
    comparisons = compare(arms, k, _owed_to_gaps(recommendation or rejected, metric))
    evaluations, references = (
        list(performances.evaluations(arms)),
        list(performances.references(arms)),
    )
    selectors = _selectors(study, k)
    dataset = _dataset(cohort)
    sample_size = _sample_size(arms, dataset.patients or dataset.rows, recommendation)
    warnings = [
        *too_few_patients(sample_size),
        *cohort.warnings,
        *study.scheme.warnings,
        *(warning for step in steps for warning in step.warnings),
        *nothing_added(inside),
        *cautions(arms, recommendation, rejected, comparisons, references),
    ]
    return Results(
        spec=spec,
        outcome=cohort.outcome.kind,
        primary_metric=metric,
        dataset=dataset,
        validation=_validation(arms),
        excluded=[*cohort.excluded, *arms.outputs.filtered.columns],
        warnings=list(dict.fromkeys(warnings)),
        approximations=list(dict.fromkeys(said for step in steps for said in step.approximations)),
        methods=described_methods(spec),
        selectors=selectors,
        rankings={m.title: served_ranking(arms, s, k) for s, m in enumerate(spec.selectors)},
        itemsets=[itemset for step in steps for itemset in step.itemsets],
        evaluations=evaluations,
        references=references,
        comparisons=comparisons,
        recommendation=recommendation,
        rejected=rejected,
        sample_size=sample_size,
        frontier=performances.frontier(
            [arm for arm in evaluations if selectors[arm.selector].publishable], metric
        ),
        curves=list(_curves(arms, inside)),
        prediction_groups=_prediction_groups(inside),
        external_prediction_groups=_prediction_groups(outside),
        proportional_hazards=arms.outputs.final.hazard_checks if recommendation else [],
        subgroups=_subgroups(inside),
        external_subgroups=_subgroups(outside),
        sites=inside and sites_of(inside.results.held_out, inside.predictions),
        external_sites=outside and sites_of(outside.results.held_out, outside.predictions),
        characteristics=_characteristics(study, recommendation),
        captions=cohort.captions,
        provenance=_provenance(spec, {step.device for step in steps}),
    )


def _dataset(cohort: Cohort) -> DatasetSummary:
    patients = None
    if cohort.patients:
        count = len(np.unique(cohort.patients.codes))
        patients = reportable([count, cohort.n_rows - count])[0]
    return DatasetSummary(
        rows=cohort.n_rows,
        features=len(cohort.names),
        **cohort.outcome.summary(),
        patients=patients,
        removed=cohort.removed,
        sha256=cohort.sha256,
    )


def _owed_to_gaps(assessment: Assessment | None, metric: str) -> float:
    blind = assessment.score_without_missing_flags if assessment else None
    if not (assessment and blind and blind.mean is not None):
        return 0
    return max(0, (assessment.metrics[metric].mean or 0) - blind.mean)


def _validation(arms: Arms) -> ValidationSummary:
    scheme, cohort, held_out = arms.study.scheme, arms.study.cohort, arms.reported.held_out
    return ValidationSummary(
        scheme=scheme.name,
        folds=scheme.folds,
        repeats=arms.study.spec.validation.repeats,
        group=cohort.kept_together.column if cohort.kept_together else None,
        interval="nadeau_bengio" if held_out.folds else "bootstrap",
        test_rows=None if held_out.folds else suppressed(len(held_out.rows)),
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


def _sample_size(arms: Arms, patients: int, chosen: Recommendation | None) -> SampleSize:
    cohort, widths = arms.study.cohort, arms.outputs.filtered.widths
    by_feature = np.where(widths > 1, widths - 1, widths)
    scorer, primary = arms.study.scorer, arms.study.scorer.primary
    score = chosen.metrics[primary.name].mean if chosen else None
    score = score if score and score > (primary.chance or 0) + _ABOVE_CHANCE else None
    candidates, listed = int(by_feature[arms.with_fixed(arms.candidates)].sum()), None
    if chosen:
        listed = int(by_feature[arms.with_fixed(cohort.features(chosen.features))].sum())
    return SampleSize(
        patients=patients,
        candidate_parameters=candidates,
        needed_to_select=scorer.patients_needed(candidates, cohort.outcome, score),
        list_parameters=listed,
        needed_to_fit=listed and scorer.patients_needed(listed, cohort.outcome, score),
        assumed_score=score,
        **if_auc(primary.name, assumed_auc=score),
    )


def _curves(arms: Arms, tried: Tried | None) -> Iterator[Curves]:
    """The recommendation's, each reference's with the same classifier, and each stated risk's."""
    study, held_out, picks = arms.study, arms.reported.held_out, arms.outputs.picks
    if any(map(is_small, held_out.outcome.sizes)):
        return  # the other classes' prevalences would count it
    classifier, everyone = (
        picks.served.classifier if picks else 0,
        np.ones(study.cohort.n_rows, bool),
    )
    models = {"recommendation": Rival(tried.predictions, everyone)} if tried else {}
    for name in study.references:
        models[name] = Rival(arms.reported.predictions(name, classifier), everyone)
    for name, score in study.spec.existing_scores.items():
        if score.is_risk:
            models[name] = as_rival(held_out, name, score)
    for name, model in models.items():
        pooled, predictions = held_out.pooled(model.predictions)
        (own,) = pooled.narrowed(predictions, model.rows)
        yield from study.scorer.curves(name, own.scores, pooled.within(model.rows).outcome)


def _prediction_groups(tried: Tried | None) -> list[PredictionGroup]:
    if not tried:
        return []
    pooled, (predictions,) = tried.results.held_out.pooled(tried.predictions)
    return pooled.scorer.groups(predictions.scores, pooled.outcome)


def _subgroups(tried: Tried | None) -> list[Subgroup]:
    if not tried:
        return []
    held_out = tried.results.held_out
    return [
        subgroup
        for grouping in held_out.cohort.subgroups
        for subgroup in subgroups_of(held_out, tried.predictions, grouping)
    ]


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


def _provenance(spec: Spec, devices: set[str]) -> Provenance:
    """The spec's hash leaves out its name and where its data was: the data has its own hash."""
    unnamed = spec.with_datasets(lambda _: "").model_dump_json(exclude={"name"})
    packages = ["featpick", "numpy", "scipy", "numba", "scikit-learn"]
    if uses_torch(spec):
        packages.append("torch")
    return Provenance(
        spec_sha256=hashlib.sha256(unnamed.encode()).hexdigest(),
        software={"python": platform.python_version(), **{p: version(p) for p in packages}},
        device=" and ".join(sorted(devices)),
    )
