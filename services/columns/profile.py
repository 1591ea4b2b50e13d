"""What a table's columns hold, in terms that give no patient away."""

from typing import Literal

import numpy as np
from pydantic import Field

from featpick.services.columns.columns import Columns, Unusable
from featpick.services.columns.labels import Labels
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.roles import Role, constant, role_of, set_aside, spread_of
from featpick.services.columns.sentinels import wild_value_notices
from featpick.services.common.notices import Notice
from featpick.services.common.records import Record
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, reportable, withheld
from featpick.services.tables.table import Table

_LEVELS_SHOWN = 20

ColumnType = Literal["numeric", "categorical", "date", "text", "empty"]
Identifier = Literal["patient", "record", "site", "row"]
_IDENTIFIERS: dict[Role | None, Identifier] = {
    "patient": "patient",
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


def profile_table(table: Table) -> Profile:
    columns = Columns(table)
    profiles = [_profile(columns, name) for name in table.names]
    return Profile(rows=table.n_rows, columns=profiles, warnings=list(table.notices))


def _profile(columns: Columns, name: str) -> ColumnProfile:
    column, n_rows = columns.read(name), columns.table.n_rows
    role = role_of(name, column)
    reason = set_aside(name, role, column).reason if role else None
    if isinstance(column, Unusable):
        return ColumnProfile(
            name=name,
            type="date" if column.holds == "dates" else "text",
            missing=_reportable(column.missing, n_rows),
            set_aside=reason,
        )
    spread = spread_of(column)
    missing = _reportable(n_rows - spread.recorded, n_rows)
    if spread.distinct < 2:
        reason = constant(name, recorded=spread.distinct > 0).reason
    return ColumnProfile(
        name=name,
        type=_type(column, role) if spread.recorded else "empty",
        missing=missing,
        distinct=None if missing is None and spread.distinct > 50 and role else spread.distinct,
        levels=_levels(column, missing) if isinstance(column, Labels) and not role else [],
        set_aside=reason,
        identifier=_IDENTIFIERS.get(role),
        notes=_notes(name, column) if isinstance(column, Quantity) and not role else [],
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


def _notes(name: str, column: Quantity) -> list[str]:
    wild = wild_value_notices(name, column.values, column.low, column.high)
    return [notice.message for notice in (*column.notices, *wild)]
