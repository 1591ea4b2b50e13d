"""Read a text file that is too long to hold in memory, a block of rows at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from featpick.services.common.errors import InputError
from featpick.services.spec.reading import Read
from featpick.services.tables.delimited import read_delimited
from featpick.services.tables.reading import as_asked, format_of
from featpick.services.tables.safe_errors import guarded, unreadable
from featpick.services.tables.table import Table
from featpick.services.tables.unpacking import ZIP, unpacking

_HEAD_BYTES = 2**20
_UNEVEN = (
    "The file cannot be read to its end: it is cut short, a row has more or fewer cells than the "
    "header, or the text's encoding changes. Mend it, name `encoding` under `read`, or save it as "
    "Parquet."
)


def head_of(path: Path, read: Read) -> Table | None:
    """The first rows of a text file, as `read_table` would read them; None for another format."""

    def first_rows() -> Table | None:
        with path.open("rb") as file:
            head = unpacking(file).read(_HEAD_BYTES)
        if head.startswith(ZIP) or format_of(head)[0] != "text" or b"\0" in head:
            return None
        lines = head[: max(head.rfind(b"\n"), 0) + 1]
        while lines.count(b'"') % 2 and len(lines) > len(head) / 2:  # it ends inside a cell
            lines = lines[: lines.rfind(b"\n", 0, -1) + 1]
        return as_asked(read_delimited(lines, read), read)

    return guarded(first_rows, unreadable("text"))


def blocks_of(path: Path, head: Table, names: Sequence[str]) -> Iterator[Any]:
    """The named columns of the whole file, as Arrow batches of text. `head` is from `head_of`."""
    with path.open("rb") as file:
        reader = guarded(lambda: _reader(unpacking(file), head, names), _UNEVEN)
        while (block := guarded(lambda: next(reader, None), _UNEVEN)) is not None:
            yield block


def _reader(stream: Any, head: Table, names: Sequence[str]) -> Any:
    if not head.read.separator:
        raise InputError(_UNEVEN)
    return pyarrow.csv.open_csv(
        stream,
        pyarrow.csv.ReadOptions(
            column_names=head.names,
            skip_rows=head.read.header_row,
            encoding=(head.read.encoding or "utf-8").removesuffix("-sig"),
            block_size=2**22,
            use_threads=False,
        ),
        pyarrow.csv.ParseOptions(delimiter=head.read.separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=names,
            null_values=["", " "],
            strings_can_be_null=True,
        ),
    )
