"""Take a pandas DataFrame as a table."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from featpick.services.tables.arrow import Cells
from featpick.services.tables.table import Table, check_size, table_of


def table_from_frame(frame: Any, hashed: bool = True) -> Table:
    """An index that has a name counts as a column, since it often holds the patient.

    Unless `hashed`, the table has no `sha256`, which takes longer than reading it.
    """
    check_size(*frame.shape)
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    series = [*(frame.index.get_level_values(name) for name in levels), *_columns(frame)]
    table = table_of([str(column.name) for column in series], map(_cells, series))
    declared = {str(column.name).strip() for column in series if column.dtype == "category"}
    return replace(table, categorical=frozenset(declared), sha256=_digest(table) if hashed else "")


def _columns(frame: Any) -> list[Any]:
    return [column for _, column in frame.items()]


def _cells(column: Any) -> Cells:
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    if not isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype):
        with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
            cells = pa.array(column, from_pandas=True)
            if not isinstance(getattr(cells.type, "value_type", None), pa.BaseExtensionType):
                return cells
    return pa.array(column.astype("str"), from_pandas=True)


def _digest(table: Table) -> str:
    digest = hashlib.sha256()
    for name, cells in table.columns.items():
        digest.update(name.encode(errors="replace") + b"\0")
        values = cells.to_pandas()
        values = values.map(repr) if values.dtype == object else values
        digest.update(pd.util.hash_pandas_object(values, index=False).to_numpy())
    return digest.hexdigest()
