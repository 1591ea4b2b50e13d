"""Read CSV, TSV and their kin, as spreadsheets and databases save them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise

import pyarrow.compute as pc

from featpick.services.common.errors import InputError
from featpick.services.spec.reading import EveryRow, Read
from featpick.services.tables.arrow import from_texts
from featpick.services.tables.cells import check_quotes, parse_cells
from featpick.services.tables.decoding import as_utf8
from featpick.services.tables.footer_rows import only_data
from featpick.services.tables.header_check import ROWS_JUDGED
from featpick.services.tables.header_rows import (
    Layout,
    Row,
    find_layout,
    layout_under,
    layout_without_header,
)
from featpick.services.tables.numbers import decimal_mark
from featpick.services.tables.spelling import fold
from featpick.services.tables.table import Table, check_size, table_of

_SEPARATORS = "\t;|,^~: "  # of two that fit as well, the first is less likely to be inside cells
_SAMPLE = re.compile(rb"(?s).{0,8192}[^\r\n]{0,8192}")  # whole lines, unless they are very long
_TIME = re.compile(rb"(?<![:.\d])\d\d?:\d\d(:\d\d)?(?![:\d])")  # its colons separate nothing
_MARKUP = re.compile(rb'\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html|table)', re.I)
# The last comment line may be the header, so it is left for the layout to judge.
_COMMENTS = re.compile(rb"(?:#+(?: [^\r\n]*)?[\r\n]+(?=#+ \D|#+[\r\n]))*+")
_BLANK_LINE = re.compile(rb"(?m)^(?=\r?\n)")
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


def read_delimited(content: bytes, read: Read) -> Table:
    content, encoding, notices = as_utf8(content, read.encoding)
    content = content.replace(b"\0", b"")
    if not content or content.isspace():
        raise InputError("The file is empty.")
    if _MARKUP.match(content):
        raise InputError("The file is JSON, XML or a web page. Save the table as CSV or Excel.")
    separator = read.separator or _separator(content, _skipped(content, ",", read.header_row)[1])
    table = read_separated(content, separator, read)
    return replace(
        table,
        notices=(*notices, *table.notices),
        read=table.read.model_copy(update={"separator": separator, "encoding": encoding}),
    )


def read_separated(content: bytes, separator: str, read: Read) -> Table:
    """Every cell stays text, so that a code such as 01214 is still whole when it is typed.

    `content` is UTF-8. Of `read`, only the header's row is used, and whether it is `EveryRow`.
    """
    header_row, every_row = read.header_row, isinstance(read, EveryRow)
    if isinstance(read, EveryRow) and (lone := _lone_column(content, read.wanted)):
        return lone
    above, start = _skipped(content, separator, header_row)
    head, starts = _head(content, separator, start)
    check_quotes(content[: starts[-1]], start, separator)
    layout = _layout(content, separator, head, starts, header_row, above)
    columns, notices = parse_cells(content, starts[layout.start], separator, layout.names)
    if b'="' in content[: starts[-1]]:  # ="007" is how Excel is made to keep leading zeros
        columns = [pc.replace_substring_regex(cells, r'^="(.*)"$', r"\1") for cells in columns]
    columns, footers = only_data(layout.names, columns, every_row)
    cells = chain.from_iterable(row[:200] for row in head[layout.start :])
    decimal = decimal_mark(from_texts(list(set(cells))), "," if separator == ";" else ".")
    header_row = 0 if layout.header is None else above + layout.header + 1
    return replace(
        table_of(layout.names, columns),
        decimal=decimal,
        notices=(*layout.notices, *notices, *footers),
        read=Read(header_row=header_row, decimal=decimal),
    )


def _lone_column(content: bytes, wanted: tuple[str, ...]) -> Table | None:
    """The table, if its first line is one of the `wanted` names. A blank line is a blank cell."""
    header = next(_LINE.finditer(content))[0]
    name = header.decode(errors="replace").strip().strip('"')
    if fold(name) not in map(fold, wanted):
        return None
    cells = _BLANK_LINE.sub(b'""', content[len(header) :])
    return replace(
        table_of([name], parse_cells(cells, 0, "\t", [name])[0]), read=Read(header_row=1)
    )


def _separator(content: bytes, start: int) -> str:
    """The mark that splits the most rows in succession, and splits them most evenly.

    A mark inside every row's cells, such as a decimal comma, loses by the header, which lacks it.
    """
    sample = _TIME.sub(b"0", next(_SAMPLE.finditer(content, start))[0])

    def fit(mark: str) -> float:
        widths = [len(row) for row, _ in islice(_rows(sample, mark, 0), ROWS_JUDGED) if row]
        rows = _longest_run(widths) + 2 * _longest_run([min(width, 2) for width in widths])
        return 0.8 * rows if mark in ": " else rows  # titles and labels hold these too

    marks = [mark for mark in _SEPARATORS if mark.encode() in sample]
    return max(marks, key=fit, default=",")


def _longest_run(widths: list[int]) -> int:
    """The most rows in succession that have the same number of cells, and more than one."""
    return max((len(list(run)) for width, run in groupby(widths) if width > 1), default=0)


def _skipped(content: bytes, separator: str, header_row: int | None) -> tuple[int, int]:
    """How many rows are comments or lie above the given header, and the offset past them."""
    comments = next(_COMMENTS.finditer(content))[0].splitlines(keepends=True)
    above = header_row - 1 if header_row else len(comments)
    start = sum(map(len, comments[:above]))
    titles = islice(_rows(content, separator, start), max(0, above - len(comments)))
    return above, max((end for _, end in titles), default=start)


def _layout(
    content: bytes,
    separator: str,
    head: list[Row],
    starts: list[int],
    header_row: int | None,
    above: int,
) -> Layout:
    if header_row == 0:
        return layout_without_header(head)
    if header_row:
        if not head or sum(map(bool, head[0])) < 2:
            raise InputError(
                f"Row {header_row:,} does not name two columns. Check `header_row` and `separator` "
                "under `read`."
            )
        return layout_under(head, 0, above)
    lines = (content[start:end] for start, end in pairwise(starts))
    return find_layout(head, [_is_prose(line, separator.encode()) for line in lines], above)


def _is_prose(line: bytes, separator: bytes) -> bool:
    """Whether the line is a comment, or has a space after each separator as a sentence does."""
    return line.startswith(b"#") or line.count(separator + b" ") == line.count(separator)


def _head(content: bytes, separator: str, start: int) -> tuple[list[Row], list[int]]:
    """The first rows, and the offsets that bound them."""
    rows: list[Row] = []
    starts = [start]
    for row, end in _rows(content, separator, start):
        rows.append(list(map(str.strip, row)))
        starts.append(end)
        if len(rows) == ROWS_JUDGED or (len(rows) >= 20 and end - start > 2**15):
            break
    return rows, starts


def _rows(content: bytes, separator: str, start: int) -> Iterator[tuple[Row, int]]:
    """Rows of any width, each with the offset at which it ends, to find the table among them."""
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        for match in _LINE.finditer(content, start):
            line, end = match[0].decode("utf-8-sig", errors="replace"), match.end()
            check_size(0, line.count(separator) + 1)
            yield line

    # The limit is the whole process's; raising it lets a long clinical note through.
    csv.field_size_limit(2**31 - 1)
    for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
        yield row, end
