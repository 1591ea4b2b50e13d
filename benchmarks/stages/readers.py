"""Reading a file and typing its columns, beside pandas' readers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from benchmarks.stages.case import Case, Peer, Race, Workload
from featpick.services.columns.columns import Column, Columns
from featpick.services.columns.quantities import Quantity
from featpick.services.tables.reading import read_table

Reader = Callable[[Path], Any]


def typed_columns(path: Path) -> dict[str, Column]:
    """The file as an experiment reads it: checked, hashed, and with each column typed."""
    columns = Columns(read_table(path))
    return {name: columns.read(name) for name in columns.in_blocks(columns.table.names)}


def agreement(ours: dict[str, Column], frame: Any) -> str:
    numeric = [
        (column.values, frame[name].to_numpy(float, na_value=np.nan))
        for name, column in ours.items()
        if isinstance(column, Quantity) and pd.api.types.is_numeric_dtype(frame[name])
    ]
    equal = sum(np.allclose(a, b, rtol=1e-12, atol=0, equal_nan=True) for a, b in numeric)
    return f"{equal} of {len(numeric)} numeric columns equal"


def _race(
    extension: str,
    write: Callable[[Any, Path], Any],
    peers: dict[str, Reader],
    most_cells: int,
    workload: Workload,
) -> Race:
    """Every reader gets the same file: the workload's first rows, up to `most_cells`."""
    read = pd.read_parquet if workload.table.suffix == ".parquet" else pd.read_csv
    frame = read(workload.table)
    frame = frame.head(most_cells // frame.shape[1]).rename(columns=lambda n: n.replace("-", "_"))
    path = workload.scratch / f"table.{extension}"
    write(frame, path)
    return Race(
        partial(typed_columns, path),
        {name: Peer(partial(reader, path), agreement) for name, reader in peers.items()},
    )


def _write_csv(frame: Any, path: Path) -> None:
    frame.to_csv(path, index=False)


def _write_workbook(frame: Any, path: Path) -> None:
    frame.to_excel(path, index=False)


_CSV_PEERS: dict[str, Reader] = {
    "pandas": pd.read_csv,
    "pandas (pyarrow)": partial(pd.read_csv, engine="pyarrow"),
}
_EXCEL_PEERS: dict[str, Reader] = {
    "pandas": partial(pd.read_excel, engine="openpyxl"),
    "pandas (calamine)": partial(pd.read_excel, engine="calamine"),
}

CASES = [
    Case(f"read {name}", partial(_race, *recipe))
    for name, *recipe in [
        ("CSV", "csv", _write_csv, _CSV_PEERS, 30_000_000),
        ("gzipped CSV", "csv.gz", _write_csv, _CSV_PEERS, 3_000_000),
        ("Parquet", "parquet", pd.DataFrame.to_parquet, {"pandas": pd.read_parquet}, 300_000_000),
        ("Excel", "xlsx", _write_workbook, _EXCEL_PEERS, 300_000),
        ("SPSS", "sav", pyreadstat.write_sav, {"pandas": pd.read_spss}, 3_000_000),
        ("Stata", "dta", pyreadstat.write_dta, {"pandas": pd.read_stata}, 3_000_000),
    ]
]
