"""Score a frozen model on new data.

The rows are read by `external_cohort`, measured by `HeldOutRows` and compared by `drift_of`, as an
experiment's `validation.external` is, so the two give the same figures.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from featpick.services.cohort.building import eligible_rows
from featpick.services.cohort.cohort import Cohort, Grouping
from featpick.services.cohort.external import external_cohort
from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.population import Population
from featpick.services.cohort.schema import FeatureSchema
from featpick.services.columns.columns import Columns
from featpick.services.columns.definitions import MAIN
from featpick.services.columns.name_matching import Names, with_columns_named
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import count_in_words, is_small
from featpick.services.dictionaries.applying import described
from featpick.services.metrics.catalogue import METRICS
from featpick.services.metrics.held_out import HeldOutRows
from featpick.services.metrics.subgroups import sites_of, subgroups_of
from featpick.services.numerics.arrays import Floats
from featpick.services.results.validation import Validation
from featpick.services.scoring import recalibration
from featpick.services.scoring.drift import drift_notices, drift_of
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.verdicts import subgroup_notices, verdict_of
from featpick.services.spec.faults import validated
from featpick.services.spec.fields import Spec
from featpick.services.tables.table import Table


@dataclass(frozen=True)
class Validated:
    results: Validation
    recalibrated: FinalModel | None


def validate(model: FinalModel, tables: Mapping[str, Table]) -> Validated:
    """Without the outcome in `tables["main"]`, only drift is reported. Raises InputError."""
    evidence, population = model.evidence, model.population
    if not (evidence and population):
        raise InputError("This model does not say how it was assessed, so it cannot be validated.")
    table, spec, notices = _as_described(model, population, tables[MAIN])
    tables, primary = {**tables, MAIN: table}, evidence.primary_metric
    cohort, measured = None, dict[str, Any]()
    matrix: FeatureMatrix
    if _has_outcome(table, spec):
        cohort = external_cohort(tables, _without_rows(model, population), spec, {})
        matrix, schema, removed = cohort, cohort.schema, cohort.removed
        notices += [each for each in cohort.warnings if each.code != "external_column"]
        scores = model.scores(cohort)
        rows = HeldOutRows.all_of(cohort, spec.seed)  # it keeps its bootstrap samples
        measured = _measured(model, rows, scores)
        notices += subgroup_notices(primary, measured["subgroups"], evidence.subgroups)
    else:
        eligible = eligible_rows(tables, Columns.of(table, spec), spec, [*model.features.sources])
        schema, removed = model.features.adapted_to(table), eligible.removed
        matrix = schema.read(tables, np.flatnonzero(eligible.kept))
        message = f"There is no outcome in {spec.target!r}, so only drift was measured."
        notices.append(Notice(code="no_outcome", message=message))
    assert schema
    drift = drift_of(matrix, model.summaries)
    too_few = cohort is not None and any(map(is_small, cohort.outcome.sizes))
    verdict = verdict_of(drift, primary, measured.get("metrics"), evidence.metrics, too_few)
    change = None
    if cohort and verdict.code != "check_data":
        change = recalibration.recalibration(model, scores, cohort.outcome, measured["metrics"])
    results = Validation(
        name=evidence.name,
        target=spec.target,
        rows=matrix.n_rows,
        removed=removed,
        sha256=table.sha256,
        primary_metric=primary,
        verdict=verdict,
        published=evidence.metrics,
        published_subgroups=evidence.subgroups,
        drift=drift,
        warnings=[*drift_notices(drift, "the new data"), *notices, *_misread(model, schema, table)],
        recalibration=change,
        **measured,
    )
    if not (cohort and change):
        return Validated(results, None)
    return Validated(results, _assessed(recalibration.applied(model, change), rows, results))


def _as_described(
    model: FinalModel, population: Population, table: Table
) -> tuple[Table, Spec, list[Notice]]:
    """The table under the model's dictionary, and its spec less any rule that cannot be applied."""
    entries = population.spec.get("dictionary", {}) | model.features.dictionary
    table, spec = described(table, validated(Spec, population.spec | {"dictionary": entries}))
    known = Names(table.names)
    rules = [rule for rule in spec.rows if known.find(rule.column)]
    notices = [
        Notice(
            code="rule_skipped",
            message=f"The model's rows were chosen by {rule.column!r}, which the new data lack, "
            "so every row was kept.",
        )
        for rule in spec.rows
        if rule not in rules
    ]
    outcome = spec.outcome_columns if known.find(spec.target) else []
    needed = [*model.features.columns, *outcome, *(rule.column for rule in rules)]
    table = with_columns_named(table, needed)
    return table, spec.model_copy(update={"rows": rules}), [*table.notices, *notices]


