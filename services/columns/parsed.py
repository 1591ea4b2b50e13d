"""A table's cells as plain numbers or as spellings, before anything is decided about them.

A call to Arrow or NumPy takes as long as parsing a few hundred cells, so short columns are joined
end to end and parsed as one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featpick.services.columns.dates import SECONDS_A_DAY
from featpick.services.columns.texts import Texts
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.tables.arrow import (
    Cells,
    from_texts,
    is_number,
    is_text,
    some_texts,
    to_flags,
    to_floats,
    translated,
    without,
    zero_padded,
)
from featpick.services.tables.spelling import MISSING
from featpick.services.tables.table import Table

_CELLS_A_BLOCK = 2**16
_MOST_CELLS_KEPT = 2**23
_CELLS_TRIED = 32
# Not among the gaps: NaN, which parses as a number, and dashes, which can mean a negative test.
_GAPS = MISSING - {"nan", "-nan", "-", "\N{EN DASH}", "\N{EM DASH}"}
_SWAPPED_MARKS = bytes.maketrans(b",.", b".,")


class PlainNumbers(NamedTuple):
    """A column in which every cell is a number or a gap."""

    values: Floats  # shared between callers, so never to be changed
    low: float  # NaN if every cell is a gap
    high: float
    is_padded: bool  # whether any is written like 007
    has_commas: bool  # whether it is text in which a comma was taken for the decimal mark


@dataclass(slots=True)
class ParsedColumn:
    cells: Cells
    plain: PlainNumbers | None = None
    _texts: Texts | None = None

    @property
    def texts(self) -> Texts:
        self._texts = self._texts or Texts.of(self.cells)
        return self._texts


class ParsedColumns:
    """A small table is parsed once. Of a large one, only the latest block is held."""

    def __init__(self, table: Table, missing: Collection[str]) -> None:
        """`missing` holds the folded spellings of a gap."""
        self._table = table
        words = _GAPS.intersection(missing)
        self._gaps = words.union(map(str.upper, words))
        self._held: dict[str, ParsedColumn] = {}
        self._is_small = table.n_rows * len(table.columns) <= _MOST_CELLS_KEPT

    def __getitem__(self, name: str) -> ParsedColumn:
        if name not in self._held:
            self._parse([name])
        return self._held[name]

    def in_blocks(self, names: Sequence[str]) -> Iterator[str]:
        """Each of `names`, once it has been parsed together with its neighbours."""
        width = _CELLS_A_BLOCK // self._table.n_rows + 1
        for start in range(0, len(names), width):
            block = names[start : start + width]
            self._parse([name for name in block if name not in self._held])
            yield from block

    def _parse(self, names: list[str]) -> None:
        if not self._is_small:
            self._held.clear()
        by_type = defaultdict(list)
        for name in names:
            self._held[name] = column = ParsedColumn(self._table.columns[name])
            by_type[str(column.cells.type)].append(column)  # an extension type may not hash
        for columns in by_type.values():
            kind = columns[0].cells.type
            if is_text(kind) or is_number(kind) or pa.types.is_duration(kind):
                self._find_plain(columns)

    def _find_plain(self, columns: list[ParsedColumn]) -> None:
        """Parse columns of one type as numbers. If any holds words, each half is tried alone."""
        cells = _joined([column.cells for column in columns])
        has_commas = is_text(cells.type) and self._table.decimal == ","
        values, gap_words = _numbers(cells, self._gaps, has_commas)
        if values is None:
            if half := len(columns) // 2:
                self._find_plain(columns[:half])
                self._find_plain(columns[half:])
            return
        rows = self._table.n_rows
        block = values.reshape(-1, rows)
        lows, highs = np.fmin.reduce(block, 1).tolist(), np.fmax.reduce(block, 1).tolist()
        padded = set((zero_padded(cells) // rows).tolist()) if is_text(cells.type) else set()
        has_words = np.bincount(gap_words // rows, minlength=len(columns)).tolist()
        for n, (column, low, high) in enumerate(zip(columns, lows, highs, strict=True)):
            # With decimal commas or words such as NA, a column that has 007 or "inf" stays text.
            if not (has_words[n] or has_commas) or (isfinite(high - low) and n not in padded):
                column.plain = PlainNumbers(block[n], low, high, n in padded, has_commas)


def _joined(columns: list[Cells]) -> Cells:
    chunks = [chunk for cells in columns for chunk in cells.chunks]
    return columns[0] if len(columns) == 1 else pa.chunked_array([pa.concat_arrays(chunks)])


def _numbers(cells: Cells, gaps: frozenset[str], has_commas: bool) -> tuple[Floats | None, Ints]:
    """The values, unless a cell is neither a number nor one of `gaps`, and where the gaps are."""
    nowhere = np.empty(0, np.intp)
    if pa.types.is_duration(cells.type):
        seconds = cells.cast(pa.duration("s"), safe=False).cast(pa.int64())
        return to_floats(seconds) / SECONDS_A_DAY, nowhere
    if not is_text(cells.type):
        return to_floats(cells), nowhere

    def parsed(texts: Cells) -> Floats:
        return to_floats(translated(texts, _SWAPPED_MARKS) if has_commas else texts)

    # Arrow is slow to fail on many words, so a few cells are tried first.
    tried, marks = some_texts(cells, _CELLS_TRIED), _SWAPPED_MARKS if has_commas else None
    words = {
        text.decode(errors="replace") for text in tried if not _is_number(text.translate(marks))
    }
    if not words:
        with suppress(pa.ArrowInvalid):
            return parsed(cells), nowhere
    if words <= gaps and (is_gap := to_flags(pc.is_in(cells, _as_cells(gaps)))).any():
        with suppress(pa.ArrowInvalid):
            return parsed(without(cells, is_gap)), np.flatnonzero(is_gap)
    return None, nowhere


def _is_number(text: bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


@lru_cache(maxsize=8)
def _as_cells(words: frozenset[str]) -> Cells:
    return from_texts(list(words))
