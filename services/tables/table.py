"""A table as its file holds it: named Arrow columns whose meaning is not yet decided."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from featpick.services.common import limits
from featpick.services.common.errors import InputError, LimitError
from featpick.services.common.notices import Notice
from featpick.services.spec.dictionary import Entry
from featpick.services.spec.reading import Read
from featpick.services.tables.arrow import Cells

DecimalMark = Literal[".", ","]
FORM_STATUS_LABEL = "Complete?"


class NoRowsError(InputError):
    """A table that is empty, which only a table of events may be."""


@dataclass(frozen=True)
class Table:
    """Columns by name, with what the file and its reader say about them."""

    columns: Mapping[str, Cells]
    n_rows: int
    decimal: DecimalMark = "."  # how to read 1.234 and 1,234 where a column does not settle it
    categorical: frozenset[str] = frozenset()  # columns that the source itself declares so
    captions: Mapping[str, str] = field(default_factory=dict)  # variable labels, by column
    notices: tuple[Notice, ...] = ()
    sha256: str = ""
    asked: Read = field(default_factory=Read)  # the user's overrides
    read: Read = field(default_factory=Read)  # what the reader used, whether asked or guessed
    sheets: tuple[str, ...] = ()  # a workbook's visible sheets
    entries: Mapping[str, Entry] = field(default_factory=dict)  # what is declared, by column

    def __post_init__(self) -> None:
        if not self.n_rows:
            raise NoRowsError("The table has no rows of data.")

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def decimal_is_given(self) -> bool:
        return self.asked.decimal is not None


def table_of(names: Sequence[str], columns: Iterable[Cells]) -> Table:
    """The table of these columns, less any that has neither a name nor values."""
    chunked = [
        cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        for cells in columns
    ]
    positions = positions_by_name(
        (position, name)
        for position, (name, cells) in enumerate(zip(names, chunked, strict=True))
        if name.strip() or cells.null_count < len(cells)
    )
    named = {name: chunked[position] for name, position in positions.items()}
    return Table(named, max(map(len, named.values()), default=0))


def positions_by_name(header: Iterable[tuple[int, str]]) -> dict[str, int]:
    """Each column's position by its name, which loses only the spaces around it."""
    names = {position: given.replace("\0", "").strip() for position, given in header}
    # REDCap's labels need not differ, and its export with labels has this one for every form.
    may_repeat = FORM_STATUS_LABEL in names.values()
    positions: dict[str, int] = {}
    times: Counter[str] = Counter()
    for position, given in names.items():
        name = given or f"Unnamed: {position}"
        if may_repeat:
            times[name] += 1
            name = f"{name} ({times[name]})" if times[name] > 1 else name
        if positions.setdefault(name, position) != position:
            # The name is not quoted, since it may be a patient's value.
            raise InputError(
                f"Columns {positions[name] + 1:,} and {position + 1:,} have the same name. Rename "
                "or remove one."
            )
    return positions


def check_size(rows: int, columns: int) -> None:
    for count, limit, unit in (
        (columns, limits.MAX_COLUMNS, "columns"),
        (rows, limits.MAX_ROWS, "rows"),
        (rows * columns, limits.MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise LimitError(f"The table has more than the limit of {limit:,} {unit}.")