def _has_outcome(table: Table, spec: Spec) -> bool:
    return spec.target in table.columns and bool(Columns.of(table, spec).labels(spec.target).levels)


def _without_rows(model: FinalModel, population: Population) -> Cohort:
    """The training cohort, as far as the model remembers it."""
    features, none = model.features.features, np.empty(0, np.intp)
    n_codes = sum(feature.type == "code" for feature in features)
    sites = ("",) if population.groups_are_sites else ()
    return Cohort(
        names=model.features.names,
        values=np.empty((0, len(features) - n_codes), order="F"),
        levels={
            at: tuple(level or "" for level in feature.levels)
            for at, feature in enumerate(features)
            if feature.type == "category"
        },
        codes=sparse.csc_array((0, n_codes), dtype=np.float32),
        schema=model.features,
        outcome=model.target.empty_outcome(),
        groups=Grouping(population.group, none, sites) if population.group else None,
        subgroups=tuple(
            Grouping(name, none, cuts=cuts) for name, cuts in population.subgroups.items()
        ),
    )


def _measured(model: FinalModel, rows: HeldOutRows, scores: Floats) -> dict[str, Any]:
    """The fields of a `Validation` that need the outcome."""
    cohort = rows.cohort
    predictions = [model.target.for_scorer(scores, model.threshold)]
    metrics = {k: v for k, v in rows.metrics(predictions).items() if not METRICS[k].of_training}
    curves = rows.scorer.curves("model", predictions[0].scores, cohort.outcome)
    return {
        "metrics": metrics,
        "subgroups": [
            s for each in cohort.subgroups for s in subgroups_of(rows, predictions, each)
        ],
        "sites": sites_of(rows, predictions),
        "curves": [] if any(map(is_small, cohort.outcome.sizes)) else curves,
    }


def _assessed(model: FinalModel, rows: HeldOutRows, results: Validation) -> FinalModel:
    """A recalibrated model, with the new rows as its evidence."""
    assert model.evidence
    measured = _measured(model, rows, model.scores(rows.cohort))

    def unflattered(metrics: dict[str, Any]) -> dict[str, Any]:
        """A recalibration is fitted to these rows, which flatters any metric of its risks."""
        return {k: v for k, v in metrics.items() if not METRICS[k].of_calibration}

    changes = {
        "rows": results.rows,
        "dataset_sha256": results.sha256,
        "basis": "fixed_list",
        "metrics": unflattered(measured["metrics"]),
        "external": None,
        "subgroups": [
            each.model_copy(update={"metrics": unflattered(each.metrics)})
            for each in measured["subgroups"]
        ],
        "recalibrated": True,
    }
    return model.model_copy(update={"evidence": model.evidence.model_copy(update=changes)})


def _misread(model: FinalModel, adapted: FeatureSchema, table: Table) -> list[Notice]:
    """Cells that a validation takes for gaps, but that scoring one patient at a time cannot."""
    notices = [
        Notice(
            code="new_missing_code",
            feature=ours.name,
            message=f"In the new data, {ours.name!r} has a new code for a value that was not "
            f"recorded ({theirs.missing_codes[-1]:g}). It was read as a gap here, but a prediction "
            "would take it for a value: blank it first.",
        )
        for ours, theirs in zip(model.features.features, adapted.features, strict=True)
        if set(theirs.missing_codes) - set(ours.missing_codes)
    ]
    return notices + [
        Notice(
            code="text_in_numbers",
            feature=name,
            message=f"In the new data, {count_in_words(len(rows))} cells of {name!r} are not "
            "numbers in the model's unit. They were read as gaps.",
        )
        for name, rows in model.features.unreadable(table).items()
    ]
