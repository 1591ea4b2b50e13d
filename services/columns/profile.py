"""What a table's columns hold, in terms that give no patient away."""

from typing import Literal

import numpy as np
from pydantic import Field

from featpick.services.columns.columns import Column, Columns, Unusable
from featpick.services.columns.guesses import Guess, column_guesses, patient_guess
from featpick.services.columns.labels import Labels
from featpick.services.columns.patient_finder import PatientFinder
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.roles import Role, constant, role_of, set_aside
from featpick.services.columns.timing import Timings
from featpick.services.common.notices import Notice
from featpick.services.common.records import Record
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, reportable, withheld
from featpick.services.dictionaries.applying import described
from featpick.services.spec.fields import Spec
from featpick.services.spec.reading import Read
from featpick.services.tables.guesses import file_guesses
from featpick.services.tables.table import Table

_LEVELS_SHOWN = 20

ColumnType = Literal["numeric", "categorical", "date", "text", "empty"]
Identifier = Literal["patient", "record", "site", "row"]
_IDENTIFIERS: dict[Role | None, Identifier] = {
    "patient": "patient",
    "alike": "patient",
    "name": "patient",
    "record": "record",
    "other": "record",
    "site": "site",
    "row": "row",
}


class LevelProfile(Record):
    name: str
    rows: int | None  # null where it would give a small count away


class ColumnProfile(Record):
    name: str
    type: ColumnType
    missing: int | None  # rows; null where it would give a small count away
    distinct: int | None = None  # values; not counted for dates
    levels: list[LevelProfile] = Field([])  # the commonest, without the rare ones
    set_aside: str | None = None  # why it will not be a feature
    identifier: Identifier | None = None
    notes: list[str] = Field([])


class Profile(Record):
    rows: int
    columns: list[ColumnProfile]
    warnings: list[Notice] = Field([])
    guesses: list[Guess] = Field([])  # the file's first, then the columns' in their order
    read: Read = Field(Read())  # what the reader used
    sheets: list[str] = Field([])


def profile_table(table: Table, spec: Spec | None = None) -> Profile:
    """How `table` is read, with the declarations of `spec` if there is one."""
    table, spec = described(table, spec)
    columns = Columns.of(table, spec) if spec else Columns(table)
    timings, finder = Timings(spec.target if spec else ""), PatientFinder(table, slice(None))
    found = {
        name: _column(columns, name, timings, finder) for name in columns.in_blocks(table.names)
    }
    for name, repeats in finder.found().items():
        if repeats.is_identifier and not found[name][0].identifier:
            found[name] = _column(columns, name, timings, None)
        if repeats.any:
            found[name][1].append(patient_guess(name, repeats.notice(name)))
    of_file = [
        Guess(column=None, kind="file", message=message, overrule=[line])
        for message, line in file_guesses(table)
    ]
    settled = {spec.target, *spec.trusted, *spec.exclude} if spec else set()
    return Profile(
        rows=table.n_rows,
        columns=[profile for profile, _ in found.values()],
        warnings=list(table.notices),
        guesses=of_file
        + [
            guess
            for _, guesses in found.values()
            for guess in guesses
            if guess.kind != "timing" or guess.column not in settled
        ],
        read=table.read,
        sheets=list(table.sheets),
    )


def _column(
    columns: Columns, name: str, timings: Timings, finder: PatientFinder | None
) -> tuple[ColumnProfile, list[Guess]]:
    """Without a `finder`, the column is one that it has found to identify patients."""
    column = columns.read(name)
    role = role_of(columns, name, column) if finder else "alike"
    if finder and not columns.is_no_identifier(name):
        finder.add_column(name, column, role)
    if columns.is_declared(name) and not isinstance(column, Unusable):
        role = None
    if finder and not role and not isinstance(column, Unusable):
        finder.add_feature(name, column, column.values)
    guesses = column_guesses(columns, name, column, role, timings)
    notes = [guess.message for guess in guesses if guess.kind in ("missing_codes", "odd_values")]
    return _profile(name, column, role, columns.table.n_rows, notes), guesses


def _profile(
    name: str, column: Column, role: Role | None, n_rows: int, notes: list[str]
) -> ColumnProfile:
    reason = set_aside(name, role, column).reason if role else None
    if isinstance(column, Unusable):
        return ColumnProfile(
            name=name,
            type="date" if column.holds == "dates" else "text",
            missing=_reportable(column.missing, n_rows),
            set_aside=reason,
        )
    missing = _reportable(n_rows - column.recorded, n_rows)
    if column.distinct < 2:
        reason = constant(name, recorded=column.distinct > 0).reason
    return ColumnProfile(
        name=name,
        type=_type(column, role) if column.recorded else "empty",
        missing=missing,
        distinct=None if missing is None and column.distinct > 50 and role else column.distinct,
        levels=_levels(column, missing) if isinstance(column, Labels) and not role else [],
        set_aside=reason,
        identifier=_IDENTIFIERS.get(role),
        notes=notes,
    )


def _reportable(count: int, total: int) -> int | None:
    return reportable([count, total - count])[0]


def _type(column: Quantity | Labels, role: Role | None) -> ColumnType:
    if isinstance(column, Quantity):
        return "numeric"
    return "text" if role == "text" else "categorical"


def _levels(labels: Labels, missing: int | None) -> list[LevelProfile]:
    """The commonest levels. With the unnamed ones and the gaps, they sum to the table's rows."""
    commonest = np.argsort(-labels.counts, kind="stable")[:_LEVELS_SHOWN]
    shown = commonest[labels.counts[commonest] >= SMALLEST_REPORTED_COUNT].tolist()
    unnamed = len(labels.rows) - int(labels.counts[shown].sum()) - (missing or 0)
    counts = np.append(labels.counts[shown], unnamed)[:, None]
    hidden = withheld(counts, reversed(range(len(shown))), already=[len(shown)])
    return [
        LevelProfile(name=labels.levels[level], rows=None if n in hidden else int(counts[n, 0]))
        for n, level in enumerate(shown)
    ]
