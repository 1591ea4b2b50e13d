"""Parse the rows under a text file's header into columns of text."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.tables.arrow import Cells, from_numpy
from featpick.services.tables.safe_errors import unreadable
from featpick.services.tables.table import check_size

_IN_QUOTES = rb'"(?:[^"]++|"")*+"'


def parse_cells(
    content: bytes, start: int, separator: str, names: list[str]
) -> tuple[list[Cells], list[Notice]]:
    """A column for each of `names`, from the UTF-8 rows at offset `start` on.

    Short rows are filled out, with a notice, and a row of one cell is dropped as a stray note. A
    row with more values than there are names is refused.
    """
    lines = _count(content, start, "\n") or _count(content, start, "\r")
    check_size(lines, len(names))
    quoted = content.find(b'"', start) >= 0
    content = _unpadded(content, start, separator, quoted)
    ragged: list[Any] = []

    def is_too_long(row: Any) -> bool:
        extra = row.text.rsplit(separator, max(0, row.actual_columns - len(names)))[1:]
        return any(cell.strip() not in ("", '""') for cell in extra)

    def set_apart(row: Any) -> str:
        ragged.append(row)
        return "error" if is_too_long(row) else "skip"

    rows = None
    with suppress(pa.ArrowInvalid):
        rows = _parsed(pa.py_buffer(content)[start:], separator, len(names), quoted, set_apart)
    if quoted and (rows is None or len(rows) + len(ragged) < lines):  # some cell spans lines
        check_quotes(content, start, separator)
    if ragged and is_too_long(ragged[-1]):
        raise InputError(
            f"Line {_line_of(ragged[-1], content, start)} has more cells than the header's "
            f"{len(names):,}. A value that holds the separator must be in quotes."
        )
    if rows is None:
        raise InputError(unreadable("text"))
    if any(row.actual_columns > 1 for row in ragged):
        rows = _with_ragged(rows, ragged, separator)
    named = max(position for position, name in enumerate(names) if name) + 1
    short = (row for row in ragged if row.actual_columns < named)
    first = next((r for r in short if r.actual_columns > 1 and r.text.strip(separator + " ")), None)
    if first is None:
        return list(rows.columns), []
    message = (
        "Some rows have fewer cells than the header, the first on line "
        f"{_line_of(first, content, start)}. Their last columns were read as missing."
    )
    return list(rows.columns), [Notice(code="layout", message=message)]


def _count(content: bytes, start: int, mark: str) -> int:
    """Several times as fast as `bytes.count`."""
    text = np.frombuffer(content, np.uint8)
    pieces = (text[at : at + 2**18] for at in range(start, len(text), 2**18))
    return sum(int(np.count_nonzero(piece == ord(mark))) for piece in pieces)


def _parsed(
    text: Any, separator: str, width: int, quoted: bool, on_ragged: Callable[[Any], str] | None
) -> Any:
    names = [str(position) for position in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(text if len(text) else b"\n"),
        pyarrow.csv.ReadOptions(
            column_names=names,
            use_threads=False,
            block_size=min(max(2**22, width * 2**14), 2**29),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=quoted, invalid_row_handler=on_ragged
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=["", " "],
            strings_can_be_null=True,
        ),
    )


def _with_ragged(rows: Any, ragged: list[Any], separator: str) -> Any:
    """Put the rows that were set apart back in their places, at the width of the others."""
    width = rows.num_columns
    kept = [row for row in ragged if row.actual_columns > 1]
    lines = (
        row.text.rsplit(separator, max(0, row.actual_columns - width))[0]
        + separator * (width - row.actual_columns)
        for row in kept
    )
    squared = _parsed("\n".join(lines).encode(), separator, width, True, None)
    numbers = np.arange(1, len(rows) + len(ragged) + 1)
    whole = np.delete(numbers, [row.number - 1 for row in ragged])
    order = np.argsort(np.concatenate([whole, [row.number for row in kept]]))
    return pa.concat_tables([rows, squared]).take(from_numpy(order))


def check_quotes(content: bytes, start: int, separator: str) -> None:
    """Refuse an unclosed quote, which a parser takes for one cell up to the next quote."""
    if content.find(b'"', start) < 0:
        return
    edge = re.escape(separator.encode()) + rb"\r\n"
    cell = rb"%s(?= *(?:[%s]|\Z))" % (_IN_QUOTES, edge)
    # Plain text, a quoted cell, a quote inside a cell, or one that closes within its line.
    sound = rb'(?:[^" ]++|(?<=[%s]) +%s| ++|(?<=[^%s])"|%s|"[^"\r\n]*+")*+' % (
        edge,
        cell,
        edge,
        cell,
    )
    if (end := next(re.compile(sound).finditer(content, start)).end()) < len(content):
        raise InputError(f"A quote that opens on line {_line(content, end)} is never closed.")


def _unpadded(content: bytes, start: int, separator: str, quoted: bool) -> bytes:
    """Without the spaces that line cells up, which Arrow would take for cells or for text."""
    mark = re.escape(separator.encode())
    padding = rb"(?<![^ \r\n]) +" if separator == " " else rb' (?<=%s ) *(?=")' % mark
    if separator != " " and not (quoted and re.compile(padding).search(content, start)):
        return content
    cell = rb"(?<![^%s \r\n])%s" % (mark, _IN_QUOTES)
    return content[:start] + re.sub(rb"(%s)|%s" % (cell, padding), rb"\1", content[start:])


def _line_of(row: Any, content: bytes, start: int) -> str:
    alone = re.compile(rb"(?<![^\r\n])%s(?![^\r\n])" % re.escape(row.text.encode()))
    found = alone.search(content, start)
    return _line(content, found.start() if found else start)


def _line(content: bytes, offset: int) -> str:
    breaks = max(content.count(mark, 0, offset) for mark in (b"\n", b"\r"))
    return f"{breaks + 1:,}"
