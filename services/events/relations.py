"""Put a table of events before the engine, whether it is in memory, in a file or in a folder."""

import glob
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from featpick.services.columns.name_matching import Names, name_order
from featpick.services.common.errors import InputError, suggestion
from featpick.services.common.sql_text import identifier, literal
from featpick.services.events.engine import Engine
from featpick.services.tables.arrow import Cells, from_numpy
from featpick.services.tables.long_text import blocks_of, head_of
from featpick.services.tables.reading import read_table
from featpick.services.tables.safe_errors import guarded
from featpick.services.tables.table import Table
from featpick.services.tables.unpacking import unpacking
from featpick.services.tables.unread import UnreadTable

LONG_TEXT_BYTES = 32 * 2**20  # a longer file is never held in memory
PLACES = 2**56  # more than any event's place in its files
_ROWS_A_PART = 2**36


@dataclass(frozen=True)
class Column:
    name: str  # as the user knows it
    sql: str
    type: str  # DuckDB's

    @property
    def is_number(self) -> bool:
        return bool(re.fullmatch(r"U?\w*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*|BOOLEAN", self.type))

    @property
    def text(self) -> str:
        """SQL for the cell as text, in which a whole number has no decimal point."""
        text = f"CAST({self.sql} AS VARCHAR)"
        if self.is_number and "INT" not in self.type:
            return rf"regexp_replace({text}, '\.0+$', '')"
        return text


@dataclass(frozen=True)
class Relation:
    """Some of a table's columns. `source` follows FROM, and gives each row's `place` too."""

    source: str
    columns: dict[str, Column]  # by the name that was asked for
    style: Table  # says how numbers and dates are written


class EventFile:
    """A table whose columns are known, and of which only the wanted ones are read."""

    def __init__(self, engine: Engine, table: Table) -> None:
        self._engine, self._table = engine, table
        self._read: Callable[[list[str]], str] = self._from_memory
        self.names = table.names
        if isinstance(table, UnreadTable) and table.path:
            self._open(table.path)

    def find(self, name: str) -> str | None:
        return self._known.find(name)

    def relation(self, wanted: Iterable[str], part: str = "") -> Relation:
        """Raises InputError if the table lacks one of the `wanted` columns. `part` is its role."""
        found = {}
        for name in wanted:
            if (theirs := self.find(name)) is None:
                whose = f"its {part} table" if part else "it"
                raise InputError(f"{whose} has no column {name!r}.{suggestion(name, self.names)}")
            found[name] = theirs
        names = list(dict.fromkeys(found.values()))
        source = self._read(names)
        types = [row[1] for row in self._engine.rows(f"DESCRIBE SELECT * FROM {source}")]
        columns = {
            name: Column(name, f"c{position}", types[position])
            for name, theirs in found.items()
            for position in [names.index(theirs)]
        }
        return Relation(source, columns, self._table)

    @cached_property
    def _known(self) -> Names:
        return Names(self.names)

    def _open(self, path: Path) -> None:
        asked = self._table.asked
        if parts := parquet_parts(path):
            scan = _scan(parts, partitioned=path.is_dir())
            self.names = [row[0] for row in self._engine.rows(f"DESCRIBE SELECT * FROM {scan}")]
            self._read = lambda names: _selected(scan, names)
        elif is_long(path) and (head := head_of(path, asked)):
            self._table, self.names = head, head.names
            self._read = lambda names: self._from_long_text(path, names)
        else:
            self._table = read_table(path, asked)
            self.names = self._table.names

    def _from_memory(self, names: list[str]) -> str:
        columns = {f"c{n}": plain(self._table.columns[name]) for n, name in enumerate(names)}
        places = from_numpy(np.arange(self._table.n_rows))
        return self._engine.register(columns | {"place": places})

    def _from_long_text(self, path: Path, names: list[str]) -> str:
        copy, renamed = self._engine.new_file(), [f"c{n}" for n in range(len(names))]
        schema = pa.schema([(name, pa.string()) for name in renamed])
        import pyarrow.parquet as pq

        with pq.ParquetWriter(copy, schema) as writer:
            for block in blocks_of(path, self._table, names):
                writer.write_batch(block.rename_columns(renamed))
        return _selected(_scan([copy], partitioned=False), renamed)


def plain(cells: Cells) -> Cells:
    """The cells in a type that the engine takes as it is."""
    if pa.types.is_dictionary(cells.type):
        return cells.cast(cells.type.value_type)
    return cells.cast(pa.string()) if pa.types.is_null(cells.type) else cells


def parquet_parts(path: Path) -> list[Path]:
    """The file if it is Parquet, or a folder's parts, with part 2 before part 10."""
    if not path.is_dir():
        return [path] if path.is_file() and _is_parquet(path) else []
    parts = [
        part
        for part in path.rglob("*")
        if part.is_file()
        and not any(name.startswith((".", "_")) for name in part.relative_to(path).parts)
        and (part.suffix.casefold() == ".parquet" or _is_parquet(part))
    ]
    if not parts:
        raise InputError(f"the folder {path.name!r} holds no Parquet file.")
    return sorted(parts, key=lambda part: name_order(re.sub(r"\d+", _padded, str(part))))


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(20)


def _is_parquet(path: Path) -> bool:
    def start() -> bytes:
        with path.open("rb") as file:
            return file.read(4)

    return guarded(start, f"The file {path.name!r} cannot be opened.") == b"PAR1"


def is_long(path: Path) -> bool:
    """Compressed text unpacks to about eight times its size."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        growth = 1 if unpacking(file) is file else 8
    return path.stat().st_size * growth > LONG_TEXT_BYTES


def _scan(parts: list[Path], partitioned: bool) -> str:
    files = ", ".join(literal(glob.escape(str(part.absolute()))) for part in parts)
    by_folder = "hive_types_autocast = true" if partitioned else "hive_partitioning = false"
    return f"read_parquet([{files}], union_by_name = true, {by_folder})"


def _selected(scan: str, names: list[str]) -> str:
    columns = ", ".join(f"{identifier(name)} AS c{n}" for n, name in enumerate(names))
    place = f"CAST(file_index AS BIGINT) * {_ROWS_A_PART} + file_row_number"
    return f"(SELECT {columns}, {place} AS place FROM {scan})"
