"""A table as its file holds it: named Arrow columns whose meaning is not yet decided."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from featpick.services import limits
from featpick.services.cohort.arrow import Cells
from featpick.services.errors import InputError, LimitError
from featpick.services.results import Notice

DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class Table:
    columns: dict[str, Cells]
    n_rows: int
    decimal: DecimalMark = "."  # how to read 1.234 and 1,234 where a column does not settle it
    categorical: frozenset[str] = frozenset()  # columns that the source itself declares so
    notices: tuple[Notice, ...] = ()
    sha256: str = ""

    @property
    def names(self) -> list[str]:
        return list(self.columns)


def table_of(names: Sequence[str], columns: Iterable[Cells]) -> Table:
    """Names lose the spaces around them; a column with neither name nor values is left out."""
    named: dict[str, Cells] = {}
    for position, (given, cells) in enumerate(zip(names, columns, strict=True)):
        name = given.replace("\0", "").strip()
        if not name and cells.null_count == len(cells):
            continue
        name = name or f"Unnamed: {position}"
        if name in named:
            raise InputError(f"Two columns are named {name!r}. Rename or remove one.")
        named[name] = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    n_rows = max(map(len, named.values()), default=0)
    if not n_rows:
        raise InputError("The table has no rows of data.")
    return Table(named, n_rows)


def check_size(rows: int, columns: int) -> None:
    for count, limit, unit in (
        (columns, limits.MAX_COLUMNS, "columns"),
        (rows, limits.MAX_ROWS, "rows"),
        (rows * columns, limits.MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise LimitError(f"The table has more than the limit of {limit:,} {unit}.")
