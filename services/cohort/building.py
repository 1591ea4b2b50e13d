"""Build the cohort that a spec describes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from featpick.services.cohort import groupings
from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.existing_scores import existing_scores
from featpick.services.cohort.external import external_cohort
from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.outcomes.registry import read_outcome
from featpick.services.cohort.outcomes.unstated_follow_up import with_plain_follow_up
from featpick.services.cohort.patients import digests_of, patients_of, shuffled_rows
from featpick.services.cohort.population import Population
from featpick.services.cohort.row_rules import Eligible, times_from_cutoff
from featpick.services.cohort.schema import FeatureSchema, Source
from featpick.services.cohort.screening.leaks import screen
from featpick.services.cohort.screening.repeated_columns import twins
from featpick.services.cohort.sources.base import RowIndex, SetAside
from featpick.services.cohort.sources.codes import CodeSource
from featpick.services.cohort.sources.events import EventSource
from featpick.services.cohort.sources.table_columns import ColumnSource, refusal, requested
from featpick.services.columns.columns import Columns
from featpick.services.columns.definitions import EVENTS, MAIN, FeatureDefinition, measurements_of
from featpick.services.columns.labels import Labels
from featpick.services.columns.name_matching import (
    check_features,
    match_columns,
    match_features,
    required_features,
)
from featpick.services.columns.roles import constant
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Exclusion, Notice
from featpick.services.dictionaries.applying import described
from featpick.services.numerics.arrays import Ints
from featpick.services.spec.events import named_tables
from featpick.services.spec.fields import Spec
from featpick.services.spec.lines import as_yaml
from featpick.services.tables.table import Table


@dataclass(frozen=True)
class _Findings:
    """What gathering a cohort leaves for the screen and for the external table."""

    rows: Ints  # those that the screen may see, in a random order
    set_aside: list[SetAside]
    identifiers: dict[str, Labels]  # by column; none unless there is an external table
    unbuilt: list[FeatureDefinition]
    spec: Spec  # with any follow-up time that was found


def check_columns(spec: Spec, names: Iterable[str]) -> None:
    """Refuse a spec that names a column which the main table lacks."""
    match_columns(spec, names)


def read_tables(spec: Spec, read: Callable[[str], Table]) -> tuple[dict[str, Table], Spec]:
    """The tables that the sources read, and the spec with columns spelled as the main one's."""
    table, spec = described(read(spec.dataset or ""), spec)
    tables = {MAIN: table}
    del table
    spec = _matched(spec, tables[MAIN])
    if spec.codes:
        with _about("codes.dataset"):
            tables["codes"] = read(spec.codes.dataset)
    for name, events in named_tables(spec.events).items():
        tables |= {
            f"{name}.{role}".rstrip("."): read(each) for role, each in events.parts().items()
        }
    return tables, spec


def load_cohort(spec: Spec, read: Callable[[str], Table], is_partial: bool = False) -> Cohort:
    """The cohort that `spec` describes. `read` gives the table for each dataset that it names.

    A cohort that `is_partial`, as at an earlier moment, may lack features that the spec names but
    does not require. Without events it may have none.
    """
    tables, spec = read_tables(spec, read)
    cohort, findings = _gathered(tables, spec)
    spec = findings.spec
    if spec.codes or spec.events:
        unbuilt = [*(each.name for each in findings.unbuilt), *measurements_of(findings.unbuilt)]
        names = [*tables[MAIN].names, *cohort.names]
        spec = match_features(spec, names, cohort.measurements)
        if is_partial:
            priced = (name for panel in spec.panels.values() for name in panel.features)
            unbuilt += [*spec.exclude, *spec.trusted, *spec.costs, *priced]
        spec = check_features(spec, tables[MAIN].names, [*names, *cohort.measurements, *unbuilt])
    else:  # only now is it known which words have flags
        flags = [each.name for each in findings.unbuilt]
        spec = check_features(spec, tables[MAIN].names, [*cohort.names, *flags])
    tables = {name: t for name, t in tables.items() if spec.validation.external and name != MAIN}
    pa.default_memory_pool().release_unused()
    cohort = _without_idle_codes(_without_unwanted_summaries(cohort, spec), spec)
    cohort = _screened(cohort, spec, findings.rows, findings.set_aside)
    if not (cohort.names or (is_partial and not spec.events)):
        reasons = " ".join(f"{each.feature!r}: {each.reason}" for each in cohort.excluded[-3:])
        raise InputError(f"No column is left to be a feature. {reasons}".strip())
    if not spec.validation.external:
        return cohort
    with _about("validation.external"):
        tables[MAIN] = described(read(spec.validation.external), spec)[0]
        external = external_cohort(tables, cohort, spec, findings.identifiers)
    return replace(cohort, external=external, warnings=[*cohort.warnings, *external.warnings])


