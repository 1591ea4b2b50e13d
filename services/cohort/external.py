"""Read an external table through the main cohort's schema."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from featpick.services.cohort.cohort import Cohort, Grouping
from featpick.services.cohort.existing_scores import existing_scores
from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.groupings import subgroups, validation_groups
from featpick.services.cohort.outcomes.registry import read_outcome_like
from featpick.services.cohort.patients import copied_from, digests_of, patients_of
from featpick.services.cohort.row_rules import Eligible
from featpick.services.columns.columns import Columns
from featpick.services.columns.definitions import MAIN
from featpick.services.columns.labels import Labels
from featpick.services.columns.likeness import Repeats
from featpick.services.columns.name_hints import identified
from featpick.services.columns.name_matching import Names, with_columns_named
from featpick.services.columns.patient_finder import PatientFinder
from featpick.services.columns.roles import role_of
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import count_in_words
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.spec.fields import Spec
from featpick.services.tables.table import Table


def external_cohort(
    tables: Mapping[str, Table], main: Cohort, spec: Spec, identifiers: Mapping[str, Labels]
) -> Cohort:
    """The rows of `tables["main"]` that are not in `main`, with the same features and outcome.

    `identifiers` are the main cohort's, by column. Nothing read here changes that cohort.
    """
    assert main.schema
    needed = [*spec.outcome_columns, *(rule.column for rule in spec.rows), *main.schema.columns]
    needed += [score.column for score in spec.existing_scores.values()]
    if spec.predict_at and spec.predict_at.column:
        needed.append(spec.predict_at.column)
    advice = " Add them, or list them under `exclude`."
    table = with_columns_named(tables[MAIN], needed, advice)
    columns = Columns.of(table, spec)
    eligible = Eligible(columns)
    eligible.apply(spec.rows)
    if main.schema.events:
        main.schema.events.drop_ended(tables, columns, eligible)
    outcome = read_outcome_like(main.outcome, columns, spec, eligible)
    rows = np.flatnonzero(eligible.kept)
    schema = main.schema.adapted_to(table)
    matrix = schema.read({**tables, MAIN: table}, rows)
    values, held = matrix.values, matrix.codes
    if spec.codes and not spec.events and held.shape[1] and not held.nnz:
        raise InputError(f"no value of {spec.codes.key!r} has any of the main table's codes.")
    notices = [*eligible.notices, *_unlike(matrix)]
    copied = copied_from(main, values, held, _shared_identifiers(identifiers, columns, rows))
    if copied.any():
        notices.append(_drop(copied, eligible))
        values, held = np.asfortranarray(values[~copied]), held[~copied]
        outcome = outcome.take(~copied)
        if not outcome.sizes.all():
            raise InputError(
                f"Every row of some class of {spec.target!r} is in the main table too."
            )
    groups, parts = _groupings(columns, main, eligible.rows)
    return Cohort(
        names=main.names,
        values=values,
        levels=main.levels,
        codes=held,
        schema=schema,
        outcome=outcome,
        scores=existing_scores(columns, spec, eligible.rows),
        patients=patients_of(
            _identified(columns, identifiers, eligible.rows), values, held, digests_of(values, held)
        )[0],
        groups=groups,
        subgroups=parts,
        warnings=notices,
        removed=eligible.removed,
        sha256=table.sha256,
    )


def _unlike(matrix: FeatureMatrix) -> list[Notice]:
    """A warning for each column that holds only gaps and unseen levels."""
    return [
        Notice(
            code="external_column",
            feature=name,
            message=f"In the external table, {name!r} has no value like those in the main table.",
        )
        for feature, name in enumerate(matrix.names[: matrix.values.shape[1]])
        if not np.any(matrix.values[:, feature] >= (0 if feature in matrix.levels else -np.inf))
    ]


def _shared_identifiers(
    identifiers: Mapping[str, Labels], columns: Columns, rows: Ints
) -> list[Floats]:
    """Each identifier that both tables have, over the main cohort's rows and then these."""
    known = Names(columns.table.names)
    return [
        np.concatenate([ours.rows, columns.as_defined(ours.definition(theirs))[rows]])
        for name, ours in identifiers.items()
        if (theirs := known.find(name))
    ]


def _drop(copied: Bools, eligible: Eligible) -> Notice:
    new = eligible.kept.copy()
    new[eligible.rows] = ~copied
    eligible.keep(new, "the row is also in the main table")
    message = (
        f"Some external rows ({count_in_words(int(copied.sum()))}) are also in the main table. "
        "They were left out of the external test."
    )
    return Notice(code="external_overlap", message=message)


def _identified(columns: Columns, known: Iterable[str], rows: Ints | slice) -> dict[str, Repeats]:
    """The columns that identified patients in the main table, and any that are named for it."""
    finder, names = PatientFinder(columns.table, rows), Names(columns.table.names)
    shared = {names.find(name) for name in known}
    for name in columns.table.names:
        if name in shared or identified(name):
            column = columns.read(name)
            finder.add_column(
                name, column, "patient" if name in shared else role_of(columns, name, column)
            )
    return finder.found()


def _groupings(
    columns: Columns, main: Cohort, rows: Ints | slice
) -> tuple[Grouping | None, tuple[Grouping, ...]]:
    """The validation group and the subgroups, of those columns that the table has."""
    names, group = Names(columns.table.names), None
    if main.groups and (theirs := names.find(main.groups.column)):
        group = validation_groups(columns, theirs, rows, are_sites=bool(main.groups.labels))
    parts = tuple(
        replace(subgroups(columns, theirs, rows, ours.cuts), column=ours.column)
        for ours in main.subgroups
        if (theirs := names.find(ours.column))
    )
    return group, parts
