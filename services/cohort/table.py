"""A table as its file holds it: named Arrow columns whose meaning is not yet decided."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class Table:
    columns: dict[str, pa.ChunkedArray]
    n_rows: int
    sha256: str = ""

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @classmethod
    def of(cls, arrow: pa.Table, sha256: str = "") -> "Table":
        return cls(dict(zip(arrow.column_names, arrow.columns, strict=True)), len(arrow), sha256)