def sources_of(spec: Spec, columns: Columns) -> list[Source]:
    """In the order of their features."""
    events = [EventSource.of(spec, columns)] if spec.predict_at else []
    codes = [CodeSource(key=spec.codes.key, code=spec.codes.code)] if spec.codes else []
    return [ColumnSource(), *events, *codes]


def eligible_rows(
    tables: Mapping[str, Table], columns: Columns, spec: Spec, sources: list[Source]
) -> Eligible:
    """The rows that meet `rows`, and that are not over by their moment of prediction."""
    eligible = Eligible(columns)
    eligible.apply(spec.rows)
    for source in sources:
        if isinstance(source, EventSource):
            source.drop_ended(tables, columns, eligible)
            if spec.follow_up and not (spec.stay_ends or spec.outcome_at):
                eligible.notices.append(_follow_up_notice(spec.follow_up))
    return eligible


def _follow_up_notice(column: str) -> Notice:
    remedy = f"outcome_at: {as_yaml(column)}"
    message = (
        f"{column!r} was taken to count from the moment of prediction. If it counts from the start "
        f"of the stay, add `{remedy}`, so that rows whose follow-up was over by then are dropped."
    )
    return Notice(code="follow_up_origin", message=message, remedy=remedy)


def _matched(spec: Spec, table: Table) -> Spec:
    """A column may seem absent because of how the file was read, so the error says how."""
    try:
        return match_columns(spec, table.names)
    except InputError as error:
        error.args = (" ".join([str(error), *(notice.message for notice in table.notices)]),)
        raise


@contextmanager
def _about(field: str) -> Iterator[None]:
    """Say which of the spec's datasets an error concerns."""
    try:
        yield
    except InputError as error:
        error.args = (f"spec.{field}: {error}",)
        raise


def _gathered(tables: Mapping[str, Table], spec: Spec) -> tuple[Cohort, _Findings]:
    table = tables[MAIN]
    columns = Columns.of(table, spec)
    sources = sources_of(spec, columns)
    eligible = eligible_rows(tables, columns, spec, sources)
    times, group = None, spec.validation.group
    if split := spec.validation.time:
        times = times_from_cutoff(columns, split)
        eligible.keep(~np.isnan(times), f"{split.column!r} is not recorded")
    spec = with_plain_follow_up(columns, spec, eligible)
    outcome = read_outcome(columns, spec, eligible)
    if times is not None and not np.any(times[eligible.rows] < 0):
        raise InputError("spec.validation.time.cutoff: no row comes before it.")
    rows = eligible.rows
    blocks = [source.build(tables, RowIndex(columns, rows), spec) for source in sources]
    matrix = FeatureMatrix.joined([block.matrix for block in blocks], len(outcome))
    identifiers = {name: each for block in blocks for name, each in block.identifiers.items()}
    digests = digests_of(matrix.values, matrix.codes)
    compared, own = matrix, digests
    if spec.events:  # rows without events are alike in every summary, and yet are no copies
        plain = (b.matrix for b, s in zip(blocks, sources, strict=True) if s.name != EVENTS)
        compared = FeatureMatrix.joined(list(plain), len(outcome))
        own = digests_of(compared.values, compared.codes)
    patients, repeated = patients_of(identifiers, compared.values, compared.codes, own)
    notices = [notice for block in blocks for notice in block.notices]
    definitions = [feature for block in blocks for feature in block.definitions]
    definitions.sort(key=lambda feature: feature.type == "code")
    trusted = [each.name for each in definitions if each.word and each.column in spec.trusted]
    spec = spec.model_copy(update={"trusted": [*spec.trusted, *trusted]})
    cohort = Cohort(
        **vars(matrix),
        schema=FeatureSchema.of(definitions, sources, table, spec),
        outcome=outcome,
        patients=patients,
        groups=groupings.validation_groups(columns, group, rows) if group else None,
        times=None if times is None else times[rows],
        subgroups=tuple(
            groupings.subgroups(columns, name, rows) for name in dict.fromkeys(spec.subgroups)
        ),
        scores=existing_scores(columns, spec, rows),
        known_before=frozenset(spec.trusted),
        captions=dict(table.captions),
        excluded=[exclusion for block in blocks for exclusion in block.excluded],
        warnings=[*table.notices, *eligible.notices, *repeated, *notices],
        removed=eligible.removed,
        sha256=table.sha256,
    )
    bands = [(each.column, each.cuts) for each in cohort.subgroups]
    are_sites = bool(cohort.groups and cohort.groups.labels)
    cohort = replace(cohort, population=Population.of(spec, table, identifiers, bands, are_sites))
    shared = {
        name: columns.labels(name).within(rows)
        for name, repeats in identifiers.items()
        if spec.validation.external and repeats.is_identifier
    }
    set_aside = [each for block in blocks for each in block.set_aside]
    unbuilt = [each for block in blocks for each in block.unbuilt]
    return cohort, _Findings(shuffled_rows(cohort, digests), set_aside, shared, unbuilt, spec)


