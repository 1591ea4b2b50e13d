"""What a table's columns hold, in terms that give no patient away."""

from typing import Literal

import numpy as np

from featpick.services.cohort.columns import read_column
from featpick.services.cohort.table import Table
from featpick.services.results import Notice, Record, suppressed


class LevelProfile(Record):
    name: str
    rows: int | None


class ColumnProfile(Record):
    name: str
    type: Literal["numeric", "categorical", "date", "text", "empty"]
    missing: int | None  # rows; null where it would give a small count away
    distinct: int
    levels: list[LevelProfile] = []  # the commonest, without the rare ones
    set_aside: str | None = None  # why it will not be a feature
    identifier: Literal["patient", "record", "site", "row"] | None = None
    notes: list[str] = []


class Profile(Record):
    rows: int
    columns: list[ColumnProfile]
    warnings: list[Notice] = []


def profile_table(table: Table) -> Profile:
    columns = []
    for name, cells in table.columns.items():
        column = read_column(name, cells)
        missing = np.isnan(column.values)
        columns.append(
            ColumnProfile(
                name=name,
                type="numeric" if column.levels is None else "categorical",
                missing=suppressed(int(missing.sum())),
                distinct=len(np.unique(column.values[~missing])),
            )
        )
    return Profile(rows=table.n_rows, columns=columns)
