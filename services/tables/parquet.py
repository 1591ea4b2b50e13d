"""Read Parquet a column at a time, so that the table never sits in memory beside the cohort."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pyarrow as pa

from featpick.services.tables.arrow import Cells
from featpick.services.tables.safe_errors import guarded, unreadable
from featpick.services.tables.table import Table, check_size, positions_by_name
from featpick.services.tables.unpacking import check_growth


def read_parquet(content: bytes) -> Table:
    import pyarrow.parquet as pq

    about = pq.read_metadata(pa.BufferReader(content))
    check_size(about.num_rows, about.num_columns)
    stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    cells = about.num_rows * about.num_columns
    check_growth(max(stored, 8 * cells), max(stored, cells) / len(content))
    file = pq.ParquetFile(
        pa.BufferReader(content),
        metadata=about,
        read_dictionary=_dictionary_encoded(about),
        pre_buffer=False,
    )
    schema = file.schema_arrow
    return Table(ParquetColumns(file, schema.names), about.num_rows, categorical=_declared(schema))


def _declared(schema: Any) -> frozenset[str]:
    """The columns that pandas saved as categories. Its account of a wide table is slow to parse."""
    if b'"categorical"' not in (schema.metadata or {}).get(b"pandas", b""):
        return frozenset()
    saved = schema.pandas_metadata.get("columns", [])
    return frozenset(str(c["name"]).strip() for c in saved if c["pandas_type"] == "categorical")


def _dictionary_encoded(about: Any) -> list[str]:
    """The text columns that can be read as distinct values. Arrow fails on delta-encoded ones."""
    groups = [about.row_group(group) for group in range(about.num_row_groups)]
    return [
        column.path
        for position, column in enumerate(about.schema)
        if column.physical_type == "BYTE_ARRAY"
        and not any("DELTA" in way for group in groups for way in group.column(position).encodings)
    ]


class ParquetColumns(Mapping[str, Cells]):
    def __init__(self, file: Any, stored: list[str]) -> None:
        self._file = file
        self._n_rows = file.metadata.num_rows
        self._stored = stored
        self._positions = positions_by_name(enumerate(self._stored))

    def __getitem__(self, name: str) -> Cells:
        return guarded(partial(self._read, self._positions[name]), unreadable("Parquet"))

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)

    def first(self, name: str, rows: int) -> Cells:
        """The column's first cells, for which only its first page is decoded."""
        stored = self._stored[self._positions[name]]
        return next(self._file.iter_batches(rows, columns=[stored], use_threads=False))[stored]

    def _read(self, position: int) -> Cells:
        cells = self._file.reader.read_column(position)
        cells.validate(full=True)
        if len(cells) != self._n_rows:
            raise ValueError("the column is shorter or longer than the table")
        return cells