def _without_unwanted_summaries(cohort: Cohort, spec: Spec) -> Cohort:
    """As with a column, one that a reference set needs stays, though it is not ranked."""
    summaries = {name for names in cohort.measurements.values() for name in names}
    dense = summaries.intersection(cohort.names[: cohort.values.shape[1]], spec.exclude)
    required = {name for _, name in required_features(spec)}
    return _without(cohort, dense - required, [requested(name) for name in sorted(dense)])


def _without_idle_codes(cohort: Cohort, spec: Spec) -> Cohort:
    """A code that nobody in the cohort has is no part of it, and so goes unreported."""
    required = {name for _, name in required_features(spec)}
    unwanted = set(spec.exclude)
    names, counts = cohort.names[cohort.values.shape[1] :], np.diff(cohort.codes.indptr)
    idle, excluded = set(), []
    for name, count in zip(names, counts.tolist(), strict=True):
        if name in unwanted:
            excluded.append(requested(name))
        elif count == cohort.n_rows and name not in required:
            excluded.append(constant(name))
        if name not in required and (name in unwanted or count in (0, cohort.n_rows)):
            idle.add(name)
    return _without(cohort, idle, excluded)


def _screened(cohort: Cohort, spec: Spec, rows: Ints, set_aside: list[SetAside]) -> Cohort:
    found = screen(cohort, spec, rows, set_aside)
    leaks = {exclusion.feature: exclusion for exclusion in found.excluded}
    for flag in cohort.schema.features if cohort.schema else ():
        if flag.word and flag.column in leaks and flag.name not in spec.trusted:
            leaks.setdefault(
                flag.name, leaks[flag.column].model_copy(update={"feature": flag.name})
            )
    for field, name in required_features(spec):
        if name in leaks:
            raise refusal(field, leaks[name])
    cohort = _without(cohort, set(leaks), list(leaks.values()))
    repeats = list(twins(cohort, spec, rows))
    cohort = _without(cohort, {each.feature for each in repeats}, repeats)
    summaries = {name for names in cohort.measurements.values() for name in names}
    known = cohort.known_before | summaries.difference(each.feature for each in found.warnings)
    return replace(cohort, warnings=[*found.warnings, *cohort.warnings], known_before=known)


def _without(cohort: Cohort, names: set[str], excluded: list[Exclusion]) -> Cohort:
    if names:
        cohort = cohort.restricted(np.flatnonzero([name not in names for name in cohort.names]))
    return replace(cohort, excluded=[*cohort.excluded, *excluded])
