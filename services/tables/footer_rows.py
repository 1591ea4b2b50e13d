"""Drop the rows under a header that are not data."""

import re

import numpy as np
import pyarrow.compute as pc

from featpick.services.common.notices import Notice
from featpick.services.numerics.arrays import Bools
from featpick.services.tables.arrow import Cells, from_numpy, from_texts, to_flags
from featpick.services.tables.header_check import COLUMNS_JUDGED
from featpick.services.tables.header_rows import is_word
from featpick.services.tables.spelling import fold

_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|median|count|gesamt|summe|totaal|totale|somme):?"
)
_FOOTER_ROWS = 6


def only_data(
    names: list[str], columns: list[Cells], every_row: bool = False
) -> tuple[list[Cells], list[Notice]]:
    """Drop the empty rows, the header where joined files repeat it, and totals and footnotes.

    With `every_row`, what could be a patient with few values or none is kept.
    """
    dropped = _repeated_headers(names, columns)
    if not every_row:
        dropped |= _empty_rows(columns)
    notices = []
    for row in np.flatnonzero(~dropped)[::-1][:_FOOTER_ROWS]:
        if not _is_footer(columns, int(row), not every_row):
            break
        dropped[row] = True
        message = "The totals or notes under the table were not read as data."
        notices = [Notice(code="layout", message=message)]
    if dropped.any():
        kept = from_numpy(~dropped)
        columns = [cells.filter(kept) for cells in columns]
    return columns, notices


def _empty_rows(columns: list[Cells]) -> Bools:
    empty = np.ones(len(columns[0]), bool)
    for cells in sorted(columns, key=lambda cells: cells.null_count):
        empty &= to_flags(cells.is_null())
        if not empty.any():
            break
    return empty


def _repeated_headers(names: list[str], columns: list[Cells]) -> Bools:
    repeated = np.ones(len(columns[0]), bool)
    named = [(name, cells) for name, cells in zip(names, columns, strict=True) if name]
    # Files joined end to end each bring a byte-order mark, which sticks to the first name.
    for name, cells in named[1:]:
        repeated &= _equal(cells, name)
        if not repeated.any():
            break
    return repeated


def _equal(cells: Cells, text: str) -> Bools:
    return to_flags(pc.equal(cells, from_texts([text])[0]))


def _is_footer(columns: list[Cells], row: int, may_be_note: bool) -> bool:
    filled = [cells for cells in columns[:COLUMNS_JUDGED] if cells[row].is_valid]
    if not filled:
        return False
    text = filled[0][row].as_py()
    is_note = may_be_note and len(filled) == 1 and is_word(text) and " " in text.strip()
    return bool(is_note or _SUMMARY.fullmatch(fold(text))) and _equal(filled[0], text).sum() == 1
